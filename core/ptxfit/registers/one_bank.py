"""Finds the values that ptxas wants in one of the two register banks, so in every other register.

A 64-bit address starts in an even register, and a word that is stored through it is put in an odd
one. That wish gives way where arithmetic reads two such words, as those then want unlike banks.
"""

from itertools import chain
from typing import NamedTuple

from ptxfit.registers.forms import Form, Kind
from ptxfit.registers.latency import fastest_peak
from ptxfit.registers.machine import Machine, Step
from ptxfit.registers.peaks import Schedules

# Fewer fit between the other values.
_FEWEST_STORES = 6


class OneBank(NamedTuple):
    values: int = 0
    """The most such values that are live at once."""
    has_uniform_addresses: bool = False
    """Whether a warp's threads share every address that they are stored through."""


def one_bank_of(machine: Machine, schedules: Schedules) -> OneBank:
    storing = (each for each in schedules.as_written if any(map(_stores_to_global, each.forms)))
    stored = [(block, _stored_alone(block.steps, machine.sizes)) for block in storing]
    stored = [(block, words) for block, words in stored if len(words) >= _FEWEST_STORES]
    if not stored:
        return OneBank()
    register_of = _merged_by_copies(machine)
    registers = {register_of[word] for _, words in stored for word in words}
    registers = _free_to_move(machine, register_of, registers)
    if not registers:
        return OneBank()
    sizes = [int(register in registers) for register in register_of]
    stores = (step for block, _ in stored for step in block.steps if _stores_to_global(step.form))
    return OneBank(
        max(fastest_peak(block.steps, block.live_out, sizes, False) for block, _ in stored),
        all(schedules.uniform.issuperset(step.address) for step in stores),
    )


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

    pairs: list[tuple[int, int]] = []
    for copies in machine.copies:
        # A word that fills several homes can share the register of only one.
        homes = {word: home for each in copies for home, word in zip(*each[:2], strict=False)}
        pairs += zip(homes.values(), homes, strict=True)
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
