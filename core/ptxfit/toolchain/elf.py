"""The sections and symbols of a 64-bit ELF file, which both a cubin and its host program are."""

import struct
from collections.abc import Callable
from typing import NamedTuple

MAGIC = b"\x7fELF"
CUDA_MACHINE = 190
RELOCATABLE = 1

_OF_64_BITS = MAGIC + b"\x02\x01"
_HEADER = struct.Struct("<8xB7xHHI16xQI6xHHH")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_IN_THE_FIRST_SECTION = 0xFFFF
_NOT_STORED = (0, 8)
# Names may overlap, but no compiler's overlap so much. A file could, to fill the memory.
_MOST_NAMES_PER_BYTE = 16

Reader = Callable[[int, int], bytes]
"""Gives so many bytes from an offset. Raises Damaged if the file ends before them."""


class Damaged(Exception):
    """Its argument is a clause that says what is wrong with a binary."""


class Section(NamedTuple):
    name: str
    flags: int
    offset: int
    size: int
    info: int
    alignment: int
    is_stored: bool
    """Whether the file has its bytes, and not just its size."""


class Symbol(NamedTuple):
    name: str
    kind: int
    other: int
    section: int
    """The index of its section, or 0 if another file defines it."""
    value: int
    size: int


class Elf(NamedTuple):
    abi_version: int
    kind: int
    machine: int
    version: int
    flags: int
    sections: list[Section]


def reader_of(data: bytes) -> Reader:
    def read(offset: int, size: int) -> bytes:
        check_extent(offset, size, len(data))
        return data[offset : offset + size]

    return read


def check_extent(offset: int, size: int, length: int) -> None:
    """Raise Damaged unless the stretch lies within so many bytes."""
    if size and not 0 <= offset <= offset + size <= length:
        raise Damaged(f"it ends after {length} bytes, but has data up to byte {offset + size}")


def is_for_another_kind_of_machine(head: bytes) -> bool:
    """Return whether it is for 32 bits or big-endian, as no machine is that CUDA still runs on."""
    return head[4:6] in (b"\x01\x01", b"\x01\x02", b"\x02\x02")


def read_elf(read: Reader) -> Elf:
    """Raises Damaged."""
    if not (head := read(0, _HEADER.size)).startswith(_OF_64_BITS):
        raise Damaged("it is not a 64-bit, little-endian ELF file")
    abi_version, kind, machine, version, start, flags, size, count, of_names = _HEADER.unpack(head)
    if size != _SECTION.size or not start:
        raise Damaged("it has no table of sections")
    first = _SECTION.unpack(read(start, size))
    count, of_names = count or first[5], first[6] if of_names == _IN_THE_FIRST_SECTION else of_names
    if of_names >= count:
        raise Damaged("its sections have no names")
    headers = list(_SECTION.iter_unpack(read(start, count * size)))
    names = _names_at(read(*headers[of_names][4:6]), [each[0] for each in headers])
    sections = [
        Section(name, each[2], each[4], each[5], each[7], each[8], each[1] not in _NOT_STORED)
        for name, each in zip(names, headers, strict=True)
    ]
    return Elf(abi_version, kind, machine, version, flags, sections)


def read_symbols(table: bytes, names: bytes) -> list[Symbol]:
    """Raises Damaged."""
    if len(table) % _SYMBOL.size:
        raise Damaged("its table of symbols is cut short")
    rows = list(_SYMBOL.iter_unpack(table))
    return [
        Symbol(name, row[1] & 0xF, *row[2:])
        for name, row in zip(_names_at(names, [each[0] for each in rows]), rows, strict=True)
    ]


def _names_at(table: bytes, offsets: list[int]) -> list[str]:
    names, room = [], (len(table) + len(offsets)) * _MOST_NAMES_PER_BYTE
    for offset in offsets:
        end = table.find(0, offset)
        if end < 0 or (room := room - (end - offset)) < 0:
            raise Damaged("its table of names is broken")
        names.append(table[offset:end].decode(errors="replace"))
    return names
