"""Matches a build's compilers with those that ptxfit has found. The build's own are never run."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.files import matching, read_or_nothing
from ptxfit.inputs.cuda.builds.command import Command, Version
from ptxfit.inputs.cuda.builds.invocation import Invocation
from ptxfit.syntax.source_lines import names_a_host
from ptxfit.toolchain.nvcc.compilers import Toolkit
from ptxfit.toolchain.search import NVCC_VARIABLE
from ptxfit.wording import quoted

_LARGEST_FILE = 2**22
_LONGEST_PATH = 200
_IN_A_PATH = re.compile(r"(?:cuda|nvcc)[-_/\\]?v?([0-9]{1,2})\.([0-9]{1,2})", re.IGNORECASE)
_IN_CMAKES_RECORD = re.compile(r'CMAKE_CUDA_COMPILER_VERSION "([0-9]{1,2})\.([0-9]{1,2})')
_IN_A_HEADER = re.compile(r"define CUDART_VERSION +([0-9]{1,2})([0-9]{2})0\b")


class Match(NamedTuple):
    toolkit: Toolkit
    doubt: str | None = None
    """Why the build's figures may differ, if its compiler is known to."""
    remark: str | None = None


def toolkit_for(command: Command, invocation: Invocation, toolkits: Sequence[Toolkit]) -> Match:
    named, usual = invocation.compiler, toolkits[0]
    if invocation.kind != "nvcc" and not invocation.is_stripped:
        name = quoted(named, _LONGEST_PATH)
        return Match(usual, f"The build compiles with {name}, and these figures are nvcc's.")
    if not re.search(r"[/\\]", named) or names_a_host(named) or "\0" in named:
        return Match(usual)
    path = os.path.realpath(command.spelling.path_of(invocation.folder, named))
    if own := next((e for e in toolkits if e.nvcc and e.nvcc.stamp[0] == path), None):
        return Match(own)
    if (version := next(_versions(command, named, path), None)) is None:
        name = quoted(named, _LONGEST_PATH)
        return Match(usual, remark=f"The build names {name}, whose version may differ.")
    if own := next((each for each in toolkits if each.version == version), None):
        return Match(own)
    theirs, ours = (".".join(map(str, each)) for each in (version, usual.version))
    return Match(
        usual,
        f"The build uses nvcc {theirs} and ptxfit nvcc {ours}, so the versions differ. "
        f"Put the build's toolkit on PATH, or name its nvcc with {NVCC_VARIABLE}.",
    )


def _versions(command: Command, named: str, path: str) -> Iterator[Version]:
    header = os.path.join(os.path.dirname(os.path.dirname(path)), "include", "cuda_runtime_api.h")
    records = matching(os.path.dirname(command.build_file), "CMakeFiles/*/CMakeCUDACompiler.cmake")
    for found in (
        *(_IN_CMAKES_RECORD.search(read_or_nothing(each, _LARGEST_FILE)) for each in records),
        _IN_A_HEADER.search(read_or_nothing(header, _LARGEST_FILE)),
        _IN_A_PATH.search(named),
        _IN_A_PATH.search(path),
    ):
        if found:
            yield int(found[1]), int(found[2])
