"""The source lines of each function of a cubin, from the DWARF table that `-lineinfo` adds."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ptxfit.toolchain.cubin_parts import CubinParts
from ptxfit.toolchain.elf import Damaged, Symbol

_SECTION = ".debug_line"
_READABLE_VERSIONS = (2, 3)
_EXTENDED, _COPY, _ADVANCE_LINE, _SET_FILE, _ADVANCE_BY_A_WORD = 0, 1, 3, 4, 9
_END_OF_SEQUENCE, _SET_ADDRESS = 1, 2
_LONGEST_NUMBER = 10


class LineRow(NamedTuple):
    file: str
    line: int


def line_table(cubin: bytes) -> dict[str, list[LineRow]]:
    """Return each function's rows, by its name. The first is the line that defines it.

    Raises Damaged.
    """
    parts = CubinParts(cubin)
    cursor, functions = _Cursor(parts.content(_SECTION)), parts.relocations(_SECTION)
    table: dict[str, list[LineRow]] = {}
    while cursor.at < len(cursor.data):
        end = cursor.fixed(4) + cursor.at
        for function, row in _rows(cursor, end, functions):
            table.setdefault(function, []).append(row)
        cursor.at = end
    return table


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def fixed(self, size: int, *, signed: bool = False) -> int:
        self.at += size
        if self.at > len(self.data):
            raise Damaged("its table of lines is cut short")
        return int.from_bytes(self.data[self.at - size : self.at], "little", signed=signed)

    def number(self, *, signed: bool = False) -> int:
        """Read a number in LEB128."""
        value = 0
        for shift in range(0, 7 * _LONGEST_NUMBER, 7):
            value |= ((byte := self.fixed(1)) & 0x7F) << shift
            if byte < 0x80:
                return value - (0x80 << shift if signed and byte & 0x40 else 0)
        raise Damaged("its table of lines has a number that is too long")

    def text(self) -> str:
        start, end = self.at, self.data.find(0, self.at)
        self.fixed(end - start + 1 if end >= 0 else len(self.data) + 1)
        return self.data[start:end].decode(errors="replace")


def _files(cursor: _Cursor) -> dict[int, str]:
    folders, files = dict(enumerate(iter(cursor.text, ""), 1)), dict[int, str]()
    for number, name in enumerate(iter(cursor.text, ""), 1):
        folder, _, _ = cursor.number(), cursor.number(), cursor.number()
        files[number] = posixpath.join(folders.get(folder, ""), name)
    return files


def _rows(
    cursor: _Cursor, end: int, functions: Mapping[int, Symbol]
) -> Iterator[tuple[str, LineRow]]:
    """Run one unit's program, as DWARF defines it, but for the addresses."""
    if cursor.fixed(2) not in _READABLE_VERSIONS:
        return
    start = cursor.fixed(4) + cursor.at
    _, line_base = cursor.fixed(2), cursor.fixed(1, signed=True)
    line_range, first_special = max(cursor.fixed(1), 1), cursor.fixed(1)
    operands = [0, *(cursor.fixed(1) for _ in range(1, first_special))]
    files, cursor.at = _files(cursor), start
    function, file, line = "", 1, 1
    while cursor.at < end:
        if (opcode := cursor.fixed(1)) >= first_special:
            line += line_base + (opcode - first_special) % line_range
        elif opcode == _EXTENDED:
            after = cursor.number() + cursor.at
            if (extended := cursor.fixed(1)) == _END_OF_SEQUENCE:
                function, file, line = "", 1, 1
            elif extended == _SET_ADDRESS and cursor.at in functions:
                function = functions[cursor.at].name
            cursor.at = max(after, cursor.at)
        elif opcode == _ADVANCE_LINE:
            line += cursor.number(signed=True)
        elif opcode == _SET_FILE:
            file = cursor.number()
        elif opcode == _ADVANCE_BY_A_WORD:
            cursor.fixed(2)
        else:
            for _ in range(operands[opcode]):
                cursor.number()
        if (opcode == _COPY or opcode >= first_special) and function and file in files and line > 0:
            yield function, LineRow(files[file], line)
