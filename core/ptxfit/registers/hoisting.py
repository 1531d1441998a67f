"""Moves loads from global memory out of loops in which their value cannot change.

ptxas does so whatever it costs in registers. It leaves shared memory and arithmetic in place.
"""

from ptxfit.registers.forms import Kind
from ptxfit.registers.machine import Machine, Step
from ptxfit.registers.predication import last_instruction
from ptxfit.registers.structure import Dominators, Loop, blocks_in
from ptxfit.registers.unrolling import counted_loop
from ptxfit.syntax.tree import Body

# Longer loops are left alone, which keeps the work linear.
_MOST_BLOCKS = 100
# Words. More would change no figure: a thread has fewer registers.
_MOST_HOISTED = 512


def hoist_loads(machine: Machine, body: Body) -> None:
    dominators = Dominators(machine.predecessors)
    for loop in reversed(machine.loops):
        entrances = [each for each in machine.predecessors[loop.head] if each < loop.head]
        if len(entrances) != 1 or loop.last - loop.head >= _MOST_BLOCKS:
            continue
        blocks = sorted(blocks_in(loop, machine.predecessors))
        steps = [step for at in blocks for step in machine.steps[at]]
        if not (spaces := _spaces_to_hoist_from(steps)):
            continue
        varying = {word for step in steps for word in step.writes}
        varying.update(word for at in blocks for copy in machine.copies[at] for word in copy.home)
        on_every_turn = [each for each in blocks if dominators.dominates(each, loop.last)]
        candidates = [step for at in on_every_turn for step in machine.steps[at]]
        moved = _invariant_loads(candidates, spaces, varying)
        _move(machine, moved, loop, entrances[0])
        for inner in on_every_turn if len(blocks) > 1 else ():
            _move(
                machine, _unrolled_loads(machine, body, inner, spaces, varying), loop, entrances[0]
            )


def _spaces_to_hoist_from(steps: list[Step]) -> set[str]:
    """Those that the loop loads from, and cannot change."""
    spaces = {step.form.space for step in steps if step.form.kind == Kind.LOAD}
    if "global" in spaces and not any(map(_may_write_global_memory, steps)):
        return spaces & {"fixed", "global"}
    return spaces & {"fixed"}


def _invariant_loads(steps: list[Step], spaces: set[str], varying: set[int]) -> list[Step]:
    """With the arithmetic that their addresses wait for. Takes what is invariant from `varying`."""
    invariant = []
    for step in steps:
        kind = step.form.kind
        can_move = kind == Kind.INTEGER or (kind == Kind.LOAD and step.form.space in spaces)
        if can_move and varying.isdisjoint(step.reads):
            varying.difference_update(step.writes)
            invariant.append(step)
    moved: list[Step] = []
    wanted: set[int] = set()
    for step in reversed(invariant):
        if step.form.kind == Kind.LOAD or not wanted.isdisjoint(step.writes):
            wanted.update(step.reads)
            moved.append(step)
    return moved[::-1]


def _unrolled_loads(
    machine: Machine, body: Body, inner: int, spaces: set[str], varying: set[int]
) -> list[Step]:
    """The loads of an inner loop that become invariant once it is wholly unrolled.

    Each is changed to stand for those of all the turns, which the inner loop then keeps live.
    """
    if (loop := counted_loop(machine, inner, body)) is None or loop.trips is None:
        return []
    counters = {w for copy in machine.copies[inner] if copy.words == copy.home for w in copy.home}
    for earlier in set(machine.predecessors[inner]) - {inner}:
        for copy in machine.copies[earlier]:
            if not varying.isdisjoint(copy.words):
                counters.difference_update(copy.home)
    steps = machine.steps[inner]
    invariant = _invariant_loads(steps, spaces, varying - counters)
    loads = [step for step in invariant if step.form.kind == Kind.LOAD]
    if not loads or not loop.is_wholly_unrolled(len(loads)):
        return []
    for word in counters:  # Each turn has its own constant instead.
        machine.sizes[word] = 0
    further_turns = min(loop.trips - 1, _MOST_HOISTED // sum(len(each.writes) for each in loads))
    for load in loads:
        owners = [machine.owners[word] for word in load.writes] * further_turns
        further = tuple(range(len(machine.owners), len(machine.owners) + len(owners)))
        machine.owners += owners
        machine.sizes += [machine.sizes[word] for word in load.writes] * further_turns
        load.writes, load.reads, load.address = load.writes + further, (), ()
        steps[-1].reads += further
    return loads


def _may_write_global_memory(step: Step) -> bool:
    form = step.form
    if form.kind == Kind.STORE:
        return form.space == "global"
    return form.kind > Kind.STORE and form.name != "bra"


def _move(machine: Machine, moved: list[Step], loop: Loop, to: int) -> None:
    if not moved:
        return
    gone = set(moved)
    for at in range(loop.head, loop.last + 1):
        machine.steps[at] = [step for step in machine.steps[at] if step not in gone]
    last = last_instruction(machine.blocks[to].stretch)
    for step in moved:
        machine.hoisted_from.setdefault(step, step.at)
        step.at = last
    steps = machine.steps[to]
    place = len(steps) - (bool(steps) and steps[-1].form.name in ("bra", "brx"))
    steps[place:place] = moved
