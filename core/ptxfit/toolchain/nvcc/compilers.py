"""Which nvcc and which host compiler run. A build can only pick among those that ptxfit found."""

import os
import re
import threading
from contextlib import suppress
from typing import NamedTuple

from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.nvcc import msvc
from ptxfit.toolchain.search import FoundTools, Program, find_on_path
from ptxfit.toolchain.tools import Tools
from ptxfit.toolchain.versions import numbers_in, version_in

HOST_VARIABLE = "NVCC_CCBIN"
FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")

_NEWEST_KNOWN = (13, 0)
_HOST_COMPILER = re.compile(r"(?:\w++-){0,4}(?:g\+\+|gcc|c\+\+|cc|clang(?:\+\+)?|cl)(?:-[0-9.]++)?")


class Toolkit(NamedTuple):
    nvcc: Program | None = None
    version: tuple[int, int] = _NEWEST_KNOWN

    @property
    def oldest_target(self) -> int:
        return 75 if self.version >= (13, 0) else 50


class Compilers(NamedTuple):
    """How nvcc is run for one file, apart from the project's flags."""

    toolkit: str | None = None
    """The folder of the nvcc to try first."""
    host: str | None = None
    """The host compiler, if not nvcc's default. It is the user's choice, or one that was found."""
    own_flags: str = ""
    """What the user's variables hold beyond the flags that ptxfit reads. nvcc gets it unread."""


class ListToolkits(Job[tuple[Toolkit, ...]]):
    """Asks each nvcc for its version, which takes no longer than reading a file."""

    pool = "disk"

    def __init__(self, found: FoundTools) -> None:
        self.key = ListToolkits, found
        self._programs = found.programs

    def run(self, tools: Tools, stop: threading.Event) -> tuple[Toolkit, ...]:
        toolkits = []
        for program in self._programs:
            with suppress(OSError, ValueError):  # The compile will say what is wrong with it.
                banner = tools.workbench.banners.of(program, stop).output
                major, minor, *_ = numbers_in(version_in(banner))
                toolkits.append(Toolkit(program, (major, minor)))
        return tuple(toolkits) or (Toolkit(),)


def host_like(named: str) -> str | None:
    """Return the compiler on this machine that a build's `-ccbin` means, if ptxfit has found it."""
    path = os.path.join(named, "cl.exe" if os.name == "nt" else "g++")
    path = path if os.path.isdir(named) else named
    name = os.path.basename(path).removesuffix(".exe")
    if not _HOST_COMPILER.fullmatch(name):
        return None
    found = [each.path for each in find_on_path(name)]
    found += msvc.installed_compilers() if os.name == "nt" and name == "cl" else ()
    if os.path.dirname(path):
        found = [each for each in found if os.path.realpath(each) == os.path.realpath(path)]
    return next(iter(found), None)


def host_arguments(host: str | None, nvcc: Program) -> list[str]:
    """Return nvcc's `-ccbin`. nvcc 12.4 ignores the user's variable, so that is passed on too."""
    host = os.environ.get(HOST_VARIABLE) or host
    if host is None and os.name == "nt" and not find_on_path("cl"):
        host = msvc.compiler_for(nvcc.folder)
    # nvcc hands it to a shell in double quotes.
    return ["-ccbin", host] if host and not re.search('["$`\n]', host) else []
