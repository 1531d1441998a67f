"""Where one PTX register is written and read, and what it holds at the peak."""

from functools import partial
from typing import Literal, NamedTuple

from ptxfit.registers.inspection import Inspection
from ptxfit.syntax.tree import Instruction, Symbol

AtPeak = Literal["live", "dead", "copied", "free"]
"""`copied`: it is dead, but its value is kept for a copy, an offset or a loop's next turn.

`free`: it is still to be read, but takes no register there.
"""


class Lifetime(NamedTuple):
    writers: list[int]
    """Instructions, by index."""
    readers: list[int]
    at_peak: AtPeak
    is_constant: bool
    """It only holds constants and kernel parameters, which instructions read directly."""
    is_returned: bool
    shares_with: str | None
    """The PTX register of which it is a copy or an offset."""


def lifetime_of(symbol: Symbol, inspection: Inspection, true_peak: int | None = None) -> Lifetime:
    """At an instruction that has the `true_peak`, a register is either live or dead."""
    instructions = inspection.body.instructions
    writers = [at for at, each in enumerate(instructions) if symbol in each.written()]
    readers = [at for at, each in enumerate(instructions) if _reads(each, symbol)]
    is_returned = symbol.variable in inspection.body.parameters[: inspection.body.results]
    if is_returned:
        readers = sorted(
            [*readers, *(at for at, each in enumerate(instructions) if each.opcode.name == "ret")]
        )
    words = inspection.words_of.get(symbol)
    owners = {inspection.machine.owners[word] for word in words or ()}
    holds = not inspection.live.isdisjoint(words or ())
    at_peak: AtPeak
    is_live = partial(_is_live, inspection, writers, readers)
    if true_peak is not None:
        at_peak = "live" if is_live(true_peak, True) or is_live(true_peak, False) else "dead"
    elif inspection.peak is not None and is_live(inspection.peak, inspection.is_before_peak):
        at_peak = "live" if holds else "free"
    else:
        at_peak = "copied" if holds and symbol in owners else "dead"
    shares_with = owners.pop().name if len(owners) == 1 and symbol not in owners else None
    is_constant = words is not None and not words
    return Lifetime(writers, readers, at_peak, is_constant, is_returned, shares_with)


def _reads(instruction: Instruction, symbol: Symbol) -> bool:
    mentions = sum(operand.symbols.count(symbol) for operand in instruction.operands)
    if mentions and not instruction.opcode.accumulates:
        mentions -= instruction.written().count(symbol)
    return mentions > 0 or instruction.guard is symbol


def _is_live(
    inspection: Inspection, writers: list[int], readers: list[int], peak: int, is_before: bool
) -> bool:
    """Some path from a write leads to the peak's start or end, and on to a read."""
    blocks, instructions = inspection.blocks, inspection.body.instructions
    jumps = {each.end - 1: [blocks[to].start for to in each.successors] for each in blocks}

    def reached(starts: list[int], stops: set[int]) -> set[int]:
        seen, pending = set(starts), list(starts)
        while pending:
            if (at := pending.pop()) not in stops and at < len(instructions):
                fresh = set(jumps.get(at, [at + 1])) - seen
                seen |= fresh
                pending += fresh
        return seen

    kills = {
        at
        for at in writers
        if instructions[at].guard is None and instructions[at].operands[0].kind != "component"
    }
    onward = reached([peak] if is_before else jumps.get(peak, [peak + 1]), kills)
    after_writes = reached([to for at in writers for to in jumps.get(at, [at + 1])], set())
    # With no write at all, it is a function's parameter.
    is_written = peak in after_writes or (peak in writers and not is_before) or not writers
    return is_written and not onward.isdisjoint(readers)
