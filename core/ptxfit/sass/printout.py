"""Reads what nvdisasm prints: the code with its lines, and the table of life ranges."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ptxfit.sass.operands import Marks

LINES_PER_FILE = 10**9

_SECTION = re.compile(r"\.section\s++([^,\s]++)")
_ROW = re.compile(r"/\*([0-9a-f]{4,8})\*/")
_LABEL = re.compile(r"([^\s:]++):")
# In a relocatable build the name ends with a number.
_PTX_LINE = re.compile(r'//## File "\.nv_debug_ptx_txt[.0-9]*+", line ([0-9]{1,9})')
_SOURCE_LINE = re.compile(r'//## File "([^"]*+)", line ([0-9]{1,9})( inlined at)?')
_CODE = ".text."
_TABLE = "// |"
_NOTE = '(*"'
_BITS = [
    str.maketrans({mark: "01"[mark in counted] for mark in " :^vx"})
    for counted in ("vx", "^x", ":^vx")
]


class Unreadable(Exception):
    """Its argument is the line that could not be read."""


class Row(NamedTuple):
    offset: int
    text: str
    line: int | None
    """Of the PTX. None in padding and in the routines of ptxas's own library."""
    notes: str
    """nvdisasm's, such as the targets of an indirect branch."""


@dataclass(slots=True)
class Section:
    """A function, with the copies of its callees that ptxas built for it."""

    name: str
    rows: list[Row] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    """To the index of the next row."""

    @property
    def functions(self) -> dict[str, range]:
        """The rows of each. The section's own is the first."""
        named = {name: at for name, at in self.labels.items() if not name.startswith(".")}
        starts = {self.name: 0} | named
        ends = [*list(starts.values())[1:], len(self.rows)]
        return {name: range(starts[name], end) for name, end in zip(starts, ends, strict=True)}


class SourceFiles:
    """Gives each line of source one number. Those of the first file keep their own."""

    def __init__(self) -> None:
        self._indexes: dict[str, int] = {}

    def number_of(self, file: str, line: int) -> int:
        return self._indexes.setdefault(file, len(self._indexes)) * LINES_PER_FILE + line

    def place_of(self, number: int) -> tuple[str, int]:
        index, line = divmod(number, LINES_PER_FILE)
        return list(self._indexes)[index], line


def read_code(output: str, files: SourceFiles | None = None) -> list[Section]:
    """From `nvdisasm -c -novliw`, with `-gp`, or with `-gi` and `files` to note its files in.

    Raises Unreadable rather than lose an instruction.
    """
    sections: list[Section] = []
    section = line = None
    calls: list[tuple[str, int]] = []
    for text in map(str.strip, output.splitlines()):
        if found := _SECTION.match(text):
            section, line = None, None
            if found[1].startswith(_CODE):
                sections.append(section := Section(found[1].removeprefix(_CODE)))
        elif section is None:
            continue
        elif found := _PTX_LINE.match(text):
            line = int(found[1])
        elif files is not None and (found := _SOURCE_LINE.match(text)):
            calls.append((found[1], int(found[2])))
            if not found[3]:
                # Of inlined code, the innermost line in the function's own file says the most.
                own = (at for file, at in calls if file == found[1] and at)
                line = next((files.number_of(found[1], at) for at in own), None)
                calls.clear()
        elif text.startswith("//##"):
            line = None
        elif found := _LABEL.fullmatch(text):
            section.labels[found[1]] = len(section.rows)
            line = line if text.startswith(".") else None
        elif text and not text.startswith((".", "//")):
            section.rows.append(_row(text, line))
            if not _follows_on(section.rows):
                raise Unreadable(" ".join(text.split()))
    for section in sections:
        _detach_padding(section)
    return sections


def read_marks(output: str) -> dict[str, dict[int, Marks]]:
    """From `nvdisasm -c -lrm narrow -novliw`, by section and offset. Raises Unreadable.

    Code that cannot be reached has no row there.
    """
    sections: dict[str, dict[int, Marks]] = {}
    marks: dict[int, Marks] = {}
    first_column = None
    for line in output.splitlines():
        text, _, table = line.partition(_TABLE)
        cell, text = table.partition("|")[0], text.strip()
        if found := _SECTION.match(text):
            marks = sections[found[1].removeprefix(_CODE)] = {}
            first_column = None
        elif not text and "#" in cell:
            first_column = cell.index("#") + len("# ")
        elif (found := _ROW.match(text)) and first_column is not None:
            highest_first = "".join(reversed(cell[first_column:]))
            try:
                row = Marks(*(int("0" + highest_first.translate(each), 2) for each in _BITS))
                count = int(cell[:first_column].strip() or 0)
            except ValueError:
                raise Unreadable(line.strip()) from None
            if count != row.in_use.bit_count():
                raise Unreadable(line.strip())
            marks[int(found[1], 16)] = row
    return sections


def _row(text: str, line: int | None) -> Row:
    found = _ROW.match(text)
    code, _, notes = text[found.end() if found else 0 :].rstrip("; ").partition(_NOTE)
    if found is None or not code.strip() or not text.endswith(";"):
        raise Unreadable(" ".join(text.split()))
    return Row(int(found[1], 16), " ".join(code.split()).replace(" ,", ","), line, notes)


def _follows_on(rows: list[Row]) -> bool:
    """Instructions take 16 bytes. Before Volta they take 8, and a control word leads each few."""
    offset = rows[-1].offset
    if rows[0].offset == 0:
        return offset == 16 * (len(rows) - 1)
    step = offset - (rows[-2].offset if len(rows) > 1 else 0)
    return step == 8 or (step == 16 and offset % 32 == 8)


def _detach_padding(section: Section) -> None:
    """A section ends in a branch to itself and some NOPs, which are no part of the last line."""
    rows, at = section.rows, len(section.rows) - 1
    while at >= 0 and rows[at].text == "NOP":
        at -= 1
    target = rows[at].text.removeprefix("BRA `(").removesuffix(")") if at >= 0 else ""
    first = at if section.labels.get(target) == at else at + 1
    rows[first:] = [row._replace(line=None) for row in rows[first:]]
