"""A baseline on this machine: which of its entries belongs to which file."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from ptxfit.baseline.moves import GoneFiles
from ptxfit.baseline.storage import read_baseline
from ptxfit.files import folders_up_from
from ptxfit.model.records import FileRecords
from ptxfit.syntax.source_lines import names_a_host

STDIN = "-"
TRITON = "<triton>"
"""For the entries of Triton's cache whose source is not in the project."""


class Baseline:
    def __init__(self, path: str, root: str) -> None:
        """Read the baseline whose keys start from the folder `root`. Raises BadBaseline."""
        self.path, self.root = path, root
        files = read_baseline(path)
        self.exists = files is not None
        self.files: Mapping[str, FileRecords] = files or {}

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
        """Return a file's own key, or that of a gone file with these kernels, as after a move."""
        return key if key in self.files else self._gone.former_key(key, names) or key

    @cached_property
    def _gone(self) -> GoneFiles:
        return GoneFiles({key: each for key, each in self.files.items() if self.is_gone(key)})


def root_of(path: str, folder: str, checked: Iterable[str | None]) -> str:
    """Return where a baseline's keys start, for the `checked` files of a user in `folder`."""
    root = os.path.dirname(os.path.abspath(path))
    # One that is kept outside the checkout has to hold for every checkout.
    if _checkout_of(root) is None and (top := _checkout_of(os.path.abspath(folder))):
        paths = (each for each in checked if each and each != STDIN)
        if any(not is_outside(_relative(each, top)) for each in paths):
            return top
    return root


def is_outside(key: str) -> bool:
    return key.partition("/")[0] == os.pardir or os.path.isabs(key)


def _relative(path: str, folder: str) -> str:
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:  # It is on another drive.
        return path.replace(os.sep, "/")


def _checkout_of(folder: str) -> str | None:
    above = folders_up_from(folder)
    return next((each for each in above if os.path.exists(os.path.join(each, ".git"))), None)
