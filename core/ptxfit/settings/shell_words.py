"""Splits a command as `shlex.split` does, which takes quadratic time on one long word."""

import os
import re

_PIECE = re.compile(
    r"""(?P<plain>[^ \t\r\n'"\\]++) | (?P<space>[ \t\r\n]++) | \\(?P<escaped>.)
    | '(?P<literal>[^']*+)' | "(?P<quoted>(?:\\.|[^"\\])*)" | (?P<open>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE_IN_QUOTES = re.compile(r'\\(["\\])')


def split_words(command: str, is_of_windows: bool = os.name == "nt") -> list[str]:
    """Nothing is expanded. On Windows a backslash is part of a path. Raises ValueError."""
    if is_of_windows:
        command = re.sub(r'\\(?!")', r"\\\\", command)
    words: list[list[str]] = [[]]
    for found in _PIECE.finditer(command):
        text = found[kind := found.lastgroup or ""]
        if kind == "open":
            raise ValueError("No escaped character" if text == "\\" else "No closing quotation")
        if kind == "space":
            words.append([])
        else:
            words[-1].append(_ESCAPE_IN_QUOTES.sub(r"\1", text) if kind == "quoted" else text)
    return ["".join(each) for each in words if each]
