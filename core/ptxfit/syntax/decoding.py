"""From a file's bytes to its text."""

import codecs
import os

_LARGEST_SMALL_FILE = 2**21


def read_text(path: str, most_bytes: int = _LARGEST_SMALL_FILE) -> str | None:
    """None if it is no regular file. Raises OSError."""
    # Opening a pipe or a device of that name could wait for ever.
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > most_bytes:
            raise OSError(0, f"The file is over {most_bytes // 2**20} MiB")
        return decode(file.read())


def text_of(source: str | bytes) -> str:
    if isinstance(source, bytes):
        return decode(source)
    if not isinstance(source, str):
        raise ValueError(f"text must be PTX as str or bytes, not {type(source).__name__}")
    return source.removeprefix("\ufeff")


def decode(data: bytes) -> str:
    """Without the NUL or the Ctrl-Z that some programs leave at a file's end."""
    return _decoded(data).rstrip("\0\x1a")


def _decoded(data: bytes) -> str:
    """PTX itself is ASCII, so a wrong guess about a comment's script changes no figure."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32", "replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    head = data[:16]
    for zeros, letters, encoding in ((1, 0, "utf-16-le"), (0, 1, "utf-16-be")):
        if len(head) == 16 and not any(head[zeros::2]) and all(head[letters::2]):
            return data.decode(encoding, "replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("latin-1")
