"""`parse`: what a file's text says, with no GPU in mind."""

from dataclasses import dataclass

from ptxfit.files import text_of
from ptxfit.findings import Diagnostic
from ptxfit.model.names import display_name, find_kernel
from ptxfit.registers.declared import Declared, count_declared
from ptxfit.syntax.collector import collector_paused
from ptxfit.syntax.outline import outline_of
from ptxfit.syntax.piece import parse_piece
from ptxfit.syntax.problems import problems_of
from ptxfit.syntax.program import join_pieces


@dataclass(frozen=True, slots=True)
class Kernel:
    name: str
    display_name: str
    """Demangled."""
    line: int
    declared: Declared


@dataclass(frozen=True, slots=True)
class Module:
    kernels: tuple[Kernel, ...]
    """In source order."""
    problems: tuple[Diagnostic, ...]

    def kernel(self, name: str) -> Kernel:
        """By its name, mangled or not. Raises KeyError."""
        return find_kernel(self.kernels, name)


def parse(text: str | bytes) -> Module:
    """Read PTX. Bad PTX raises nothing: it shows in `problems`, and the rest is still read."""
    with collector_paused():
        outline = outline_of(text_of(text))
        pieces = [parse_piece(piece, outline.macros)[0] for piece in outline.pieces]
        program = join_pieces(outline, pieces)
    kernels = (
        Kernel(
            each.function.name,
            display_name(each.function.name),
            each.name_span.line,
            count_declared(each.function.registers),
        )
        for each in program.kernels
    )
    return Module(tuple(kernels), tuple(each.diagnostic for each in problems_of(program)))
