"""From a file's bytes to its text."""

import codecs


def text_of(source: str | bytes) -> str:
    if isinstance(source, bytes):
        return decode(source)
    if not isinstance(source, str):
        raise ValueError(f"text must be PTX as str or bytes, not {type(source).__name__}")
    return source.removeprefix("\ufeff")


def decode(data: bytes) -> str:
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
