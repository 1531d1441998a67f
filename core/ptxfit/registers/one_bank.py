"""Finds the values that ptxas wants in one of the two register banks, so in every other register.

A 64-bit address starts in an even register, and a word that is stored through it is put in an odd
one. That wish gives way where arithmetic reads two such words, as those then want unlike banks.
"""

from itertools import chain

from ptxfit.registers.forms import Form, Kind
from ptxfit.registers.latency import fastest_peak
from ptxfit.registers.machine import Machine, Step
from ptxfit.registers.peaks import Schedule

# Fewer fit between the other values.
_FEWEST_STORES = 6


def most_in_one_bank(machine: Machine, as_written: list[Schedule]) -> int:
    """The most such values that are live at once."""
    storing = (each for each in as_written if any(map(_stores_to_global, each.forms)))
    stored = [(block, _stored_alone(block.steps, machine.sizes)) for block in storing]
    stored = [(block, words) for block, words in stored if len(words) >= _FEWEST_STORES]
    if not stored:
        return 0
    register_of = _merged_by_copies(machine)
    registers = {register_of[word] for _, words in stored for word in words}
    registers = _free_to_move(machine, register_of, registers)
    if not registers:
        return 0
    sizes = [int(register in registers) for register in register_of]
    return max(fastest_peak(block.steps, block.live_out, sizes, False) for block, _ in stored)


def _stores_to_global(form: Form) -> bool:
    return form.kind == Kind.STORE and form.space == "global"


def _stored_alone(steps: list[Step], sizes: list[int]) -> list[int]:
    words = []
    for step in steps:
        if _stores_to_global(step.form) and not step.scratch:
            data = [word for word in step.reads if sizes[word] and word not in step.address]
            if len(data) == 1:
                words += data
    return words


def _merged_by_copies(machine: Machine) -> list[int]:
    """For each word, one word that stands for all that share its register."""
    leaders = list(range(len(machine.sizes)))

    def leader_of(word: int) -> int:
        while leaders[word] != word:
            leaders[word] = leaders[leaders[word]]
            word = leaders[word]
        return word

    pairs = [
        pair
        for copies in machine.copies
        for copy in copies
        for pair in zip(copy.home, copy.words, strict=False)
    ]
    for home, word in pairs:
        leaders[leader_of(word)] = leader_of(home)
    for home, word in pairs:
        leaders[home], leaders[word] = leader_of(home), leader_of(word)
    return leaders


def _free_to_move(machine: Machine, register_of: list[int], registers: set[int]) -> set[int]:
    """Leave out those that are read together, or written as a vector."""
    words = {word for word, register in enumerate(register_of) if register in registers}
    free = set(registers)
    for step in chain.from_iterable(machine.steps):
        if not words.isdisjoint(step.reads):
            read = {register_of[word] for word in words.intersection(step.reads)}
            if len(read) > 1:
                free -= read
        if len(step.writes) > 1:
            free.difference_update([register_of[word] for word in step.writes])
        if not free:
            break
    return free
