"""What one compile gives: PTX, or why there is none."""

import os
from functools import partial
from typing import NamedTuple

from ptxfit.toolchain.nvcc.compilers import FLAG_VARIABLES
from ptxfit.toolchain.nvcc.host_code import KernelLaunch
from ptxfit.toolchain.nvcc.output import CompileError, Moves, line_after, moved_lines
from ptxfit.toolchain.nvcc.staging import Inclusion, Staged
from ptxfit.toolchain.search import Program
from ptxfit.wording import printable


class CompilerCall(NamedTuple):
    """One nvcc, with one set of flags."""

    program: Program
    host: tuple[str, ...]
    """The arguments that choose its host compiler."""
    flags: tuple[str, ...]
    own_flags: str

    @property
    def variables(self) -> dict[str, str]:
        return dict(zip(FLAG_VARIABLES, ("", self.own_flags), strict=True))

    def command(self, phase: list[str], staged: Staged, product: str) -> list[str]:
        arguments = [*phase, "-w", *self.flags, *staged.arguments, "-o", product]
        return [self.program.path, *self.host, *arguments, staged.files[0][0]]


class Compiled(NamedTuple):
    tool: str = "nvcc"
    ptx: str = ""
    launches: tuple[KernelLaunch, ...] = ()
    """Those that its text shows."""
    on_disk: frozenset[str] = frozenset()
    """The real paths of the headers that were not read from a copy."""
    inclusions: tuple[Inclusion, ...] = ()
    system_files: frozenset[str] = frozenset()
    """The files that are the toolkit's or the host's, or were found through `-isystem`."""
    errors: tuple[CompileError, ...] = ()
    trouble: str | None = None
    """Why there is no PTX, where the fault is not the source's."""
    is_target_unknown: bool = False
    is_refused_by_ptxas: bool = False
    call: CompilerCall | None = None
    """What gave the PTX, which may have fewer flags than were asked for."""
    calls_the_launch_api: bool = False
    """Whether the user's own text launches a kernel or sets its attributes by a function."""
    has_a_launching_library: bool = False

    @property
    def failure(self) -> str | None:
        """Why there is no PTX."""
        if not self.errors:
            return self.trouble
        file, line, text, *_ = self.errors[0]
        place = f"{printable(os.path.basename(file))}:{line}"
        return f"{self.tool} stopped at {place}: {text.rstrip('.')}."

    def moved(self, moves: Moves) -> "Compiled":
        """Return the result for the same code on other lines."""
        if not moves:
            return self
        now = partial(line_after, moves)
        return self._replace(
            ptx=moved_lines(self.ptx, moves),
            launches=tuple(each.moved(now) for each in self.launches),
            inclusions=tuple(each._replace(line=now(*each[:2])) for each in self.inclusions),
            errors=tuple(each._replace(line=now(*each[:2])) for each in self.errors),
        )
