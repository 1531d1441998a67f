"""A function's register peak and the values that hold it, placed in the file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ptxfit.analysis.questions import PeakAnswer
from ptxfit.registers.holders import Role
from ptxfit.registers.profile import Profile
from ptxfit.syntax.program import Definition, Placed, Unit
from ptxfit.syntax.source_lines import Loc, source_files, source_lines_of


@dataclass(frozen=True, slots=True)
class SourceLine:
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Holders:
    """Values with one role."""

    role: Role
    registers: int
    idle: int
    """How many of them the loop around the peak neither reads nor writes."""
    names: tuple[str, ...]
    opcodes: tuple[str, ...]
    lines: tuple[int, ...]
    sources: tuple[SourceLine, ...]


@dataclass(frozen=True, slots=True)
class Loop:
    line: int
    first_line: int
    last_line: int
    live_on_entry: int
    peak: int


@dataclass(frozen=True, slots=True)
class Peak:
    live: int
    line: int
    source: SourceLine | None
    holders: tuple[Holders, ...]


def peak_of(definition: Definition, profile: Profile, answer: PeakAnswer) -> Peak | None:
    """None if no register is ever live."""
    if profile.peak_start is None:
        return None
    placed, files = definition.placed, source_files(definition.unit)
    holders = (
        Holders(
            group.role,
            group.registers,
            group.idle,
            tuple(group.names),
            tuple(group.opcodes),
            lines_of(placed, group.writers),
            tuple(filter(None, (source_line(each, files) for each in group.locs))),
        )
        for group in answer.groups
    )
    line = placed.line_of(profile.peak_start)
    return Peak(profile.peak, line, source_line(answer.loc, files), tuple(holders))


def source_line(loc: Loc | None, files: Mapping[int, str]) -> SourceLine | None:
    return SourceLine(files[loc.file], loc.line) if loc and loc.file in files else None


def source_at(placed: Placed, unit: Unit, offset: int) -> SourceLine | None:
    return source_line(source_lines_of(placed.piece.text).at(offset), source_files(unit))


def lines_of(placed: Placed, offsets: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(map(placed.line_of, offsets))))


def loops_in(placed: Placed, profile: Profile) -> list[Loop]:
    line_of = placed.line_of
    return [
        Loop(line_of(start), line_of(first), line_of(last), on_entry, peak)
        for start, (first, last), on_entry, peak in profile.loops
    ]


def live_by_line(placed: Placed, profile: Profile, part: slice = slice(None)) -> dict[int, int]:
    """Of several instructions on a line, the highest counts."""
    by_line: dict[int, int] = {}
    for start, live in zip(profile.starts[part], profile.live[part], strict=True):
        line = placed.line_of(start)
        by_line[line] = max(live, by_line.get(line, 0))
    return by_line
