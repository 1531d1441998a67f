"""Reads files as text, and notes what was read, so that a change on disk can be followed."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ptxfit.wording import printable

_LARGEST_SMALL_FILE = 2**21
# Code is ASCII, so reading a comment's script as Latin-1 changes no figure.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "latin_1"]


class Stamp(NamedTuple):
    """A file's size and times, which are all zero if there is no such file."""

    path: str
    size: int = 0
    modified: int = 0
    changed: int = 0
    """When its content or status last changed. Unlike `modified`, no program can set it back."""

    def is_current(self) -> bool:
        return stamp_of(self.path) == self


class Matches(NamedTuple):
    folder: str
    pattern: str
    paths: tuple[str, ...]

    @property
    def path(self) -> str:
        return os.path.join(self.folder, os.path.dirname(self.pattern.rstrip("/")))

    def is_current(self) -> bool:
        return _matches_of(self.folder, self.pattern) == self


Observation = Stamp | Matches

_observed = ContextVar[set[Observation] | None]("observed", default=None)


@contextmanager
def observing() -> Iterator[set[Observation]]:
    """Gather what this thread looks at through the functions of this module."""
    token = _observed.set(observations := set[Observation]())
    try:
        yield observations
    finally:
        _observed.reset(token)


def observe(observations: Iterable[Observation]) -> None:
    """Note that the work in hand depends on these."""
    if (gathered := _observed.get()) is not None:
        gathered.update(observations)


def is_observing() -> bool:
    """Return whether anything will follow the changes of what this thread reads."""
    return _observed.get() is not None


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return Stamp(path)
    return Stamp(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def observed_stamp(path: str) -> Stamp:
    observe([stamp := stamp_of(path)])
    return stamp


def is_file(path: str) -> bool:
    if is_observing():
        observed_stamp(path)
    return os.path.isfile(path)


def matching(folder: str, pattern: str) -> tuple[str, ...]:
    """Return the paths that match a glob pattern in the folder, sorted."""
    observe([matches := _matches_of(folder, pattern)])
    return matches.paths


def _matches_of(folder: str, pattern: str) -> Matches:
    paths = sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))
    return Matches(folder, pattern, tuple(paths))


def folders_up_from(folder: str, last: str | None = None) -> Iterator[str]:
    """Yield an absolute folder and those above it, up to `last` or the top."""
    yield folder
    while folder not in (last, parent := os.path.dirname(folder)):
        yield (folder := parent)


def is_a_dropping(name: str) -> bool:
    """Return whether a file is an editor's lock or copy, or what macOS keeps beside a file."""
    return name.startswith((".#", "._", ".~"))


def current_folder() -> str | None:
    """Return the current folder, or None if it has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return None


def shown_path(path: str) -> str:
    """Return the path from the current folder, if it is under that, and else as it is."""
    folder = current_folder()
    return path if folder is None else path_under(folder, path) or path


def path_under(folder: str, path: str) -> str | None:
    """Return the rest of a path that starts with the folder, on Windows in either case."""
    start = os.path.join(folder, "")
    is_under = os.path.normcase(path[: len(start)]) == os.path.normcase(start)
    return path[len(start) :] if is_under else None


def printable_path(path: str) -> str:
    """Return the path as a sentence names it."""
    return printable(shown_path(path))


def is_saved_as(text: str, saved: str) -> bool:
    """Return whether an editor's text is the saved one. Editors change and add line ends."""
    return saved == text or saved.rstrip().splitlines() == text.rstrip().splitlines()


def read_text(path: str, most_bytes: int = _LARGEST_SMALL_FILE) -> str | None:
    """Return the file's text, or None if it is no regular file. Raises OSError."""
    # Opening a pipe or a device of that name could wait for ever.
    if not is_file(path):
        return None
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > most_bytes:
            raise OSError(0, f"The file is over {most_bytes // 2**20} MiB")
        return decode(file.read())


def read_or_nothing(path: str, most_bytes: int) -> str:
    """Return the file's text, or an empty one if it cannot be read."""
    try:
        return read_text(path, most_bytes) or ""
    except OSError:
        return ""


def text_of(source: str | bytes) -> str:
    """Return what a caller of the library passed as text. Raises ValueError."""
    if isinstance(source, bytes):
        return decode(source)
    if not isinstance(source, str):
        raise ValueError(f"text must be PTX as str or bytes, not {type(source).__name__}")
    return source.removeprefix("\ufeff")


def decode(data: bytes) -> str:
    """Return a file's text, less the NUL or Ctrl-Z that some programs leave at its end."""
    if data.isascii() and b"\0" not in data:  # Nearly every file, which need not wait for this:
        return data.decode().rstrip("\x1a")
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf")).best()
    return str(best).rstrip("\0\x1a")
