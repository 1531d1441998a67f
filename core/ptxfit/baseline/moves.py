"""Finds the entry of a file that has moved, in a time that does not grow with the baseline."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import product

from ptxfit.baseline.identity import likenesses
from ptxfit.model.records import FileRecords

_LIBRARY = re.compile(r"\.(?:so(?:\.\w+)*|dll|pyd)\Z")
# A kernel that more files than this have, as a library's is, does not tell them apart.
_MOST_WITH_ONE_KERNEL = 16

_Kernels = frozenset[str]


class GoneFiles:
    """A baseline's entries whose files are no longer there."""

    def __init__(self, files: Mapping[str, FileRecords]) -> None:
        self._kernels = {key: _kernels_of(each.kernels) for key, each in files.items()}
        self._keys: dict[tuple[Hashable, object], list[str]] = {}
        """By what a path shares with another, and by one of its kernels or all of them."""
        self._last_with_just: dict[_Kernels, str] = {}
        for key in sorted(files, reverse=True):
            kernels = self._kernels[key]
            self._last_with_just.setdefault(kernels, key)
            shares = [*_endings(key), *([_LIBRARY] if _LIBRARY.search(key) else [])]
            for place in product(shares, (*kernels, kernels)):
                if len(keys := self._keys.setdefault(place, [])) < _MOST_WITH_ONE_KERNEL:
                    keys.append(key)

    def former_key(self, key: str, names: Collection[str]) -> str | None:
        """Return the entry that a file with these kernels most likely had.

        That is one with some of its kernels and the most of its path's end. Failing that, it is one
        with the very same kernels, or a library with most of them.
        """
        if not (own := _kernels_of(names)):
            return None
        for ending in _endings(key):
            if candidates := self._with_any_of(own, ending):
                return self._likeliest(own, candidates)
        # A library's name changes with its version, or with a hash of its content.
        releases = (
            each
            for each in self._with_any_of(own, _LIBRARY)
            if 2 * len(own & self._kernels[each]) > len(self._kernels[each])
        )
        twins = [self._last_with_just[own]] if own in self._last_with_just else []
        return self._likeliest(own, [*releases, *twins])

    def _with_any_of(self, kernels: _Kernels, shared: Hashable) -> set[str]:
        return {key for each in (*kernels, kernels) for key in self._keys.get((shared, each), ())}

    def _likeliest(self, own: _Kernels, keys: Iterable[str]) -> str | None:
        return max(keys, key=lambda each: (len(own & self._kernels[each]), each), default=None)


def _kernels_of(names: Iterable[str]) -> _Kernels:
    return frozenset(likenesses(name)[-1] for name in names)


def _endings(key: str) -> Iterator[tuple[str, ...]]:
    """Yield a path's last parts, the most first, however another system or a hand spelled them."""
    parts = key.strip().lower().replace("\\", "/").split("/")
    return (tuple(parts[start:]) for start in range(len(parts)))
