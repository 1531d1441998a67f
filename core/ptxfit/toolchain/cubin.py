"""Reads a kernel's figures from a cubin, which is an ELF file with NVIDIA's attributes."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.toolchain.ptxas_log import Figures, Frame
from ptxfit.toolchain.versions import version_in

_MAGIC = b"\x7fELF\x02\x01"
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL_SIZE = 24
_OF_A_SIZE = 4
_FRAME, _WHOLE_STACK, _REGISTERS, _BARRIERS, _ANNOTATIONS = 0x11, 0x12, 0x2F, 0x4C, 0x55
_SPILL = 1
_STORE, _LOAD = 0x387, 0x983
_ACCESS_BYTES = (1, 1, 2, 2, 4, 8, 16, 16)
_MOST_REGISTERS = 255
_UNBOUNDED = 2**32 - 1


class _Section(NamedTuple):
    flags: int
    size: int
    data: bytes


def figures_in(
    cubin: bytes, kernel: str, reserved_shared: int
) -> tuple[Figures, str | None] | None:
    """Return the kernel's figures and ptxas's version, or None if the cubin does not give them.

    The cubin's own count of shared memory includes `reserved_shared`.
    """
    try:
        sections = _sections(cubin)
        figures = _figures(sections, kernel, reserved_shared)
    except (struct.error, LookupError, ValueError):
        return None
    note = sections.get(".note.nv.tkinfo")
    return figures, note and version_in(note.data.decode(errors="replace"))


def _sections(cubin: bytes) -> dict[str, _Section]:
    if not cubin.startswith(_MAGIC):
        raise ValueError("It is no 64-bit ELF file.")
    (start,) = struct.unpack_from("<Q", cubin, 0x28)
    size, count, of_names = struct.unpack_from("<HHH", cubin, 0x3A)
    headers = [
        _SECTION.unpack_from(cubin, min(start, len(cubin)) + at * size) for at in range(count)
    ]
    names = cubin[headers[of_names][4] :][: headers[of_names][5]]
    return {
        _name_at(names, name): _Section(flags, length, cubin[offset : offset + length])
        for name, _, flags, _, offset, length, *_ in headers
    }


def _figures(sections: dict[str, _Section], kernel: str, reserved_shared: int) -> Figures:
    symbols, names = sections[".symtab"].data, sections[".strtab"].data
    of_the_kernel: dict[int, int] = {}
    for attribute, value in _attributes(sections[".nv.info"].data):
        if attribute in (_FRAME, _WHOLE_STACK, _REGISTERS):
            symbol, number = struct.unpack("<II", value)
            (name,) = struct.unpack_from("<I", symbols, symbol * _SYMBOL_SIZE)
            if _name_at(names, name) == kernel:
                of_the_kernel[attribute] = number
    if not 0 < (registers := of_the_kernel[_REGISTERS]) <= _MOST_REGISTERS:
        raise ValueError("No kernel has that many registers.")
    code, own = sections[f".text.{kernel}"], list(_attributes(sections[f".nv.info.{kernel}"].data))
    # Before CUDA 13, the count is among the flags of the code's section.
    barriers = next((value[0] for key, value in own if key == _BARRIERS), code.flags >> 20 & 31)
    marks = b"".join(value for key, value in own if key == _ANNOTATIONS)
    spills = _spills(marks, code.data)
    stack = of_the_kernel.get(_FRAME, 0)
    whole = of_the_kernel.get(_WHOLE_STACK, 0) % _UNBOUNDED
    shared = sections.get(f".nv.shared.{kernel}", _Section(0, 0, b"")).size
    return Figures(
        registers,
        max(shared - reserved_shared, 0),
        barriers,
        Frame(kernel, stack, *(spills or (0, 0))),
        max(whole, stack),
        has_abi=True,
        hides_spills=spills is None and max(whole, stack) > 0,
    )


def _spills(marks: bytes, code: bytes) -> tuple[int, int] | None:
    """Bytes stored and loaded. Older versions of ptxas mark none."""
    moved = {_STORE: 0, _LOAD: 0}
    for kind, offset in struct.iter_unpack("<II", marks[: len(marks) // 8 * 8]):
        instruction = int.from_bytes(code[offset : offset + 16], "little")
        if kind != _SPILL or (opcode := instruction & 0xFFF) not in moved:
            return None
        moved[opcode] += _ACCESS_BYTES[instruction >> 73 & 7]
    return (moved[_STORE], moved[_LOAD]) if marks else None


def _attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        form, attribute, size = struct.unpack_from("<BBH", data, at)
        end = at + 4 + (size if form == _OF_A_SIZE else 0)
        yield attribute, data[at + 4 : end] if form == _OF_A_SIZE else data[at + 2 : end]
        at = end


def _name_at(names: bytes, offset: int) -> str:
    return names[offset : names.index(0, offset)].decode(errors="replace")
