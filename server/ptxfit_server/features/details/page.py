"""What a page of details is made of. Its texts are plain, but for code between backticks."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ptxfit.findings import Severity
from ptxfit.model.fit import Fit
from ptxfit.model.ptx import SourceLine
from ptxfit.queries.live_registers import LiveRegisters


class Choice(NamedTuple):
    """Which of a kernel's figures the page is about. None stands for the worst."""

    instance: str | None = None
    gpu: str | None = None
    launch: int | None = None


class Paragraph(NamedTuple):
    text: str
    tone: Severity | Literal["plain", "quiet"] = "plain"
    place: SourceLine | None = None


class Row(NamedTuple):
    cells: Sequence[str]
    place: SourceLine | None = None
    """Where its first cell leads."""
    choice: Choice | None = None
    """What choosing it shows."""
    is_marked: bool = False
    """Whether it is the chosen one, the recommended one, or one that costs much."""
    fix: str | None = None
    """The title of the bound that it can apply."""
    title: str = ""
    """A name that is too long for a cell."""
    note: str = ""
    """A remark that is too long for a cell."""


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Row]
    alignments: str


class Figures(NamedTuple):
    """A few figures to show large, each with its name."""

    items: Sequence[tuple[str, str]]


class Charts(NamedTuple):
    fit: Fit


class Profile(NamedTuple):
    live: LiveRegisters
    home: str
    """The kernel's own file."""


class Button(NamedTuple):
    title: str
    action: Literal["peak", "sweep", "machineCode"]


class Buttons(NamedTuple):
    items: Sequence[Button]


Block = Paragraph | Table | Figures | Charts | Profile | Buttons


class Section(NamedTuple):
    key: str
    title: str
    blocks: Sequence[Block]
    is_pending: bool = False
    """Whether it waits for work that a second request would wait for."""


class Page(NamedTuple):
    title: str
    kernel_id: str | None
    sections: Sequence[Section]
