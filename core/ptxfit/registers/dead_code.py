"""Drops the steps, copies and upper halves that nothing needs."""

from itertools import chain, product

from ptxfit.registers.forms import Kind
from ptxfit.registers.machine import Copy, Machine, Step, Words

# The lower half of their result follows from the lower halves of their sources.
_NARROWABLE = frozenset(("add", "sub", "mul", "mad", "shl", "and", "or", "xor", "neg", "selp"))

_Fillings = list[tuple[int, int]]
"""Each word of a home that a block fills, with a word that it is filled from."""


def drop_dead_code(machine: Machine) -> None:
    fillings = [_fillings_by(copies) for copies in machine.copies]
    needed, undecided = _needed_in_one_sweep(machine, fillings)
    _add_needed_around_loops(machine, fillings, needed, undecided)
    dead = set()
    for step in undecided:
        if needed.isdisjoint(step.writes):
            dead.add(step)
        elif _is_narrowable(machine, step) and step.writes[1] not in needed:
            step.writes, step.reads = step.writes[:1], _lower_halves(machine, step)
    if dead:
        machine.steps = [[each for each in steps if each not in dead] for steps in machine.steps]
    machine.copies = [
        [_trimmed(copy, needed) for copy in copies if not needed.isdisjoint(copy.home)]
        for copies in machine.copies
    ]


def _needed_in_one_sweep(
    machine: Machine, fillings: list[_Fillings]
) -> tuple[set[int], list[Step]]:
    """Go from the last step to the first. Also return the steps not yet wholly needed."""
    needed: set[int] = set()
    undecided = []
    for steps, filled in zip(reversed(machine.steps), reversed(fillings), strict=True):
        needed.update([source for home, source in filled if home in needed])
        for step in reversed(steps):
            writes = step.writes
            if step.form.kind > Kind.LOAD or (writes and writes[-1] in needed):
                needed.update(step.reads)
            elif needed.isdisjoint(writes):
                undecided.append(step)
            elif _is_narrowable(machine, step):
                needed.update(_lower_halves(machine, step))
                undecided.append(step)
            else:
                needed.update(step.reads)
    return needed, undecided


def _add_needed_around_loops(
    machine: Machine, fillings: list[_Fillings], needed: set[int], undecided: list[Step]
) -> None:
    """Add what only a later turn of a loop reads."""
    sources: dict[int, Words] = {}
    for step in undecided:
        sources.update(dict.fromkeys(step.writes, step.reads))
        if _is_narrowable(machine, step):
            sources[step.writes[0]] = _lower_halves(machine, step)
    of_homes: dict[int, list[int]] = {}
    for home, source in chain.from_iterable(fillings):
        of_homes.setdefault(home, []).append(source)
    pending = [source for word in needed.intersection(of_homes) for source in of_homes[word]]
    while pending:
        word = pending.pop()
        if word not in needed:
            needed.add(word)
            pending += of_homes.get(word) or sources.get(word, ())


def _fillings_by(copies: list[Copy]) -> _Fillings:
    fillings: _Fillings = []
    for home, words, _ in copies:
        is_word_for_word = len(home) == len(words) > 1
        fillings += zip(home, words, strict=True) if is_word_for_word else product(home, words)
    return fillings


def _is_narrowable(machine: Machine, step: Step) -> bool:
    """Whether it can do half of its work if nothing needs its upper half."""
    is_wide = len(step.writes) == 2 and step.writes[1] in machine.high_words and not step.scratch
    return is_wide and step.form.kind == Kind.INTEGER and step.form.name in _NARROWABLE


def _lower_halves(machine: Machine, step: Step) -> Words:
    return tuple([word for word in step.reads if word not in machine.high_words])


def _trimmed(copy: Copy, needed: set[int]) -> Copy:
    if needed.issuperset(copy.home):
        return copy
    home, words = (tuple([at for at in each if at in needed]) for each in (copy.home, copy.words))
    return Copy(home, words, copy.offset)
