"""Recognises files that are not PTX at all. They get one message, not one per line."""

import re

from ptxfit.syntax.limits import LARGEST_FILE, TOO_LARGE

_MARKUP = re.compile(r"\ufeff?\s*+<[?!A-Za-z]")
# ELF, a fatbin, or a NUL beside another control character near the start.
_BINARY = re.compile(r"\x7fELF|P[\xed\ufffd]U[\xba\ufffd]|.{0,1024}?\0[\x01-\x08\x0e-\x19]", re.S)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_HEAD = 2048
# Compressed data has one in twelve.
_MOST_CONTROLS = 16


def is_binary(text: str) -> bool:
    return bool(_BINARY.match(text)) or len(_CONTROL.findall(text, 0, _HEAD)) > _MOST_CONTROLS


def foreign_format(text: str) -> str | None:
    if len(text) > LARGEST_FILE:
        return f"This file {TOO_LARGE}."
    if _MARKUP.match(text):
        return "This is XML (PreTeXt also uses .ptx), not PTX. Open it as XML."
    if is_binary(text):
        return (
            "This is binary data, not PTX. Unpack it if it is compressed, or give it to "
            "`ptxfit report` if it is a cubin or a fat binary."
        )
    return None
