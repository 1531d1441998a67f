"""From the paths on a command line to texts."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptxfit.cli.terminal import complain
from ptxfit.syntax.decoding import decode

# CMake leaves source and PTX of its own there.
_CMAKE_PROBE = "CompilerIdCUDA"


class Source(NamedTuple):
    path: str
    text: str


class Unreadable(NamedTuple):
    path: str
    reason: str


def read_sources(paths: Iterable[str]) -> Iterator[Source | Unreadable]:
    for path in dict.fromkeys(paths):
        if path != "-" and os.path.isdir(path):
            yield from _read_folder(path)
        else:
            yield read_source(path)


def read_source(path: str) -> Source | Unreadable:
    try:
        if path == "-":
            return Source(path, decode(sys.stdin.buffer.read()))
        with open(path, "rb") as file:
            return Source(path, decode(file.read()))
    except OSError as error:
        return Unreadable(path, _reason(error))


def _read_folder(folder: str) -> Iterator[Source | Unreadable]:
    """Its PTX, or failing that its CUDA: with both, each kernel would likely come twice."""
    errors: list[OSError] = []
    found: dict[str, list[str]] = {".ptx": [], ".cu": []}
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if not name.startswith(".") and name != _CMAKE_PROBE]
        for ending, paths in found.items():
            paths += (os.path.join(parent, name) for name in names if name.lower().endswith(ending))
    paths = found[".ptx"] or found[".cu"]
    yield from (Unreadable(error.filename, _reason(error)) for error in errors)
    if not paths and not errors:
        yield Unreadable(folder, "there is no .ptx file in this folder, and no .cu")
    compiled = {_stem(each) for each in paths}
    if skipped := sorted(each for each in found[".cu"] if _stem(each) not in compiled):
        more = f" and {len(skipped) - 1} more" * (len(skipped) > 1)
        complain(f"{folder}: only its PTX is read. To compile {skipped[0]}{more}, name them.")
    yield from map(read_source, sorted(paths))


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _reason(error: OSError) -> str:
    return error.strerror or str(error)
