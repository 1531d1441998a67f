"""From `.loc` and `.file` to the source files on this machine."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ptxfit.navigation.places import Place
from ptxfit.syntax.program import Placed, Program, Unit
from ptxfit.syntax.source_lines import FILE, LOC, file_name, names_a_host

_LONGEST_LINE = 1000
_LARGEST_FILE = 16 * 2**20
_DEEPEST_PATH = 64


class SourceFile(NamedTuple):
    """A `.file` directive."""

    number: int
    name: str
    placed: Placed
    start: int
    end: int
    """These two are of its name, inside the quotes."""


class SourcePosition(NamedTuple):
    file: SourceFile | None
    """None where the module has no `.file` of that number."""
    number: int
    line: int
    """0 for the file as a whole, or for code that has no line."""
    column: int
    start: int
    end: int
    """These two are of the text that gives the position."""


def files_of(program: Program) -> Iterator[SourceFile]:
    return (each for unit in program.units for each in _files_in(unit))


def source_position_at(place: Place) -> SourcePosition | None:
    """Where the directive at `place` leads. Past `inlined_at`, that is the caller."""
    code, offset = place.statements.code, place.offset
    line_start = code.rfind("\n", 0, offset) + 1
    window = max(line_start, offset - _LONGEST_LINE), offset + _LONGEST_LINE
    for found in FILE.finditer(code, *window):
        if found.start() <= offset <= found.end():
            file = _source_file(found, place.placed)
            return SourcePosition(file, file.number, 0, 0, *found.span())
    for found in LOC.finditer(code, *window):
        if found.start() <= offset <= found.end():
            caller = code.rfind("inlined_at", *found.span()) if found[4] else -1
            is_caller = 0 <= caller <= offset
            number, line, column = map(
                int, found.group(4, 5, 6) if is_caller else found.group(1, 2, 3)
            )
            span = (caller, found.end()) if is_caller else (found.start(), found.end(3))
            return SourcePosition(_numbered(number, place), number, line, column, *span)
    return None


def find_source(name: str, folders: Sequence[str]) -> str | None:
    """Where it was built may not be here, so ever shorter tails of its path are tried."""
    steps = [each for each in re.split(r"[\\/]", name) if each and ":" not in each][-_DEEPEST_PATH:]
    paths = [name] if not names_a_host(name) and os.path.isabs(name) else []
    paths += (os.path.join(each, *steps[at:]) for at in range(len(steps)) for each in folders)
    return next((os.path.normpath(each) for each in paths if os.path.isfile(each)), None)


def read_line(path: str, number: int) -> str | None:
    try:
        if not 0 < os.path.getsize(path) <= _LARGEST_FILE or number < 1:
            return None
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            line = next(islice(file, number - 1, None), None)
    except OSError:
        return None
    return None if line is None else line.rstrip("\n")


def _numbered(number: int, place: Place) -> SourceFile | None:
    return next((each for each in _files_in(place.unit) if each.number == number), None)


def _files_in(unit: Unit) -> Iterator[SourceFile]:
    for placed, part in unit.parts:
        if found := FILE.match(placed.piece.text, part.start):
            yield _source_file(found, placed)


def _source_file(found: re.Match[str], placed: Placed) -> SourceFile:
    return SourceFile(int(found[1]), file_name(found), placed, found.start(2), found.end() - 1)
