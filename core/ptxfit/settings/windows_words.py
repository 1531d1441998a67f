"""Splits a command as a program on Windows does, by the rules of Microsoft's C runtime.

Backslashes are plain, except right before a quote: there each pair is one backslash, and an odd one
makes the quote plain. Within quotes, `""` is a quote. A line break parts words as a space does.
"""

import re
from typing import NamedTuple

_PIECE = re.compile(
    r"""(?P<space>[ \t\r\n]++) | (?P<backslashes>\\*+)(?P<quote>")
    | \\++ | ' | [^ \t\r\n"'\\]++""",
    re.VERBOSE,
)
_SIGN_OF_A_PATH = re.compile(r"[A-Za-z]:/|\\")


class WindowsWords(NamedTuple):
    words: list[str]
    open_quote: str | None
    """The mark that began a quotation which lasts to the end. Windows takes that for no fault."""


def split_as_windows(command: str, apostrophes_quote: bool = False) -> WindowsWords:
    """With `apostrophes_quote`, they do so as in a POSIX shell, except within a Windows path."""
    words: list[list[str]] = [[]]
    at, is_quoted, is_in_a_path = 0, False, False
    while found := _PIECE.match(command, at):
        text, at = found[0], found.end()
        if found["space"] and not is_quoted:
            words.append([])
            is_in_a_path = False
            continue
        if found["quote"]:
            pairs, is_escaped = divmod(len(found["backslashes"]), 2)
            text = "\\" * pairs
            if is_escaped:
                text += '"'
            elif is_quoted and command.startswith('"', at):
                text, at = text + '"', at + 1
            else:
                is_quoted = not is_quoted
        elif text == "'" and apostrophes_quote and not is_quoted:
            is_in_a_name = is_in_a_path and command[at - 2].isalnum()
            if not is_in_a_name:
                if (end := command.find("'", at)) < 0:
                    return WindowsWords(_joined(words), "'")
                text, at = command[at:end], end + 1
        elif apostrophes_quote and _SIGN_OF_A_PATH.search(text):
            is_in_a_path = True
        words[-1].append(text)
    return WindowsWords(_joined(words), '"' if is_quoted else None)


def _joined(words: list[list[str]]) -> list[str]:
    return ["".join(pieces) for pieces in words if pieces]
