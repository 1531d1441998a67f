"""Tells a binary's format by its first bytes."""

from typing import Literal

Format = Literal["elf", "fatbin", "archive", "pe", "coff", "zip"]

HEAD_BYTES = 1024
FATBIN_MAGIC = b"\x50\xed\x55\xba"
ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC = b"!<arch>\n", b"!<thin>\n"
BIG_COFF_MAGIC = b"\0\0\xff\xff\x02\0"

_FORMATS: dict[bytes, Format] = {
    b"\x7fELF": "elf",
    FATBIN_MAGIC: "fatbin",
    ARCHIVE_MAGIC: "archive",
    THIN_ARCHIVE_MAGIC: "archive",
    b"PK\x03\x04": "zip",
    BIG_COFF_MAGIC: "coff",
}
_COFF_MACHINES = (b"\x64\x86", b"\x64\xaa")


def format_of(head: bytes) -> Format | None:
    """`head` has a file's first HEAD_BYTES, or more."""
    # Windows' own formats have short marks, so a second field has to agree.
    if head.startswith(b"MZ") and head.startswith(b"PE\0\0", pe_header_at(head)):
        return "pe"
    if head.startswith(_COFF_MACHINES) and head[16:18] == b"\0\0":
        return "coff"
    return next((name for magic, name in _FORMATS.items() if head.startswith(magic)), None)


def pe_header_at(head: bytes) -> int:
    return int.from_bytes(head[0x3C:0x40], "little")
