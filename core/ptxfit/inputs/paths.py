"""From the paths that a user names to files, and to their texts."""

import os
import sys
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

from ptxfit.files import decode
from ptxfit.syntax.formats import is_binary
from ptxfit.syntax.limits import LARGEST_FILE, TOO_LARGE
from ptxfit.toolchain.nvcc import DATABASE

_CHUNK = 2**16
# CMake leaves source and PTX of its own there.
_CMAKE_PROBE = "CompilerIdCUDA"


class UnreadablePath(NamedTuple):
    path: str
    reason: str
    may_have_kernels: bool = False


class FoundFiles(NamedTuple):
    files: list[str | UnreadablePath]
    """Each file once, however often it is named."""
    passed_over: list[str]
    """CUDA files in folders that have PTX."""
    cautions: list[str]


def files_among(paths: Iterable[str]) -> FoundFiles:
    files: dict[object, str | UnreadablePath] = {}
    unread: dict[str, tuple[list[str], set[str]]] = {}
    for path in dict.fromkeys(paths):
        own: list[str | UnreadablePath] = [path]
        if path != "-" and os.path.isdir(path):
            own, cuda = _files_in(path)
            unread[path] = cuda, {_stem(each) for each in own if isinstance(each, str)}
        for each in own:
            files.setdefault(_identity(each), each)
    found = FoundFiles(list(files.values()), [], [])
    for folder, (cuda, compiled) in unread.items():
        found.passed_over.extend(left := [each for each in cuda if _identity(each) not in files])
        if skipped := [each for each in left if _stem(each) not in compiled]:
            more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
            found.cautions.append(
                f"{folder}: only its PTX is read. To compile {skipped[0]}{more}, name them."
            )
    return found


def read_source(path: str) -> str | UnreadablePath:
    """Return the text of a file, or of stdin for `-`."""
    if path == "-" and sys.stdin is None:
        return UnreadablePath(path, "stdin is closed")
    try:
        if path == "-":
            return _text_in(sys.stdin.buffer)
        with open(path, "rb") as file:
            return _text_in(file, os.fstat(file.fileno()).st_size)
    except OSError as error:
        return UnreadablePath(path, _reason(error))


def _text_in(file: BinaryIO, size: int = 0) -> str:
    """Read a file, but of binary data only enough to show that it is. A pipe has no `size`."""
    chunks = [file.read(_CHUNK)]
    if is_binary(head := decode(chunks[0])):
        return head
    is_too_large = size > LARGEST_FILE
    while not is_too_large and (chunk := file.read(_CHUNK)):
        chunks.append(chunk)
        is_too_large = len(chunks) * _CHUNK > LARGEST_FILE
    if is_too_large:
        raise OSError(0, f"this file {TOO_LARGE}")
    return decode(b"".join(chunks))


def _files_in(folder: str) -> tuple[list[str | UnreadablePath], list[str]]:
    """Return the files that a folder stands for, and then all of its CUDA files.

    It stands for its PTX, or failing that its CUDA: with both, each kernel would likely come twice.
    """
    errors: list[OSError] = []
    found: dict[str, list[str]] = {".ptx": [], ".cu": []}
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if not name.startswith(".") and name != _CMAKE_PROBE]
        for ending, paths in found.items():
            paths += (os.path.join(parent, name) for name in names if name.lower().endswith(ending))
    paths = found[".ptx"] or found[".cu"]
    faults = [UnreadablePath(error.filename, _reason(error)) for error in errors]
    if not paths and not errors:
        is_a_build = os.path.isfile(os.path.join(folder, DATABASE))
        advice = ". To check the build in it, give it to --compile-commands" if is_a_build else ""
        reason = f"there is no .ptx file in this folder, and no .cu{advice}"
        faults = [UnreadablePath(folder, reason)]
    return [*faults, *sorted(paths)], sorted(found[".cu"])


def _identity(file: str | UnreadablePath) -> object:
    try:
        return os.path.abspath(file) if isinstance(file, str) and file != "-" else file
    except OSError:  # The current folder is gone.
        return file


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _reason(error: OSError) -> str:
    return error.strerror or str(error)
