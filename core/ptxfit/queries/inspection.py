"""Questions about one function, which take its text and parse it again.

Arguments and answers pickle, and places are offsets in the piece, so a worker can answer them.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.model.ptx import PtxFunction
from ptxfit.registers.holders import Holder, Role, holders_of
from ptxfit.registers.inspection import Inspection
from ptxfit.registers.lifetime import Lifetime, lifetime_of
from ptxfit.syntax.collector import collector_paused
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.piece import parse_piece
from ptxfit.syntax.source_lines import Loc, SourceLines
from ptxfit.syntax.tree import Body, Symbol


class FunctionText(NamedTuple):
    text: str
    macros: Macros
    start: int
    """Where the function starts in `text`, which is that of its piece."""

    @staticmethod
    def of(function: PtxFunction) -> "FunctionText":
        definition, macros = function.definition, function.program.outline.macros
        return FunctionText(definition.placed.piece.text, macros, definition.function.start)


class RoleGroup(NamedTuple):
    role: Role
    registers: int
    idle: int
    names: list[str]
    opcodes: list[str]
    """The opcodes that write them. Here and in `locs`, the commonest comes first."""
    writers: list[int]
    locs: list[Loc]


class PeakAnswer(NamedTuple):
    loc: Loc | None
    groups: list[RoleGroup]
    """The values by role, the largest group first."""


class RegisterAnswer(NamedTuple):
    lifetime: Lifetime
    """Its writers and readers are offsets in the text."""
    loc: Loc | None
    """The source of its first write."""


def what_holds_the_peak(subject: FunctionText) -> PeakAnswer:
    inspection, sources = _inspected(subject)
    if inspection.peak is None:
        return PeakAnswer(None, [])
    by_role = grouped((each.role, each) for each in holders_of(inspection))
    groups = [_group(each, inspection.body, sources) for each in by_role.values()]
    groups.sort(key=lambda group: -group.registers)
    return PeakAnswer(sources.at(inspection.body.instructions[inspection.peak].start), groups)


def life_of_register(subject: FunctionText, name: str, declared_at: int) -> RegisterAnswer | None:
    """Return where a register is written and read, or None if no instruction uses it."""
    inspection, sources = _inspected(subject)
    instructions = inspection.body.instructions
    named = (each for each in _symbols_of(inspection.body) if each.name == name)
    symbol = next((s for s in named if s.variable and s.variable.start == declared_at), None)
    if symbol is None:
        return None
    lifetime = lifetime_of(symbol, inspection)
    writers = [instructions[at].start for at in lifetime.writers]
    readers = [instructions[at].start for at in lifetime.readers]
    lifetime = lifetime._replace(writers=writers, readers=readers)
    loc = sources.at(writers[0]) if writers else None
    return RegisterAnswer(lifetime, loc)


@lru_cache(maxsize=1)
def _inspected(subject: FunctionText) -> tuple[Inspection, SourceLines]:
    with collector_paused():
        _, bodies = parse_piece(subject.text, subject.macros)
        function = next(each for each in bodies if each.start == subject.start)
        return Inspection(bodies[function], function.is_kernel), SourceLines(subject.text)


def _group(holders: list[Holder], body: Body, sources: SourceLines) -> RoleGroup:
    writers = [body.instructions[at] for holder in holders for at in holder.writers]
    opcodes = Counter(each.opcode.name for each in writers)
    locs = Counter(filter(None, (sources.at(each.start) for each in writers)))
    return RoleGroup(
        holders[0].role,
        len(holders),
        sum(holder.is_idle for holder in holders),
        list(dict.fromkeys(holder.name for holder in holders)),
        [name for name, _ in opcodes.most_common()],
        sorted({each.start for each in writers}),
        [loc for loc, _ in locs.most_common()],
    )


def _symbols_of(body: Body) -> Iterator[Symbol]:
    for instruction in body.instructions:
        if instruction.guard is not None:
            yield instruction.guard
        for operand in instruction.operands:
            yield from operand.symbols
