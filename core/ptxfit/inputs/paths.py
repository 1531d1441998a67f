"""From the paths that a user names to files, and to their texts."""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from ptxfit.files import decode, is_a_dropping
from ptxfit.syntax.formats import is_binary
from ptxfit.syntax.limits import LARGEST_FILE, TOO_LARGE
from ptxfit.toolchain.binaries.formats import HEAD_BYTES, format_of
from ptxfit.toolchain.nvcc import DATABASE

if TYPE_CHECKING:
    from ptxfit.toolchain.binaries.contents import Stretch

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


def read_source(path: str) -> "str | Stretch | UnreadablePath":
    """Return the text of a file, or of stdin for `-`; or of a binary, its content."""
    if path == "-" and sys.stdin is None:
        return UnreadablePath(path, "stdin is closed")
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            is_a_file = path != "-" and os.path.isfile(path)
            if format_of(head := file.read(_CHUNK)) is None:
                return _text_in(file, head, os.path.getsize(path) if is_a_file else 0)
            from ptxfit.toolchain.binaries.contents import Stretch  # Most runs have only text.

            return Stretch.of(open(path, "rb")) if is_a_file else Stretch.of_a_pipe(head, file)
    except OSError as error:
        return UnreadablePath(path, _reason(error))


def is_a_binary(path: str) -> bool:
    """Return whether a regular file is of a format that may hold GPU code."""
    try:
        with open(path, "rb") if os.path.isfile(path) else BytesIO() as file:
            return format_of(file.read(HEAD_BYTES)) is not None
    except OSError:
        return False


def _text_in(file: BinaryIO, start: bytes, size: int) -> str:
    """Read a file, but of binary data only enough to show that it is. A pipe has no `size`."""
    chunks = [start]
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

    It stands for its PTX, or else its CUDA, or else its binaries: with more than one of these, each
    kernel would likely come twice.
    """
    errors: list[OSError] = []
    found: dict[str, list[str]] = {".ptx": [], ".cu": [], "": []}
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if not name.startswith(".") and name != _CMAKE_PROBE]
        names[:] = [name for name in names if not is_a_dropping(name)]
        for ending, paths in found.items():
            paths += (os.path.join(parent, name) for name in names if name.lower().endswith(ending))
    paths = found[".ptx"] or found[".cu"] or _binaries_among(found[""])
    faults = [UnreadablePath(error.filename, _reason(error)) for error in errors]
    if not paths and not errors:
        is_a_build = os.path.isfile(os.path.join(folder, DATABASE))
        advice = ". To check the build in it, give it to --compile-commands" if is_a_build else ""
        if not advice and any(each.endswith(".py") for each in found[""]):
            advice = ". Python files are read only where you name them"
        reason = (
            f"there is no .ptx file in this folder, no .cu, and no binary with GPU code{advice}"
        )
        faults = [UnreadablePath(folder, reason)]
    return [*faults, *sorted(paths)], sorted(found[".cu"])


def _binaries_among(paths: list[str]) -> list[str]:
    """Return those with GPU code. A library comes once, however many links name it."""
    from ptxfit.inputs.binary.wheel import may_have_gpu_code

    binaries: dict[str, str] = {}
    for path in sorted(filter(is_a_binary, paths), key=lambda each: (os.path.islink(each), each)):
        content = read_source(path)
        if not isinstance(content, str | UnreadablePath) and may_have_gpu_code(content):
            binaries.setdefault(os.path.realpath(path), path)
    return list(binaries.values())


def _identity(file: str | UnreadablePath) -> object:
    try:
        return os.path.abspath(file) if isinstance(file, str) and file != "-" else file
    except OSError:  # The current folder is gone.
        return file


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _reason(error: OSError) -> str:
    return error.strerror or str(error)
