"""A fat binary: one module's code for several GPUs, as cubins and PTX that may be compressed.

Only its headers are read here. They say which image a GPU would get, so that no other is unpacked.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.binaries.contents import Stretch
from ptxfit.toolchain.binaries.formats import FATBIN_MAGIC
from ptxfit.toolchain.elf import Damaged
from ptxfit.toolchain.nvcc.architectures import Shipped

LARGEST_IMAGE = 2**30
"""In bytes, once it is unpacked."""

ImageKind = Literal["ptx", "cubin", "link-time"]

_HEADER = struct.Struct("<4sHHQ")
_IMAGE = struct.Struct("<H2xIQ4xI4xI8xQ8xQ")
_NAME = range(32, 40)
_KINDS: dict[int, ImageKind] = {1: "ptx", 2: "cubin", 8: "link-time"}
_IS_COMPRESSED, _IS_SPECIFIC, _IS_OF_A_FAMILY = 0xF000, 0x100000, 0x200000
_LONGEST_HEADER = 2**16
_MOST_PADDING = 4096


class Image(NamedTuple):
    kind: ImageKind
    target: Target
    payload: Stretch
    size: int
    """That of the payload once it is unpacked."""
    packed: Stretch | None = None
    """The image with its header, if the payload is compressed."""
    options: str = ""
    """The flags with which the driver assembles PTX."""

    @property
    def shipped(self) -> Shipped:
        return Shipped(self.target, self.target, self.kind == "ptx")


Module = tuple[Image, ...]


def modules_in(section: Stretch) -> Iterator[Module]:
    """Yield the fat binaries that a linker has laid end to end. Raises Damaged."""
    at = 0
    while at < section.size:
        ahead = section.read(at, min(_MOST_PADDING, section.size - at))
        if padding := len(ahead) - len(ahead.lstrip(b"\0")):
            at += padding
            continue
        magic, _, header_size, size = _HEADER.unpack(section.read(at, _HEADER.size))
        if magic != FATBIN_MAGIC or header_size < _HEADER.size:
            raise Damaged(f"byte {section.start + at} should start a fat binary, and does not")
        yield tuple(_images_in(section.part(at + header_size, size)))
        at += header_size + size


def fatbin_of(images: Sequence[Stretch]) -> bytes:
    """Return a fat binary of just these images. Raises Damaged."""
    header = _HEADER.pack(FATBIN_MAGIC, 1, _HEADER.size, sum(each.size for each in images))
    return b"".join([header, *(_without_its_name(each.whole()) for each in images)])


def _without_its_name(image: bytes) -> bytes:
    """cuobjdump would name the file that it writes after the image, whatever that is called."""
    return image[: _NAME.start] + bytes(len(_NAME)) + image[_NAME.stop :]


def _images_in(module: Stretch) -> Iterator[Image]:
    at = 0
    while at < module.size:
        fields = _IMAGE.unpack(module.read(at, _IMAGE.size))
        kind, header_size, stored, options_at, number, flags, unpacked = fields
        if not _IMAGE.size <= header_size <= _LONGEST_HEADER:
            raise Damaged(f"the image at byte {module.start + at} has a broken header")
        whole = module.part(at, header_size + stored)
        at += whole.size
        if kind in _KINDS:
            suffix = "a" if flags & _IS_SPECIFIC else "f" if flags & _IS_OF_A_FAMILY else ""
            image = Image(
                _KINDS[kind], Target(number, suffix), whole.part(header_size, stored), stored
            )
            if flags & _IS_COMPRESSED:
                image = image._replace(size=unpacked, packed=whole)
            if image.kind == "ptx" and options_at:
                image = image._replace(options=_text_at(whole.part(0, header_size), options_at))
            yield image


def _text_at(header: Stretch, offset: int) -> str:
    start, size = struct.unpack("<II", header.read(offset, 8))
    return header.read(start, size).decode(errors="replace")
