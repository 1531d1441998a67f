"""A document's figures at one version, which requests read while it moves on."""

from collections import Counter
from typing import NamedTuple

from lsprotocol import types

from ptxfit.findings import Span
from ptxfit.model.analysis import FileAnalysis, PtxFile
from ptxfit.model.kernel import KernelGroup
from ptxfit.settings.declaration import PressureHints
from ptxfit_server.lsp.text import Text


class Snapshot(NamedTuple):
    """An analysis, with the text and the version that it belongs to."""

    uri: str
    version: int
    text: Text
    analysis: FileAnalysis
    pressure_hints: PressureHints
    is_draft: bool = False
    """Whether it has only the kernels of the lines that were asked for, and what they call."""

    @property
    def ptx(self) -> PtxFile:
        """The file as PTX, for the features that only ever get PTX files."""
        assert self.analysis.ptx is not None
        return self.analysis.ptx

    @property
    def groups_by_id(self) -> dict[str, KernelGroup]:
        """By name. A JIT kernel's has its line, and a name's second kernel is `name#2`."""
        seen, groups = Counter[str](), {}
        for group in self.analysis.groups:
            name, line = group[0].name, group[0].variant and group[0].location.name_span.line
            seen[name] += 1
            numbered = name if seen[name] == 1 else f"{name}#{seen[name]}"
            groups[f"{name}:{line}" if line else numbered] = group
        return groups

    def group(self, kernel_id: str) -> KernelGroup | None:
        """Return the group with this id, or else the one with an instance of this name."""
        groups = self.groups_by_id
        with_it = (own for own in groups.values() if any(each.name == kernel_id for each in own))
        return groups.get(kernel_id) or next(with_it, None)

    def id_of(self, group: KernelGroup) -> str:
        return next(key for key, own in self.groups_by_id.items() if own[0] is group[0])

    def groups_in(self, lines: range) -> list[KernelGroup]:
        if (ptx := self.analysis.ptx) is None:
            return [each for each in self.analysis.groups if meets(each[0].location.span, lines)]
        in_view = set(ptx.program.definitions_in(lines))
        return [[each] for each in self.analysis.kernels if each.location in in_view]

    def lines_of(self, wanted: types.Range) -> range:
        return range(self.text.locate(wanted.start)[0], self.text.locate(wanted.end)[0] + 1)


def meets(span: Span, lines: range) -> bool:
    return span.line < lines.stop and lines.start <= span.end_line
