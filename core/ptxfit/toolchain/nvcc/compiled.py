"""What one compile gives: PTX, or why there is none."""

import os
from typing import NamedTuple

from ptxfit.toolchain.nvcc.launches import WrittenLaunch
from ptxfit.toolchain.nvcc.output import CompileError, Moves, moved_lines
from ptxfit.toolchain.nvcc.staging import Inclusion
from ptxfit.wording import printable


class Compiled(NamedTuple):
    tool: str = "nvcc"
    ptx: str = ""
    launches: tuple[WrittenLaunch, ...] = ()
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

        def now(file: str, line: int) -> int:
            return moves[file](line) if file in moves else line

        if not moves:
            return self
        return self._replace(
            ptx=moved_lines(self.ptx, moves),
            inclusions=tuple(each._replace(line=now(*each[:2])) for each in self.inclusions),
            errors=tuple(each._replace(line=now(*each[:2])) for each in self.errors),
        )
