"""Triton's cache on disk: which kernels it has, and which source each entry is from."""

import os
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ptxfit.files import Stamp, observe, stamp_of
from ptxfit.grouping import grouped
from ptxfit.inputs.triton.functions import JitFunction
from ptxfit.model.ptx import SourceLine
from ptxfit.syntax.source_lines import FILE, LOC, file_name, names_a_host

WHY_NO_ENTRY = (
    "Triton makes an entry when a kernel is first launched. It makes none for a helper, nor for an "
    "exact copy of another file's kernel, unless that has a TRITON_CACHE_DIR of its own."
)

_LARGEST_PTX = 2**28
_LONGEST_DIRECTIVE = 5000
# A cache has many folders that never get PTX, such as those of launchers.
_MOST_FOLDERS_WATCHED = 64


def default_cache() -> str:
    home = os.environ.get("TRITON_HOME") or "~"
    chosen = os.environ.get("TRITON_CACHE_DIR") or os.path.join(home, ".triton", "cache")
    return os.path.abspath(os.path.expanduser(chosen))


def read_entry(path: str) -> bytes | None:
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_PTX:
            with open(path, "rb") as file:
                return file.read()
    except OSError:
        pass
    return None


def origin_in(ptx: bytes) -> SourceLine | None:
    """Return where the kernel's `def` was, or None if Triton was told to write no lines."""
    body = ptx.find(b".loc", max(ptx.find(b".entry"), 0))
    loc = LOC.search(ptx[body : body + _LONGEST_DIRECTIVE].decode(errors="replace"))
    at = ptx.find(b".file")
    while loc and at >= 0:
        found = FILE.match(ptx[at : at + _LONGEST_DIRECTIVE].decode(errors="replace"))
        if found and found[1] == loc[1]:
            return SourceLine(file_name(found), int(loc[2]))
        at = ptx.find(b".file", at + 1)
    return None


def is_on_this_machine(file: str) -> bool:
    return os.path.isabs(file) and not names_a_host(file) and os.path.exists(file)


class Index:
    """Lists folders, and opens a PTX only when a source file has a kernel of its name."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.by_name: dict[str, list[str]] = {}
        """The paths of PTX, by the kernel's name."""
        self._lock = threading.RLock()
        self._stamp: Stamp | None = None
        self._entries: dict[str, list[str]] = {}
        """The paths of PTX, by their folder."""
        self._unfinished: dict[str, Stamp] = {}
        self._origins: dict[str, SourceLine | None] = {}

    def refresh(self) -> None:
        with self._lock:
            self._refresh()
            newest = sorted(self._unfinished.values(), key=lambda each: -each.modified)
            observe(filter(None, [self._stamp, *newest[:_MOST_FOLDERS_WATCHED]]))

    def _refresh(self) -> None:
        before = dict(self._entries)
        folders = [each for each, stamp in self._unfinished.items() if stamp_of(each) != stamp]
        if (stamp := stamp_of(self.folder)) != self._stamp:
            self._stamp = stamp
            present = {os.path.join(self.folder, each) for each in _names_in(self.folder)}
            self._entries = {key: each for key, each in before.items() if key in present}
            self._unfinished = {k: each for k, each in self._unfinished.items() if k in present}
            folders += present - self._entries.keys() - self._unfinished.keys()
        for folder in folders:
            self._list(folder)
        if self._entries == before:
            return
        paths = sorted(path for each in self._entries.values() for path in each)
        self.by_name = grouped((kernel_of(each), each) for each in paths)
        self._origins = {
            k: v for k, v in self._origins.items() if os.path.dirname(k) in self._entries
        }

    def of_file(self, path: str, functions: Sequence[JitFunction]) -> dict[JitFunction, list[str]]:
        """Return the paths of the PTX of each function's variants, the newest first."""
        found: dict[JitFunction, list[str]] = {each: [] for each in functions}
        with self._lock:
            for name, entries in self.by_name.items():
                # With `repr=`, a kernel's name is commonly its function's and more.
                named = [each for each in functions if name.startswith(each.name)]
                for entry in entries if named else ():
                    if entry not in self._origins:
                        self._origins[entry] = origin_in(read_entry(entry) or b"")
                    origin = self._origins[entry]
                    if origin and (own := _owner(entry, origin, path, named)):
                        found[own].append(entry)
        for paths in found.values():
            paths.sort(key=lambda each: -stamp_of(each).modified)
        return found

    def _list(self, folder: str) -> None:
        """Triton makes the folder first, and writes the metadata last."""
        stamp, names = stamp_of(folder), set(_names_in(folder))
        stems = (each.removesuffix(".ptx") for each in names if each.endswith(".ptx"))
        if paths := [os.path.join(folder, f"{s}.ptx") for s in stems if f"{s}.json" in names]:
            self._entries[folder] = paths
            self._unfinished.pop(folder, None)
        else:
            self._unfinished[folder] = stamp


@lru_cache(maxsize=4)
def index_of(folder: str) -> Index:
    """Return the one index of a cache, which all files share."""
    return Index(folder)


def _names_in(folder: str) -> Iterable[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return ()


def kernel_of(entry: str) -> str:
    return os.path.basename(entry).removesuffix(".ptx")


def _owner(
    entry: str, origin: SourceLine, path: str, named: list[JitFunction]
) -> JitFunction | None:
    """Triton's key leaves the path out, so after a move the entries go on naming the old one."""
    on_the_line = next((each for each in named if each.name_span.line == origin.line), None)
    if os.path.basename(origin.file) != os.path.basename(path):
        return None
    if not os.path.isabs(origin.file):
        is_the_file = path.endswith(os.path.join(os.sep, os.path.normpath(origin.file)))
    elif is_on_this_machine(origin.file):
        if os.path.realpath(origin.file) != os.path.realpath(path):
            return None
        is_the_file = True
    else:
        is_the_file = origin.file == path
    if not is_the_file:
        return on_the_line
    exact = [each for each in named if each.name == kernel_of(entry)]
    return min(exact, key=lambda each: abs(each.name_span.line - origin.line), default=on_the_line)
