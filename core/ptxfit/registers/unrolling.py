"""Which loops ptxas unrolls, and the block that results. The limits are measured on ptxas 13.0."""

from bisect import bisect_left
from typing import NamedTuple

from ptxfit.registers.forms import Kind
from ptxfit.registers.machine import Machine, Step, Words
from ptxfit.registers.predication import instructions_in
from ptxfit.syntax.tree import Body

_COSTLIEST_WITH_UNKNOWN_TRIPS = 46
_FACTOR_WITH_UNKNOWN_TRIPS = 4
_COSTLIEST_WITH_KNOWN_TRIPS = 75
_MOST_WHEN_PARTLY_UNROLLED = 280
_MOST_WHEN_WHOLLY_UNROLLED = 700
_WORTH_OF_A_HOISTED_LOAD = 11
# Further copies change no peak, and only cost time.
_MOST_COPIES = 32
_MOST_STEPS = 400
_WORD = 2**32


class CountedLoop(NamedTuple):
    """A loop of one block that ptxas can unroll."""

    trips: int | None
    """None if they are known only at run time."""
    cost: int
    """Of one turn, as ptxas weighs it against its limits."""

    def is_wholly_unrolled(self, hoistable_loads: int = 0) -> bool:
        """ptxas goes further if that lets loads leave an outer loop."""
        cost = max(1, self.cost - hoistable_loads * _WORTH_OF_A_HOISTED_LOAD)
        return self.trips is not None and self.trips * cost <= _MOST_WHEN_WHOLLY_UNROLLED


def unroll_factor(machine: Machine, index: int, body: Body) -> int:
    """Of a block that is a whole loop; 1 if ptxas leaves it."""
    if (loop := counted_loop(machine, index, body)) is None:
        return 1
    trips, cost = loop
    if trips is None:
        factor = _FACTOR_WITH_UNKNOWN_TRIPS if cost <= _COSTLIEST_WITH_UNKNOWN_TRIPS else 1
    elif loop.is_wholly_unrolled():
        factor = trips
    elif cost <= _COSTLIEST_WITH_KNOWN_TRIPS:
        factor = 1 << (_MOST_WHEN_PARTLY_UNROLLED // cost).bit_length() - 1
        factor = max(factor, _FACTOR_WITH_UNKNOWN_TRIPS)
    else:
        factor = 1
    return max(1, min(factor, _MOST_COPIES, max(2, _MOST_STEPS // len(machine.steps[index]))))


def counted_loop(machine: Machine, index: int, body: Body) -> CountedLoop | None:
    """None if the block is no such loop."""
    block, steps = machine.blocks[index], machine.steps[index]
    if index not in block.successors or not steps or not steps[-1].reads:
        return None
    if len(steps) > _MOST_WHEN_WHOLLY_UNROLLED:
        return None
    runs, pragmas = instructions_in(block.stretch), body.nounroll
    if any(bisect_left(pragmas, run.start) < bisect_left(pragmas, run.stop) for run in runs):
        return None
    if body.instructions[steps[-1].at].is_negated:  # ptxas does not find its trip count then.
        return None
    if any(each.form.kind in (Kind.EXCHANGE, Kind.CALL) or each.form.is_routine for each in steps):
        return None
    test = next((each for each in reversed(steps) if steps[-1].reads[0] in each.writes), None)
    strides = {
        copy.home[0]: copy.offset
        for copy in machine.copies[index]
        if copy.words == copy.home and copy.offset
    }
    counter = next((word for word in test.reads if word in strides), None) if test else None
    if test is None or counter is None:
        return None
    # Once the loop is unrolled, a load from constant memory is a mere operand.
    paid = (each.form for each in steps if each.form.space != "const")
    cost = 2 + sum(2 if form.kind in (Kind.LOAD, Kind.STORE) else 1 for form in paid)
    return CountedLoop(_trips(machine, index, counter, strides[counter], test.constant), cost)


def unrolled(
    machine: Machine, index: int, live_out: set[int], factor: int
) -> tuple[list[Step], set[int], list[int]]:
    """Its steps, what is live after them, and the machine's sizes with those of the new words."""
    sizes, body = machine.sizes.copy(), machine.steps[index]
    carried = [copy for copy in machine.copies[index] if copy.words != copy.home]
    counters = {word for copy in machine.copies[index] if copy.offset for word in copy.home}
    varying = {word for copy in carried for word in copy.home} - counters
    steps = body[:-1]
    names: dict[int, Words] = {}

    def renamed(words: Words) -> Words:
        return tuple([new for word in words for new in names.get(word, (word,))])

    repeated = []
    indexes: set[int] = set()
    for step in body[:-1]:
        is_integer, is_wide = step.form.kind == Kind.INTEGER, len(step.writes) > 1
        reads_an_index = not indexes.isdisjoint(step.reads)
        if is_integer and not is_wide and (reads_an_index or not counters.isdisjoint(step.reads)):
            indexes.update(step.writes)
        # Addresses that follow from the counter differ by constants from one copy to the next,
        # unless a 32-bit index is widened on the way.
        if not is_integer or (is_wide and reads_an_index) or not varying.isdisjoint(step.reads):
            varying.update(step.writes)
            repeated.append(step)
    for _ in range(factor - 1):
        names.update({
            word: renamed(copy.words[place : place + 1])
            for copy in carried
            for place, word in enumerate(copy.home)
            if word in varying
        })  # fmt: skip
        for step in repeated:
            reads = renamed(step.reads)
            for word in step.writes:
                names[word] = (len(sizes),)
                sizes.append(sizes[word])
            writes, address = renamed(step.writes), renamed(step.address)
            steps.append(
                Step(step.at, step.form, writes, reads, step.scratch, step.base, None, address)
            )
    written = {word for step in body for word in step.writes}
    last = {new for word in live_out for new in (renamed((word,)) if word in written else (word,))}
    return [*steps, body[-1]], last, sizes


def _trips(
    machine: Machine, index: int, counter: int, stride: int, limit: int | None
) -> int | None:
    entries = (machine.copies[each] for each in machine.predecessors[index] if each != index)
    starts = [copy for copies in entries for copy in copies if copy.home[0] == counter]
    if limit is None or len(starts) != 1 or starts[0].words or starts[0].offset is None:
        return None
    distance, stride = (limit - starts[0].offset) % _WORD, stride % _WORD
    if stride > _WORD // 2:
        distance, stride = -distance % _WORD, _WORD - stride
    return max(1, distance // stride) if stride else None
