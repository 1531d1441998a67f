"""What a kind of input is given, and what it has to do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.model.analysis import FileAnalysis
from ptxfit.settings.files import ProjectSettings, settings_for
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.jobs import JobResults

if TYPE_CHECKING:
    from ptxfit.toolchain.binaries.contents import Stretch

STDIN = "-"

Consent = Literal["given", "refused", "undecided", "untrusted"]
"""Whether the user lets an editor compile the workspace's source."""


class InEditor(NamedTuple):
    """What an editor adds to a file."""

    language: str
    path: str
    """The file's path. A buffer that is no file has a made-up one, in the workspace."""
    consent: Consent
    open_texts: Callable[[], Mapping[str, str]]
    """Gives the text of each open file of this kind, by real path."""


class InputFile(NamedTuple):
    """A file's text, with all that the caller says about it."""

    path: str | None
    text: str
    given: tuple[Layer, ...]
    """The caller's own settings: flags, keywords, or the editor's."""
    folder: str | None
    """Where relative paths in `given` start, and whose project text that is no file takes."""
    is_wanted: Callable[[str], bool] | None = None
    """Chooses kernels by name. None stands for all."""
    database: str | None = None
    jit_cache: str | None = None
    editor: InEditor | None = None
    is_a_checkup: bool = False
    """Whether only the flags are wanted, which a compile for one GPU shows."""
    binary: "Stretch | None" = None
    """The content of a file that is no text."""

    def project(self, results: JobResults) -> ProjectSettings:
        """Return the settings that lie around the file. Raises NotYet."""
        return results.read(settings_for, None if self.path == STDIN else self.path, self.folder)


class PtxView(NamedTuple):
    """A kernel's PTX, and the line in it that matches a line of source."""

    name: str
    text: str
    line: int
    path: str | None = None
    """Its path, if it is a file already. Then it has no `name` or `text`."""


class Input(ABC):
    """Analyses one file, and keeps what the analysis after an edit can use again.

    It starts no program and never waits: all that is slow is a job, which it asks `results` for.
    One `analyze` runs at a time, on any thread.
    """

    files_ahead: ClassVar[int] = 32
    """For each core, how many files to begin while an earlier one is waited for."""
    is_jit: ClassVar[bool] = False
    """Whether its kernels are variants from a cache."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        """An editor replaces this between two analyses."""

    @classmethod
    def for_each_build(cls, file: InputFile) -> Sequence["Input"] | Unavailable:
        """Return an input for each way in which the user's build compiles the file."""
        return [cls(file)]

    @abstractmethod
    def analyze(self, results: JobResults) -> FileAnalysis:
        """Return the best analysis that the results allow. Raises NotYet if they allow none."""

    def draft(self, lines: range) -> FileAnalysis | None:
        """After NotYet, return an analysis of these lines alone, if that comes much sooner."""
        return None

    def may_include(self, path: str) -> bool:
        """Return whether the open file at this real path can bear on the analysis."""
        return False

    def view(self, own: FileAnalysis, related: Sequence[FileAnalysis]) -> FileAnalysis:
        """Return what an editor shows in the file, with each group's worst kernel first.

        `related` has `own`, and the analyses of the open files that may include this one.
        """
        return own

    def ptx_at(self, view: FileAnalysis, line: int) -> PtxView | Unavailable | None:
        """Return the PTX that a line of source became, or None if the file is no source."""
        return None
