"""How numbers and names are written in every message, so that all outputs agree."""

import re
from collections.abc import Iterable, Sequence

_LONGEST_QUOTE = 60
# Brackets and underscores are left where they can start no link or emphasis.
_MARKDOWN_MARKS = re.compile(r"[\\`*<&~]|(?<=\])[(\[:]|(?<![^\W_])_|:(?=//)")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def percentage(ratio: float, decimals: int = 0) -> float:
    """Halves round up, as people expect: 12.5% is 13%."""
    scale: int = 10**decimals
    return int(ratio * 100 * scale + 0.5) / scale


def percent(ratio: float, decimals: int = 0) -> str:
    return f"{percentage(ratio, decimals):g}%"


def byte_size(size: int) -> str:
    """Never rounded: one byte can decide whether another block fits."""
    return f"{size // 1024} KiB" if size and size % 1024 == 0 else f"{size} B"


def listed(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def listed_up_to(most: int, words: Sequence[str]) -> str:
    """List the first words, and count the rest."""
    return listed([*words[:most], f"{len(words) - most} more"] if len(words) > most else words)


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey.

    GitHub's and Azure's runners obey `##[command]` and `##vso[command]` anywhere in a log.
    """
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return text.replace("##[", "## [").replace("##vso[", "## vso[")


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def clipped(text: str, length: int) -> str:
    """Return text from a file or a program as it may be shown: printable, and not too long."""
    return printable(shortened(text, length))


def quoted(text: object, length: int = _LONGEST_QUOTE) -> str:
    return f"'{clipped(str(text), length)}'"


def nearest(word: str, known: Iterable[str]) -> str | None:
    import difflib  # Only a mistake needs it.

    folded = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower()[:200], folded, n=1)
    return folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    match = nearest(word, known)
    return otherwise if match is None else f"Did you mean {quoted(match)}?"


def table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """`alignments` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            f"{cell:{side}{width}}"
            for cell, side, width in zip(row, alignments, widths, strict=True)
        )
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)
