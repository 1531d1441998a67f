"""A list of lines that an edit need not copy, nor join again, in full."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

_LINES_IN_A_STRETCH = 1000


class _Stretch(NamedTuple):
    lines: list[str]
    joined: str


class Lines:
    """Immutable lines. A spliced copy shares the stretches that the edit leaves alone."""

    def __init__(self, stretches: list[_Stretch]) -> None:
        self._stretches = stretches
        self._firsts = [*accumulate((len(each.lines) for each in stretches), initial=0)]

    @staticmethod
    def of(lines: list[str]) -> "Lines":
        return Lines(_stretches_of(lines))

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, index: int) -> str:
        index = index if index >= 0 else index + len(self)
        at = bisect_right(self._firsts, index) - 1
        return self._stretches[at].lines[index - self._firsts[at]]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(each.lines for each in self._stretches)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lines) and list(self) == list(other)

    def __str__(self) -> str:
        return "".join([each.joined for each in self._stretches])

    def spliced(self, first: int, last: int, replacement: list[str]) -> "Lines":
        """Return a copy with `replacement` for the lines `first` to `last`, both included."""
        firsts, stretches = self._firsts, self._stretches
        low, high = (bisect_right(firsts, line) - 1 for line in (first, last))
        above = stretches[low].lines[: first - firsts[low]]
        below = stretches[high].lines[last + 1 - firsts[high] :]
        middle = _stretches_of(above + replacement + below)
        return Lines(stretches[:low] + middle + stretches[high + 1 :])


def _stretches_of(lines: list[str]) -> list[_Stretch]:
    """Cut the lines evenly, so that adding one at a time leaves no trail of short stretches."""
    count = max(len(lines) // _LINES_IN_A_STRETCH, 1)
    cuts = pairwise(len(lines) * part // count for part in range(count + 1))
    return [_Stretch(own, "".join(own)) for start, end in cuts if (own := lines[start:end])]
