"""Splits a command into words, as the system that it was written for does. Nothing is expanded."""

import os
import re

from ptxfit.settings.windows_words import split_as_windows

_PIECE = re.compile(
    r"""(?P<plain>[^ \t\r\n'"\\]++) | (?P<space>[ \t\r\n]++) | \\(?P<escaped>.)
    | '(?P<literal>[^']*+)' | "(?P<quoted>(?:\\.|[^"\\])*)" | (?P<open>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE_IN_QUOTES = re.compile(r'\\(["\\])')
_UNCLOSED = "No closing quotation"


def split_words(command: str, is_of_windows: bool = os.name == "nt") -> list[str]:
    """Return the words that a program gets from a command. Raises ValueError."""
    return split_as_windows(command).words if is_of_windows else _split_as_posix(command)


def split_portable_words(text: str, is_on_windows: bool = os.name == "nt") -> list[str]:
    """Return the words of a text that several systems may share, as they do a project's settings.

    So `-I'my headers'` is one word on Windows too. There an apostrophe is plain within a Windows
    path, and wherever the apostrophes do not pair up. Raises ValueError.
    """
    if not is_on_windows:
        return _split_as_posix(text)
    split = split_as_windows(text, apostrophes_quote=True)
    if split.open_quote == "'":
        split = split_as_windows(text)
    if split.open_quote is not None:
        raise ValueError(_UNCLOSED)
    return split.words


def _split_as_posix(command: str) -> list[str]:
    """Split as `shlex.split` does, which takes quadratic time on one long word."""
    words: list[list[str]] = [[]]
    for found in _PIECE.finditer(command):
        text = found[kind := found.lastgroup or ""]
        if kind == "open":
            raise ValueError("No escaped character" if text == "\\" else _UNCLOSED)
        if kind == "space":
            words.append([])
        else:
            words[-1].append(_ESCAPE_IN_QUOTES.sub(r"\1", text) if kind == "quoted" else text)
    return ["".join(each) for each in words if each]
