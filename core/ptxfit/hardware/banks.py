"""Register banks: the reads that an instruction's sources take. docs/method.md has more.

A register that is named twice is read once, and a 64-bit pair takes one read in each of its two
banks. After a source is marked `.reuse`, the next read of it in the same slot skips the bank. That
no longer holds once the slot reads another register of that bank, the register is written, or a
branch lands in between.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from ptxfit.hardware.arguments import whole_number
from ptxfit.hardware.gpus import Target


@dataclass(frozen=True, slots=True)
class BankRule:
    name: str
    banks: int
    free_cycles: int
    """Reads cost nothing while they take no longer than the instruction does to issue."""
    is_assumed: bool = False
    """No measurement of these GPUs is published."""


FOUR_BANKS = BankRule("Maxwell and Pascal", banks=4, free_cycles=1)
# By the first architecture that each holds for, the newest first.
_RULES = {
    90: BankRule("Hopper and later", banks=2, free_cycles=2, is_assumed=True),
    70: BankRule("Volta to Ada", banks=2, free_cycles=2),
    50: FOUR_BANKS,
}


class Source(NamedTuple):
    """A source operand in the register file. RZ and constants are none."""

    slot: int
    """Its place among all of the instruction's sources."""
    register: int
    width: int = 1
    """In registers: a 64-bit operand is a pair."""
    is_kept: bool = False
    """It is marked `.reuse`."""

    @property
    def registers(self) -> range:
        return range(self.register, self.register + self.width)


class Trace(NamedTuple):
    sources: tuple[Source, ...]
    reused: tuple[Source, ...]
    """Those that an earlier `.reuse` kept, which skip their banks."""
    reads: tuple[tuple[int, ...], ...]
    """The registers of each cycle."""
    lost_cycles: int | None
    """None for an instruction that the rule does not cover."""


def collect_operands(registers: Iterable[int], banks: int = 4) -> list[list[int]]:
    """The registers that are read in each cycle, in bank order.

    Register n is in bank n mod `banks`, and a bank serves one read a cycle, in the order given.
    Each entry is one read, even of a register that is named twice.
    """
    banks = whole_number("banks", banks, least=1)
    if isinstance(registers, str | bytes) or not isinstance(registers, Iterable):
        raise ValueError(f"registers must be a list of numbers such as [2, 7], not {registers!r}")
    queues: dict[int, list[int]] = {}
    for each in registers:
        register = whole_number("each of registers", each)
        queues.setdefault(register % banks, []).append(register)
    cycles = zip_longest(*(queues[bank] for bank in sorted(queues)))
    return [[register for register in cycle if register is not None] for cycle in cycles]


def bank_rule(target: Target) -> BankRule | None:
    """None before Maxwell, whose banks are laid out otherwise."""
    return next((rule for first, rule in _RULES.items() if target.number >= first), None)


class Collector:
    """Reads the sources of one instruction after another, and keeps those marked `.reuse`."""

    def __init__(self, rule: BankRule) -> None:
        self._rule = rule
        self._kept: dict[tuple[int, int], Source] = {}

    def read(self, sources: Sequence[Source], is_covered: bool) -> Trace:
        reused = []
        for source in sources:
            # Each slot keeps one operand of each bank, until its next read from that bank.
            place = source.slot, source.register % self._rule.banks
            kept = self._kept.pop(place, None)
            if kept is not None and kept.register == source.register and kept.width >= source.width:
                reused.append(source)
            if source.is_kept:
                self._kept[place] = source
        from_banks = (
            each for source in sources if source not in reused for each in source.registers
        )
        reads = collect_operands(dict.fromkeys(from_banks), self._rule.banks)
        # An instruction on pairs takes twice as long to issue.
        free = self._rule.free_cycles * max((source.width for source in sources), default=1)
        lost = max(len(reads) - free, 0) if is_covered else None
        return Trace(tuple(sources), tuple(reused), tuple(map(tuple, reads)), lost)

    def overwrite(self, registers: range) -> None:
        self._kept = {
            place: kept
            for place, kept in self._kept.items()
            if not any(each in registers for each in kept.registers)
        }

    def forget(self) -> None:
        """Where control may come from elsewhere."""
        self._kept.clear()
