"""The parts of a cubin, which is an ELF file with NVIDIA's attributes in sections of their own."""

import re
import struct
from functools import cached_property

from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.elf import (
    CUDA_MACHINE,
    RELOCATABLE,
    Damaged,
    Symbol,
    read_elf,
    read_symbols,
    reader_of,
)
from ptxfit.toolchain.versions import version_in

FUNCTION = 2

_ATTRIBUTE = struct.Struct("<BBH")
_OF_A_SIZE = 4
_IS_A_KERNEL = 0x10
_FIRST_NEW_ABI = 8
_IS_SPECIFIC_IN_OLD_FLAGS, _IS_SPECIFIC_IN_NEW_FLAGS = 0x800, 0x8
_ARCH_FLAG = re.compile(r"-arch sm_([0-9]{2,3})([af]?)\b")
# Sections may share their bytes, but a file could do so just to waste time.
_MOST_READS_OF_A_BYTE = 8


class CubinParts:
    """Each member raises Damaged."""

    def __init__(self, data: bytes) -> None:
        self._read, self._room = reader_of(data), len(data) * _MOST_READS_OF_A_BYTE
        self._elf = read_elf(self._read)
        if self._elf.machine != CUDA_MACHINE:
            raise Damaged("it is not a cubin")
        self.sections = {each.name: each for each in self._elf.sections}
        self.is_relocatable = self._elf.kind == RELOCATABLE
        self.symbols = read_symbols(self.content(".symtab"), self.content(".strtab"))
        self._note = self.content(".note.nv.tkinfo").decode(errors="replace")

    @property
    def kernels(self) -> dict[int, Symbol]:
        """The kernels that it defines, by the index of their symbols."""
        functions = ((at, each) for at, each in enumerate(self.symbols) if each.kind == FUNCTION)
        return {at: each for at, each in functions if each.other & _IS_A_KERNEL and each.section}

    @cached_property
    def target(self) -> Target:
        flags, is_new = self._elf.flags, self._elf.abi_version >= _FIRST_NEW_ABI
        number = flags >> 8 & 0xFF if is_new else flags & 0xFF
        if (named := _ARCH_FLAG.search(self._note)) and int(named[1]) == number:
            return Target(number, named[2])
        is_specific = flags & (_IS_SPECIFIC_IN_NEW_FLAGS if is_new else _IS_SPECIFIC_IN_OLD_FLAGS)
        return Target(number, "a" if is_specific and number >= 90 else "")

    @cached_property
    def version(self) -> str | None:
        """The version of the ptxas that built it. Older ones give only their release."""
        release = self._elf.version
        return version_in(self._note) or (
            f"{release // 10}.{release % 10}" if 50 <= release < 200 else None
        )

    @cached_property
    def copies_of_callees(self) -> dict[int, list[Symbol]]:
        """The functions that ptxas has put behind each kernel, by the index of its section."""
        inner = (each for each in self.symbols if each.kind == FUNCTION and each.value)
        return grouped((each.section, each) for each in sorted(inner, key=lambda e: e.value))

    def content(self, section: str) -> bytes:
        """Return a section's bytes, or none if there is no such section."""
        if (own := self.sections.get(section)) is None:
            return b""
        content = self._read(own.offset, own.size)
        self._room -= own.size
        if self._room < 0:
            raise Damaged("its sections overlap")
        return content

    def attributes(self, section: str) -> dict[int, list[bytes]]:
        """Return the values of each attribute in a section."""
        data, at, found = self.content(section), 0, dict[int, list[bytes]]()
        while at + _ATTRIBUTE.size <= len(data):
            form, attribute, size = _ATTRIBUTE.unpack_from(data, at)
            start, at = (at + 4, at + 4 + size) if form == _OF_A_SIZE else (at + 2, at + 4)
            found.setdefault(attribute, []).append(data[start:at])
        if at != len(data):
            raise Damaged("a list of attributes is cut short")
        return found

    def relocations(self, section: str) -> dict[int, Symbol]:
        """Return the symbol that each place in a section refers to, by that place's offset."""
        found: dict[int, Symbol] = {}
        for prefix, row in ((".rel", "<Q4xI"), (".rela", "<Q4xI8x")):
            try:
                rows = struct.iter_unpack(row, self.content(prefix + section))
                found |= {offset: self.symbols[index] for offset, index in rows}
            except (struct.error, IndexError):
                raise Damaged("a list of relocations is broken") from None
        return found
