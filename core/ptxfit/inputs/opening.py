"""From the paths and flags of one run to its inputs."""

import os
from collections.abc import Iterable, Iterator

from ptxfit.files import shown_path
from ptxfit.findings import Unavailable
from ptxfit.inputs import CUDA, PTX, InputKind, kind_of
from ptxfit.inputs.base import Input, InputFile
from ptxfit.inputs.paths import UnreadablePath, read_source

_GONE = "the build names this file, but there is none. Configure and build it again"


def files_of_the_build(database: str) -> dict[str, str | UnreadablePath]:
    """Return the CUDA files that a build compiles, by real path. Raises ValueError."""
    from ptxfit.inputs.cuda.database import commands_in  # Most runs have only PTX.

    paths = {real: shown_path(own[0].file) for real, own in commands_in(database).items()}
    return {r: p if os.path.isfile(p) else UnreadablePath(p, _GONE) for r, p in paths.items()}


def inputs_of(
    paths: Iterable[str | UnreadablePath], common: InputFile, takes_jit: bool = True
) -> Iterator[Input | UnreadablePath]:
    """Read each file, and yield its inputs. Those of JIT kernels come last.

    `common` has all that the files share. Its `jit_cache` with no JIT file stands for every kernel
    in that cache.
    """
    built = {} if common.database is None else files_of_the_build(common.database)
    of_jit_kernels: list[Input | UnreadablePath] = []
    for path in paths:
        if isinstance(path, UnreadablePath):
            yield path
        elif isinstance(text := read_source(path), UnreadablePath):
            yield text
        else:
            kind = kind_of(path, text)
            kind = CUDA if kind is PTX and built and os.path.realpath(path) in built else kind
            own = _opened(kind, common._replace(path=path, text=text), takes_jit)
            if kind.is_jit:
                of_jit_kernels += own
            else:
                yield from own
    yield from of_jit_kernels
    if common.jit_cache is not None and not of_jit_kernels:
        from ptxfit.inputs.triton import whole_cache

        yield from whole_cache(common)


def _opened(kind: InputKind, file: InputFile, takes_jit: bool) -> Iterable[Input | UnreadablePath]:
    if kind.is_jit and not takes_jit:
        advice = "Give this command the PTX of a variant, which `ptxfit report` on it lists"
        return [UnreadablePath(file.path or "", f"this is {kind.name}. {advice}.", True)]
    if isinstance(inputs := kind.load().for_each_build(file), Unavailable):
        return [UnreadablePath(file.path or "", inputs.reason)]
    return inputs
