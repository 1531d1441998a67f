"""A text as lines. Only the stretches that are read get split, and an edit copies only its own."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from ptxfit.syntax.piece import LINE_END

_CHARACTERS_IN_A_STRETCH = 30_000
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)?")
_ENDS_LINES_ONLY_FOR_PYTHON = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"


class _Stretch:
    """Whole lines. Only the last stretch of a text has one with no line end."""

    def __init__(self, text: str) -> None:
        self.text = text
        lone_crs = text.count("\r") - text.count("\r\n") if "\r" in text else 0
        self.line_ends = text.count("\n") + lone_crs
        self._lines: list[str] = []

    @property
    def lines(self) -> list[str]:
        if not self._lines:
            text = self.text
            is_plain = not any(map(text.__contains__, _ENDS_LINES_ONLY_FOR_PYTHON))
            self._lines = [*text.splitlines(True), ""] if is_plain else _LINE.findall(text)
        return self._lines


class Lines:
    """Immutable lines, with their line ends. The last has none, and may be empty."""

    def __init__(self, stretches: list[_Stretch]) -> None:
        self._stretches = stretches
        *self._firsts, self._last = accumulate((each.line_ends for each in stretches), initial=0)

    @staticmethod
    def of(text: str) -> "Lines":
        return Lines([*_stretches_of(text)])

    def __len__(self) -> int:
        return self._last + 1

    def __getitem__(self, index: int) -> str:
        at = bisect_right(self._firsts, index) - 1
        return self._stretches[at].lines[index - self._firsts[at]]

    def __str__(self) -> str:
        return "".join([each.text for each in self._stretches])

    def spliced(self, first: int, last: int, replacement: str) -> "Lines":
        """Return a copy with `replacement` for the lines `first` to `last`, both included."""
        firsts, stretches = self._firsts, self._stretches
        low, high = (bisect_right(firsts, line) - 1 for line in (first, last))
        above = stretches[low].lines[: first - firsts[low]]
        below = stretches[high].lines[last + 1 - firsts[high] :]
        middle = _stretches_of("".join([*above, replacement, *below]))
        return Lines([*stretches[:low], *middle, *stretches[high + 1 :]])


def _stretches_of(text: str) -> Iterator[_Stretch]:
    """Leave the last one long, so that typing leaves no trail of short stretches."""
    start, last_cut = 0, len(text) - _CHARACTERS_IN_A_STRETCH
    while (end := LINE_END.search(text, start + _CHARACTERS_IN_A_STRETCH)) and end.end() < last_cut:
        yield _Stretch(text[start : end.end()])
        start = end.end()
    yield _Stretch(text[start:])
