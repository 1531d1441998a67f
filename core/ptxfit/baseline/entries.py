"""A baseline on this machine: which of its entries belongs to which file."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

from ptxfit.baseline.identity import likenesses
from ptxfit.baseline.storage import read_baseline
from ptxfit.files import folders_up_from
from ptxfit.model.records import FileRecords
from ptxfit.syntax.source_lines import names_a_host

STDIN = "-"
TRITON = "<triton>"
"""For the entries of Triton's cache whose source is not in the project."""
_LIBRARY = re.compile(r"\.(?:so(?:\.\w+)*|dll|pyd)\Z")


class Baseline(NamedTuple):
    path: str
    root: str
    """The folder that its keys start from."""
    files: Mapping[str, FileRecords]
    exists: bool

    def key_of(self, path: str | None) -> str:
        if path is None or path == STDIN:
            return STDIN
        # A link, such as to a build folder, should not bring this machine's layout in.
        key = _relative(os.path.abspath(path), self.root)
        if is_outside(key):
            real = _relative(os.path.realpath(path), os.path.realpath(self.root))
            key = min(key, real, key=len)
        return key

    def path_of(self, key: str) -> str:
        return key if key in (STDIN, TRITON) else os.path.normpath(os.path.join(self.root, key))

    def is_gone(self, key: str) -> bool:
        is_a_path = key not in (STDIN, TRITON) and not names_a_host(key)
        if not is_a_path or os.path.lexists(path := self.path_of(key)):
            return False
        return not any(map(os.path.isfile, folders_up_from(path)))  # That would be its wheel.

    def recorded_as(self, key: str, names: Collection[str]) -> str:
        """Its own key, or that of a file with these kernels that is gone, as after a move."""
        if key in self.files:
            return key
        own = {likenesses(name)[-1] for name in names}
        ranked = []
        for other in filter(self.is_gone, self.files):
            theirs = {likenesses(name)[-1] for name in self.files[other].kernels}
            same_end = _parts_in_common(key, other)
            # A library's name changes with its version, or with a hash of its content.
            is_a_release = _LIBRARY.search(other) and 2 * len(own & theirs) > len(theirs)
            if own & theirs and (same_end or own == theirs or is_a_release):
                ranked.append((same_end, len(own & theirs), other))
        return max(ranked)[-1] if ranked else key


def open_baseline(path: str, folder: str, checked: Iterable[str | None]) -> Baseline:
    """For the `checked` files of a user who is at work in `folder`. Raises BadBaseline."""
    files, root = read_baseline(path), os.path.dirname(os.path.abspath(path))
    # One that is kept outside the checkout has to hold for every checkout.
    if _checkout_of(root) is None and (top := _checkout_of(os.path.abspath(folder))):
        paths = (each for each in checked if each and each != STDIN)
        if any(not is_outside(_relative(each, top)) for each in paths):
            root = top
    return Baseline(path, root, files or {}, files is not None)


def is_outside(key: str) -> bool:
    return key.partition("/")[0] == os.pardir or os.path.isabs(key)


def _parts_in_common(key: str, other: str) -> int:
    """At their ends, however another system or a hand has spelled them."""
    one, two = (each.strip().lower().replace("\\", "/").split("/") for each in (key, other))
    pairs = zip(reversed(one), reversed(two), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _relative(path: str, folder: str) -> str:
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:  # It is on another drive.
        return path.replace(os.sep, "/")


def _checkout_of(folder: str) -> str | None:
    above = folders_up_from(folder)
    return next((each for each in above if os.path.exists(os.path.join(each, ".git"))), None)
