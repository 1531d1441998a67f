"""Reads files as text, and tells whether they have changed since."""

import os
from collections.abc import Iterable
from typing import NamedTuple

_LARGEST_SMALL_FILE = 2**21
# Code is ASCII, so reading a comment's script as Latin-1 changes no figure.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "latin_1"]


class Stamp(NamedTuple):
    """A file's size and times, which are all zero if there is no such file."""

    path: str
    size: int = 0
    modified: int = 0
    changed: int = 0
    """When its content or status last changed. Unlike `modified`, no program can set it back."""


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return Stamp(path)
    return Stamp(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def all_hold(stamps: Iterable[Stamp]) -> bool:
    return all(stamp_of(each.path) == each for each in stamps)


def read_text(path: str, most_bytes: int = _LARGEST_SMALL_FILE) -> str | None:
    """Return the file's text, or None if it is no regular file. Raises OSError."""
    # Opening a pipe or a device of that name could wait for ever.
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > most_bytes:
            raise OSError(0, f"The file is over {most_bytes // 2**20} MiB")
        return decode(file.read())


def text_of(source: str | bytes) -> str:
    """Return what a caller of the library passed as text. Raises ValueError."""
    if isinstance(source, bytes):
        return decode(source)
    if not isinstance(source, str):
        raise ValueError(f"text must be PTX as str or bytes, not {type(source).__name__}")
    return source.removeprefix("\ufeff")


def decode(data: bytes) -> str:
    """Return a file's text, less the NUL or Ctrl-Z that some programs leave at its end."""
    if data.isascii() and b"\0" not in data:  # Nearly every file, which need not wait for this:
        return data.decode().rstrip("\x1a")
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf")).best()
    return str(best).rstrip("\0\x1a")
