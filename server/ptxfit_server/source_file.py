"""What the server asks of an open file that is not PTX, but is compiled to it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from lsprotocol import types

from ptxfit.analysis.fit import Fit
from ptxfit.findings import Span
from ptxfit.survey import SurveyedKernel
from ptxfit_server.fixes import EditWriter
from ptxfit_server.markup import Markup
from ptxfit_server.pressure_hints import line_hint
from ptxfit_server.sweep_command import Swept
from ptxfit_server.text import Text

PTX_COMMAND = "ptxfit.ptx"


class SourceKernel(NamedTuple):
    """By its worst instance or variant."""

    id: str
    worst: SurveyedKernel
    name_span: Span
    span: Span


class Overview(NamedTuple):
    kernels: list[SourceKernel]
    is_stale: bool = False
    remark: str | None = None
    """Why its figures are missing, stale or not exact."""


class Ptx(NamedTuple):
    """A kernel's PTX, and the line in it that matches a line of source."""

    name: str
    text: str
    line: int
    path: str | None = None
    """If it is a file already."""


class SourceFile(ABC):
    """Completion, navigation and errors are left to the language's own server."""

    def __init__(self, uri: str, text: Text, version: int) -> None:
        self.uri = uri
        self.text = text
        self.version = version

    @abstractmethod
    def edit(self, text: Text, version: int) -> None: ...

    @abstractmethod
    def reload_settings(self) -> None: ...

    @abstractmethod
    def note_save(self) -> None: ...

    @abstractmethod
    async def look_at_the_disk(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    async def overview(self) -> Overview: ...

    @abstractmethod
    async def hints(self, lines: range) -> list[types.InlayHint]: ...

    @abstractmethod
    async def hover(self, line: int, column: int | None, markup: Markup) -> list[str]:
        """With no column, of the line's hint."""

    @abstractmethod
    async def actions(
        self, params: types.CodeActionParams, takes_versions: bool
    ) -> list[types.CodeAction | types.Command]: ...

    @abstractmethod
    async def ptx_at(self, line: int) -> Ptx | str:
        """Or why there is none."""

    @abstractmethod
    async def sweep(self, kernel_id: str, takes_versions: bool) -> Swept | str:
        """Or why there is nothing to show."""

    @abstractmethod
    async def record_block_size(
        self, kernel_id: str, size: str, takes_versions: bool
    ) -> types.WorkspaceEdit | str:
        """Or why it cannot be."""

    def writer(self, takes_versions: bool) -> EditWriter:
        return EditWriter(self.uri, self.text, self.version, takes_versions)

    def hint_at(self, line: int, label: str) -> types.InlayHint:
        data = {"uri": self.uri, "version": self.version}
        return line_hint(self.text, line, label, data)

    def lines_of(self, wanted: types.Range) -> range:
        return range(self.text.locate(wanted.start)[0], self.text.locate(wanted.end)[0] + 1)

    def ptx_action(self, line: int, fit: Fit) -> types.Command:
        title = f"Show the PTX of this line for {fit.gpu.name}"
        return types.Command(title, PTX_COMMAND, arguments=[self.uri, line - 1])
