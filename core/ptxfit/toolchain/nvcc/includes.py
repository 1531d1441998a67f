"""The headers that a file may include, by its text alone. Only the preprocessor knows for sure.

Every place that is tried is noted through `files.py`, so a new header there is seen as a change.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ptxfit.files import Stamp, is_file, observed_stamp, observing, read_or_nothing
from ptxfit.toolchain.nvcc.flags import Flags
from ptxfit.toolchain.nvcc.line_numbers import macros_that_count_lines

LARGEST_HEADER = 2**26
_PATH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")

# Also what `__has_include` asks about, and what a macro holds for a later `#include`.
_NAMED = re.compile(
    r'include(?:_next)?\s*+\(?\s*+("[^"\r\n]{1,500}+"|<[^>\r\n]{1,500}+>)'
    r'|define[ \t]++\w++[ \t]++(["<][\w./+-]{1,500}\.[a-z]{1,5}[">])'
)
_ONLY_FOR_ONE_GPU = (
    "__CUDA_ARCH_FEAT_",
    "_SPECIFIC__",
    "_HAS_FEATURE_",
    "setmaxnreg",
    "wgmma",
    "tcgen05",
    "tensormap.replace",
    "cuda_fp4.h",
    "cuda_fp6.h",
)


class Scanned(NamedTuple):
    names: tuple[str, ...]
    """The headers that it names, each with its quotes or angle brackets."""
    may_be_specific: bool
    """Whether it may have code for an `a` target, such as sm_90a."""
    line_macros: frozenset[str]
    """Its macros that compute with `__LINE__`."""
    depends_on_the_gpu: bool
    """Whether it mentions `__CUDA_ARCH__`."""


@lru_cache(maxsize=32)
def scanned(text: str) -> Scanned:
    names = dict.fromkeys(found[1] or found[2] for found in _NAMED.finditer(text))
    may_be_specific = any(each in text for each in _ONLY_FOR_ONE_GPU)
    macros = macros_that_count_lines(text)
    return Scanned(tuple(names), may_be_specific, macros, "__CUDA_ARCH__" in text)


def scanned_file(path: str) -> Scanned:
    return _scanned_as_saved(observed_stamp(path))


@lru_cache(maxsize=2**15)
def _scanned_as_saved(stamp: Stamp) -> Scanned:
    with observing():  # Which would note the file only when it is not in this cache.
        return scanned.__wrapped__(read_or_nothing(stamp.path, LARGEST_HEADER))


def search_path(flags: Flags) -> tuple[str, ...]:
    """Return the folders that are searched, but for the toolkit's and the host compiler's own."""
    listed = os.pathsep.join(os.environ.get(each, "") for each in _PATH_VARIABLES).split(os.pathsep)
    return *flags.include_folders, *flags.system_folders, *filter(os.path.isabs, listed)


def first_files(path: str, flags: Flags) -> list[tuple[str, str]]:
    """Return the source, and the headers that its flags name, each as a folder and a name."""
    forced = [(folder, f'"{name}"') for folder, name in flags.forced_includes]
    values = (each.partition("=")[2] for each in flags.macros if "." in each)
    defined = (scanned(f"define X {each}") for each in values)
    folder = os.path.dirname(path)
    return [(folder, f'"{path}"'), *forced, *((folder, n) for own in defined for n in own.names)]


class Includes:
    def __init__(self, folders: Sequence[str], unsaved: Mapping[str, Scanned]) -> None:
        """`unsaved` is by real path, and stands in for those files."""
        self.files: dict[str, Scanned] = {}
        """All that were reached, by real path."""
        self.spellings: dict[str, str] = {}
        """The path by which each was first reached."""
        self.includers: dict[str, set[str]] = {}
        self._folders, self._unsaved = folders, unsaved
        self._found: dict[str, str | None] = {}

    def find(self, folder: str, written: str) -> str | None:
        """Return the header that `"name"` or `<name>` stands for, in a file of this folder."""
        return next(self._places(folder, written), None)

    def follow(self, roots: Iterable[tuple[str, str]]) -> "Includes":
        """Reach the files that these folders and names stand for, and all that they include."""
        pending = [(path, "") for each in roots if (path := self.find(*each))]
        while pending:
            path, includer = pending.pop()
            real = self._found[path] or path
            self.includers.setdefault(real, set()).update(filter(None, [includer]))
            if real not in self.files:
                self.files[real] = own = self._unsaved.get(real) or scanned_file(path)
                self.spellings[real], folder = path, os.path.dirname(path)
                for name in own.names:
                    # A header that names itself means the next one, as `#include_next` does.
                    others = (e for e in self._places(folder, name) if self._found[e] != real)
                    pending += ((each, real) for each in [next(others, None)] if each)
        return self

    def _places(self, folder: str, written: str) -> Iterator[str]:
        for each in (folder, *self._folders) if written[0] == '"' else self._folders:
            if (path := os.path.join(each, written[1:-1])) not in self._found:
                is_there = is_file(path) or path in self._unsaved
                self._found[path] = os.path.realpath(path) if is_there else None
            if self._found[path] is not None:
                yield path
