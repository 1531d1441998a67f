"""Recognises files that are not PTX at all. They get one message, not one per line."""

import re

_MARKUP = re.compile(r"\ufeff?\s*+<[?!A-Za-z]")
# ELF, a fatbin, or a NUL beside another control character near the start.
_BINARY = re.compile(r"\x7fELF|P[\xed\ufffd]U[\xba\ufffd]|.{0,1024}?\0[\x01-\x08\x0e-\x19]", re.S)


def foreign_format(text: str) -> str | None:
    if _MARKUP.match(text):
        return "This is XML (PreTeXt also uses .ptx), not PTX. Open it as XML."
    if _BINARY.match(text):
        return "This is binary data, not PTX. `cuobjdump -ptx` extracts the PTX from a fatbin."
    return None
