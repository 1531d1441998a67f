"""Questions about one function, which take its text and parse it again.

Arguments and answers pickle, and places are offsets in the piece, so a worker can answer them.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.model.ptx import PtxFunction
from ptxfit.registers.holders import Holder, Role, holders_of, holders_written_at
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


class MachineRegister(NamedTuple):
    written_at: tuple[int, int] | None = None
    """The line of PTX that its value comes from."""
    share: float = 0
    """How far into that instruction's results it comes, from 0 to 1."""
    is_idle: bool = False
    is_reloaded: bool = False
    """Whether it was spilled, and has been loaded again."""


class RegisterAnswer(NamedTuple):
    lifetime: Lifetime
    """Its writers and readers are offsets in the text."""
    loc: Loc | None
    """The source of its first write."""


def what_holds_the_peak(subject: FunctionText) -> list[RoleGroup]:
    """Return the values at the peak of the text by role, the largest group first."""
    inspection, sources = _inspected(subject)
    return _by_role(holders_of(inspection), inspection.body, sources)


def what_these_hold(subject: FunctionText, registers: Sequence[MachineRegister]) -> list[RoleGroup]:
    """Return the values in some registers of the machine code, as `what_holds_the_peak` does."""
    inspection, sources = _inspected(subject)
    own = [each for each in registers if not each.is_reloaded]
    results = [
        (_writer_in(inspection.body, each.written_at), each.share, each.is_idle) for each in own
    ]
    holders = holders_written_at(inspection, results)
    holders += (Holder("local-load", "", (), e.is_idle) for e in registers if e.is_reloaded)
    return _by_role(holders, inspection.body, sources)


def life_of_register(
    subject: FunctionText, name: str, declared_at: int, true_peak: tuple[int, int] | None
) -> RegisterAnswer | None:
    """Return where a register is written and read, or None if no instruction uses it.

    `true_peak` is the line that has the peak of the machine code, if that is known.
    """
    inspection, sources = _inspected(subject)
    instructions = inspection.body.instructions
    named = (each for each in _symbols_of(inspection.body) if each.name == name)
    symbol = next((s for s in named if s.variable and s.variable.start == declared_at), None)
    if symbol is None:
        return None
    lifetime = lifetime_of(symbol, inspection, _writer_in(inspection.body, true_peak))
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


def _writer_in(body: Body, line: tuple[int, int] | None) -> int | None:
    """Return the index of a line's instruction: of several, the first that writes."""
    if line is None:
        return None
    first = bisect_right(body.instructions, line[0], key=attrgetter("end"))
    own = range(first, bisect_left(body.instructions, line[1], key=attrgetter("start")))
    return next((at for at in own if body.instructions[at].written()), next(iter(own), None))


def _by_role(holders: list[Holder], body: Body, sources: SourceLines) -> list[RoleGroup]:
    by_role = grouped((each.role, each) for each in holders)
    groups = (_group(each, body, sources) for each in by_role.values())
    return sorted(groups, key=lambda group: (group.role == "unnamed", -group.registers))


def _group(holders: list[Holder], body: Body, sources: SourceLines) -> RoleGroup:
    writers = [body.instructions[at] for holder in holders for at in holder.writers]
    opcodes = Counter(each.opcode.name for each in writers)
    locs = Counter(filter(None, (sources.at(each.start) for each in writers)))
    return RoleGroup(
        holders[0].role,
        len(holders),
        sum(holder.is_idle for holder in holders),
        list(dict.fromkeys(holder.name for holder in holders if holder.name)),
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
