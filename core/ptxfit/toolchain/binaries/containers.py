"""Finds the fat binaries in the formats of Linux and Windows."""

import struct
from collections.abc import Iterable, Iterator

from ptxfit.toolchain import elf
from ptxfit.toolchain.binaries import formats
from ptxfit.toolchain.binaries.contents import Stretch
from ptxfit.toolchain.binaries.fatbin import LARGEST_IMAGE, Image, Module, modules_in
from ptxfit.toolchain.cubin_parts import CubinParts
from ptxfit.toolchain.elf import Damaged

# Windows keeps the first eight characters of a section's name.
_LINKED, _RELOCATABLE = ".nv_fatb", "__nv_rel"
_COFF_SECTION = struct.Struct("<8sI4xII16x")
_COFF_HEADER, _BIG_COFF_HEADER = struct.Struct("<2xH4xI4xH2x"), struct.Struct("<44xII4x")
_MEMBER_HEADER = struct.Struct("16s32x10s2s")

_Sections = Iterable[tuple[str, int, int]]
"""Each one's name, offset and size."""


class Refused(Exception):
    """Its argument says, in sentences, why a binary is not read although it may be sound."""


def modules_of(binary: Stretch) -> list[Module]:
    """Return a module for each fat binary in a file, or for the cubin that it is.

    Raises Damaged or Refused.
    """
    is_an_archive = formats.format_of(binary.head(formats.HEAD_BYTES)) == "archive"
    files = _members_of(binary) if is_an_archive else [binary]
    modules = [module for each in files for module in _modules_in(each) if module]
    for image in (each for module in modules for each in module):
        _check_size(image.size)
    return modules


def _modules_in(file: Stretch) -> Iterator[Module]:
    head = file.head(formats.HEAD_BYTES)
    match formats.format_of(head):
        case "fatbin":
            yield from modules_in(file)
        case "elf" if int.from_bytes(head[18:20], "little") == elf.CUDA_MACHINE:
            _check_size(file.size)
            yield (Image("cubin", CubinParts(file.whole()).target, file, file.size),)
        case "elf" if not elf.is_for_another_kind_of_machine(head):
            sections = elf.read_elf(file.read).sections
            yield from _in_sections(
                file, ((e.name, e.offset, e.size) for e in sections if e.is_stored)
            )
        case "pe":
            yield from _in_sections(file, _coff_sections(file, formats.pe_header_at(head) + 4))
        case "coff":
            yield from _in_sections(file, _coff_sections(file, 0))


def _in_sections(file: Stretch, sections: _Sections) -> Iterator[Module]:
    """Once relocatable code is linked, what is left of it beside the result never runs."""
    found: dict[str, list[Stretch]] = {_LINKED: [], _RELOCATABLE: []}
    for name, offset, size in sections:
        part = file.part(offset, size)  # Any section may show that the file is cut short.
        if name[:8] in found:
            found[name[:8]].append(part)
    if sum(each.size for own in found.values() for each in own) > file.size:
        raise Damaged("its sections overlap")
    for section in found[_LINKED] or found[_RELOCATABLE]:
        yield from modules_in(section)


def _coff_sections(file: Stretch, start: int) -> _Sections:
    if file.head(len(formats.BIG_COFF_MAGIC)) == formats.BIG_COFF_MAGIC:
        count, symbols = _BIG_COFF_HEADER.unpack(file.read(0, _BIG_COFF_HEADER.size))
        table = _BIG_COFF_HEADER.size
    else:
        count, symbols, more = _COFF_HEADER.unpack(file.read(start, _COFF_HEADER.size))
        table = start + _COFF_HEADER.size + more
    rows = _COFF_SECTION.iter_unpack(file.read(table, count * _COFF_SECTION.size))
    for raw_name, used, stored, offset in rows:
        name = raw_name.rstrip(b"\0")
        if name.startswith(b"/") and name[1:].isdigit() and symbols:
            # A longer name is elsewhere, but what the section starts with says as much.
            is_code = offset and file.part(offset, stored).head(4) == formats.FATBIN_MAGIC
            name = _RELOCATABLE.encode() if is_code else name
        if offset:  # A program's sections are padded on disk.
            yield name.decode(errors="replace"), offset, min(used, stored) if start else stored


def _members_of(archive: Stretch) -> Iterator[Stretch]:
    at = len(formats.ARCHIVE_MAGIC)
    if archive.head(at) == formats.THIN_ARCHIVE_MAGIC:
        raise Refused("this is a thin archive, which only names its objects. Give those.")
    while at < archive.size:
        name, size, end = _MEMBER_HEADER.unpack(archive.read(at, _MEMBER_HEADER.size))
        if end != b"`\n" or not size.strip().isdigit():
            raise Damaged(f"byte {at} should start a member of the archive, and does not")
        member = archive.part(at + _MEMBER_HEADER.size, int(size))
        at += _MEMBER_HEADER.size + member.size + member.size % 2
        if name.rstrip() not in (b"/", b"//", b"/SYM64/"):  # These are its own tables.
            yield member


def _check_size(size: int) -> None:
    if size > LARGEST_IMAGE:
        raise Refused(
            f"one module's code unpacks to {size // 2**20} MiB, and ptxfit's limit for that is "
            f"{LARGEST_IMAGE // 2**20} MiB."
        )
