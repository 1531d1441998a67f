"""From the paths and flags of one run to its inputs."""

import os
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from ptxfit.exceptions import cause_of
from ptxfit.files import shown_path
from ptxfit.findings import Unavailable
from ptxfit.inputs import BINARY, CUDA, PTX, InputKind, kind_of, why_no_binary
from ptxfit.inputs.base import Input, InputFile
from ptxfit.inputs.paths import UnreadablePath, read_source

_GONE = "the build names this file, but there is none. Configure and build it again"


class BuiltFiles(NamedTuple):
    files: dict[str, str | UnreadablePath]
    """The CUDA files that a build compiles, by real path."""
    cautions: list[str]
    """One for each other entry that cannot be read."""


def files_of_the_build(database: str) -> BuiltFiles:
    """Raises ValueError."""
    from ptxfit.inputs.cuda.builds.reading import build_in  # Most runs have only PTX.

    build, files = build_in(database), dict[str, str | UnreadablePath]()
    for real, (command, *_) in build.commands.items():
        path = shown_path(command.file)
        files[real] = path if os.path.isfile(path) else UnreadablePath(path, _GONE)
    for file, fault in build.faults:
        if file is not None:
            files.setdefault(file, UnreadablePath(shown_path(file), fault))
    return BuiltFiles(files, [fault for file, fault in build.faults if file is None])


def inputs_of(
    paths: Iterable[str | UnreadablePath], common: InputFile, takes_jit: bool = True
) -> Iterator[Input | UnreadablePath]:
    """Read each file, and yield its inputs. Those of JIT kernels come last.

    `common` has all that the files share. Its `jit_cache` with no JIT file stands for every kernel
    in that cache.
    """
    built = {} if common.database is None else files_of_the_build(common.database).files
    of_jit_kernels: list[Input | UnreadablePath] = []
    for path in paths:
        if isinstance(path, UnreadablePath):
            yield path
            continue
        try:
            is_jit, own = _inputs_in(path, common, built, takes_jit)
            if is_jit:
                of_jit_kernels += own
            else:
                yield from own
        except Exception as error:  # It costs this file alone.
            yield UnreadablePath(path, cause_of(error), may_have_kernels=True)
    yield from of_jit_kernels
    if common.jit_cache is not None and not of_jit_kernels:
        from ptxfit.inputs.triton import whole_cache

        yield from whole_cache(common)


def _inputs_in(
    path: str, common: InputFile, built: Container[str], takes_jit: bool
) -> tuple[bool, Iterable[Input | UnreadablePath]]:
    """Return whether the file is of JIT kernels, and its inputs."""
    if isinstance(text := read_source(path), UnreadablePath):
        return False, [text]
    if not isinstance(text, str):
        return False, inputs_in_a_binary(common._replace(path=path, binary=text))
    if fault := why_no_binary(path, text):
        return False, [UnreadablePath(path, fault, may_have_kernels=True)]
    kind = kind_of(path, text)
    kind = CUDA if kind is PTX and built and os.path.realpath(path) in built else kind
    return kind.is_jit, _opened(kind, common._replace(path=path, text=text), takes_jit)


def inputs_in_a_binary(file: InputFile) -> Iterator[Input | UnreadablePath]:
    """Yield the binary itself, or a wheel's members."""
    from ptxfit.inputs.binary.wheel import files_in  # Most runs have only text.

    for each in files_in(file):
        if isinstance(each, Unavailable):
            yield UnreadablePath(file.path or "", each.reason, may_have_kernels=True)
        else:
            yield (PTX if each.binary is None else BINARY).load()(each)


def _opened(kind: InputKind, file: InputFile, takes_jit: bool) -> Iterable[Input | UnreadablePath]:
    if isinstance(inputs := kind.load().for_each_build(file), Unavailable):
        return [UnreadablePath(file.path or "", inputs.reason)]
    if not (inputs := [each for each in inputs if takes_jit or not each.is_jit]):
        advice = (
            "Give this command the PTX or the cubin of a variant, which `ptxfit report` on it lists"
        )
        return [UnreadablePath(file.path or "", f"this is {kind.name}. {advice}.", True)]
    return inputs
