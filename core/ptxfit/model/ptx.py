"""A kernel's PTX, what there is to ask ptxas about it, and the source lines that it came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ptxfit.hardware.gpus import Gpu
from ptxfit.model.excerpt import Excerpt
from ptxfit.registers.pressure import Pressure
from ptxfit.syntax.program import Definition, Placed, Program, Unit
from ptxfit.syntax.source_lines import Loc, source_files, source_lines_of
from ptxfit.syntax.tree import Function
from ptxfit.toolchain.ptxas import Assemble

if TYPE_CHECKING:
    from ptxfit.findings import Unavailable
    from ptxfit.toolchain.disassemble import Disassembly
    from ptxfit.toolchain.jobs import Job


class Build(NamedTuple):
    """A kernel's code for one GPU."""

    gpu: Gpu
    excerpt: Excerpt | None = None
    """None where ptxas is not wanted."""
    job: Assemble | None = None
    obstacle: str | None = None
    """Why there is no job, where no syntax error says so."""
    listing: "Job[Disassembly | Unavailable] | None" = None
    """Lists the machine code of a kernel that is built already."""


class PtxFunction(NamedTuple):
    """A kernel or another function, in the PTX that it is part of."""

    definition: Definition
    program: Program
    pressures: Mapping[Function, Pressure]

    @property
    def name(self) -> str:
        return self.definition.function.name

    @property
    def pressure(self) -> Pressure:
        return self.pressures[self.definition.function]


@dataclass(frozen=True, slots=True)
class SourceLine:
    file: str
    line: int


def source_line(loc: Loc | None, unit: Unit) -> SourceLine | None:
    files = source_files(unit)
    return SourceLine(files[loc.file], loc.line) if loc and loc.file in files else None


def source_at(placed: Placed, unit: Unit, offset: int) -> SourceLine | None:
    """Return the line of source that the PTX at this offset of a piece came from."""
    return source_line(source_lines_of(placed.piece.text).at(offset), unit)
