"""Triton's cache on disk: which kernels it has, and which function each entry is from."""

import os
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ptxfit.files import Stamp, observe, stamp_of
from ptxfit.grouping import grouped
from ptxfit.inputs.triton.copies import originals_of
from ptxfit.inputs.triton.entry_files import (
    generated_source,
    is_on_this_machine,
    kernel_of,
    origin_of,
)
from ptxfit.inputs.triton.functions import JitFunction
from ptxfit.model.ptx import SourceLine

# A cache has many folders that never get a kernel, such as those of launchers.
_MOST_FOLDERS_WATCHED = 64


class Index:
    """Lists folders, and opens an entry only when a source file has a kernel of its name."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.by_name: dict[str, list[str]] = {}
        """The entries, by the kernel's name."""
        self._lock = threading.RLock()
        self._stamp: Stamp | None = None
        self._entries: dict[str, list[str]] = {}
        """The entries, by their folder."""
        self._unfinished: dict[str, Stamp] = {}
        self._origins: dict[str, tuple[SourceLine | None, str]] = {}
        """Each with the text of its file, if Inductor wrote that."""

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

    def of_file(
        self, path: str, functions: Sequence[JitFunction], saved: str = ""
    ) -> dict[JitFunction, list[str]]:
        """Return each function's entries. Inductor's are found by the file's `saved` text."""
        found: dict[JitFunction, list[str]] = {each: [] for each in functions}
        with self._lock:
            for name, entries in self.by_name.items():
                # With `repr=`, a kernel's name is commonly its function's and more.
                named = [each for each in functions if name.startswith(each.name)]
                for entry in entries if named else ():
                    if own := self._function_of(entry, path, named, saved):
                        found[own].append(entry)
        return found

    def _function_of(
        self, entry: str, path: str, named: list[JitFunction], saved: str
    ) -> JitFunction | None:
        if entry not in self._origins:
            self._origins[entry] = (origin := origin_of(entry)), generated_source(entry, origin)
        origin, generated = self._origins[entry]
        if origin is None:
            return None
        originals = originals_of(generated, origin.line, saved)
        copied = (each for each in named if each.name in originals)
        return _owner(entry, origin, path, named) or next(copied, None)

    def _list(self, folder: str) -> None:
        """Triton makes the folder first, and writes the metadata last."""
        stamp, names = stamp_of(folder), set(_names_in(folder))
        stems = (each.removesuffix(".json") for each in names if each.endswith(".json"))
        files = (f"{each}.ptx" if f"{each}.ptx" in names else f"{each}.cubin" for each in stems)
        if paths := [os.path.join(folder, each) for each in files if each in names]:
            self._entries[folder] = paths
            self._unfinished.pop(folder, None)
        else:
            self._unfinished[folder] = stamp


@lru_cache(maxsize=32)
def index_of(folder: str) -> Index:
    """Return the one index of a cache, which all files share."""
    return Index(folder)


def newest_of_each(entries: Iterable[str]) -> list[str]:
    """Return the entries, the newest first. One that several caches have counts once."""
    newest: dict[tuple[str, str], str] = {}
    for entry in sorted(entries, key=lambda each: -stamp_of(each).modified):
        newest.setdefault((os.path.basename(os.path.dirname(entry)), kernel_of(entry)), entry)
    return list(newest.values())


def _names_in(folder: str) -> Iterable[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return ()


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
