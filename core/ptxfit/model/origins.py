"""What the line numbers in a listing of machine code stand for."""

from typing import NamedTuple

from ptxfit.findings import Span
from ptxfit.model.excerpt import Excerpt
from ptxfit.model.kernel import KernelSource
from ptxfit.model.ptx import SourceLine, source_at
from ptxfit.sass.printout import LINES_PER_FILE, SourceFiles
from ptxfit.syntax.program import Placed


class InPtx(NamedTuple):
    """Lines of the excerpt that ptxas got."""

    excerpt: Excerpt

    def span_of(self, number: int) -> Span | None:
        return self.excerpt.span_of(number)

    def text_of(self, number: int) -> str:
        return self.excerpt.text_of(number)

    def place_of(self, number: int) -> tuple[Placed, int, int] | None:
        return self.excerpt.place_of(number)

    def source_of(self, number: int) -> SourceLine | None:
        found = self.place_of(number)
        return found and source_at(found[0], self.excerpt.unit, found[1])


class InSource(NamedTuple):
    """Lines of source, as a binary records them. Only the kernel's own file gives spans."""

    files: SourceFiles
    source: KernelSource

    def span_of(self, number: int) -> Span | None:
        return Span(number, 1, number, 1) if number < LINES_PER_FILE else None

    def text_of(self, number: int) -> str:
        return self.source.text_of(self.source_of(number))

    def place_of(self, number: int) -> None:
        return None

    def source_of(self, number: int) -> SourceLine:
        return SourceLine(*self.files.place_of(number))


Origins = InPtx | InSource
