"""From the paths on a command line to texts."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptxfit.syntax.decoding import decode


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
            yield _read(path)


def _read_folder(folder: str) -> Iterator[Source | Unreadable]:
    errors: list[OSError] = []
    paths: list[str] = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += (os.path.join(parent, name) for name in names if name.lower().endswith(".ptx"))
    yield from (Unreadable(error.filename, _reason(error)) for error in errors)
    if not paths and not errors:
        yield Unreadable(folder, "there is no .ptx file in this folder")
    yield from map(_read, sorted(paths))


def _read(path: str) -> Source | Unreadable:
    if path.lower().endswith((".cu", ".cuh")):
        return Unreadable(path, "this is CUDA source; compile it with `nvcc -ptx` first")
    try:
        if path == "-":
            return Source(path, decode(sys.stdin.buffer.read()))
        with open(path, "rb") as file:
            return Source(path, decode(file.read()))
    except OSError as error:
        return Unreadable(path, _reason(error))


def _reason(error: OSError) -> str:
    return error.strerror or str(error)
