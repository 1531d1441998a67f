"""A kernel with its figures, whichever kind of input it is from."""

from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple, Protocol

from ptxfit.findings import Finding, Span, Unavailable
from ptxfit.hardware.gpus import Gpu
from ptxfit.hardware.shapes import Shape
from ptxfit.model.change import Change
from ptxfit.model.fit import Fit
from ptxfit.model.gpu_choice import GpuChoice
from ptxfit.model.instance_names import short_names
from ptxfit.model.memory import KernelMemory, memory_of_ptx
from ptxfit.model.places import PTX_PLACES
from ptxfit.model.ptx import Build, PtxFunction, SourceLine
from ptxfit.model.resources import Resources
from ptxfit.model.terms import Quote, Terms
from ptxfit.model.variant import Variant
from ptxfit.settings.layers import ResolvedSettings
from ptxfit.syntax.program import Definition
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.ptxas import Assemble

_HAS_NO_PTX = (
    "Accesses to memory are read from PTX. Give the source or its PTX, not what was built."
)


class Location(Protocol):
    """Where the user wrote a kernel. A template's instances share one, as do a JIT's variants."""

    @property
    def file(self) -> str | None:
        """The real path of a source file, or None in PTX."""

    @property
    def name_span(self) -> Span: ...

    @property
    def head_span(self) -> Span:
        """From the kernel's start to its body."""

    @property
    def span(self) -> Span: ...


class FixedLocation(NamedTuple):
    """A `Location` as plain values. In PTX, a `Definition` works its spans out when asked."""

    file: str | None
    name_span: Span
    head_span: Span
    span: Span


class TextEdit(NamedTuple):
    span: Span
    text: str


class Bound(NamedTuple):
    """A launch bound to try on a kernel."""

    directive: str
    cuda: str
    edit: TextEdit
    """Writes it into the kernel's file."""
    measure: Callable[["KernelGroup", JobResults], "KernelGroup | Unavailable"]
    """Builds the edited text, and gives every instance an exact fit on each GPU. Raises NotYet."""
    spills_to_shared: bool = False
    """Whether the edit also adds the pragma for that. One that adds nothing else has no names."""
    with_shared_spilling: "Bound | None" = None
    """The same with ptxas's spills in shared memory, to try if this one spills."""

    @property
    def key(self) -> tuple[str, str, bool]:
        """Tells it from the other bounds of its group, wherever that stands in the file."""
        return self.directive, self.cuda, self.spills_to_shared


class PaddingTrial(NamedTuple):
    """A padding to try on a shared array."""

    elements: int
    edit: TextEdit
    measure: Callable[["KernelGroup", JobResults], "KernelGroup | Unavailable"]
    """Builds the edited text. Raises NotYet."""


class KernelSource:
    """What only a kernel's kind of input knows: how it is written, and how to change it.

    This class itself stands for source that ptxfit cannot edit, and says why not.
    """

    key: Hashable = None
    """Stands for the text that the kernel was compiled from, where that is not its PTX."""
    places = PTX_PLACES

    def __init__(self, why_not_editable: str = "This kernel's source is not at hand.") -> None:
        self._refusal = Unavailable(why_not_editable)

    def bounds(
        self, group: "KernelGroup", kernel: "AnalyzedKernel", fit: Fit
    ) -> Sequence[Bound] | Unavailable:
        """Return the bounds that would gain one kernel a block, then those against its spills."""
        return self._refusal

    def setting_edit(
        self, kernel: "AnalyzedKernel", key: str, value: object, *, replaces: bool
    ) -> TextEdit | Unavailable:
        """Return the edit that gives the kernel a setting, in a comment.

        With `replaces`, it overwrites the value that one of the kernel's comments has.
        """
        return self._refusal

    def memory(
        self, kernel: "AnalyzedKernel", shapes: dict[Shape, Fit], results: JobResults
    ) -> list[KernelMemory] | Unavailable:
        """Return its accesses under those of the shapes that have been traced. Raises NotYet."""
        if kernel.ptx is None:
            return Unavailable(_HAS_NO_PTX)
        return memory_of_ptx(kernel.ptx, shapes, self.places, results)

    def with_ptx(self, kernel: "AnalyzedKernel", results: JobResults) -> "AnalyzedKernel":
        """Return the kernel with its PTX, if that is read only on demand. Raises NotYet."""
        return kernel

    def paddings(self, finding: Finding) -> Sequence[PaddingTrial]:
        """Return the edits that may clear a finding's conflict, the least first."""
        return ()

    def text_of(self, line: SourceLine) -> str:
        """Return a line of the source that the kernel was compiled from."""
        return ""

    def how_compiled(self, kernel: "AnalyzedKernel", quote: Quote) -> str:
        """Return a sentence on the compiler and its flags, if ptxfit compiled the kernel."""
        return ""


NO_SOURCE = KernelSource()


class AnalyzedKernel(NamedTuple):
    name: str
    location: Location
    resources: Resources
    chosen: ResolvedSettings
    gpus: GpuChoice
    terms: Terms
    source: KernelSource
    builds: tuple[Build, ...] = ()
    """One for each fit, if ptxfit has the kernel's PTX or its cubin."""
    ptx: PtxFunction | None = None
    """The PTX for its worst GPU. None where the figures are from a cubin."""
    fits: tuple[Fit, ...] = ()
    """One for each GPU that can run it."""
    changes: tuple[Change, ...] = ()
    """How its fits differ from the baseline, if there is one."""
    variant: Variant | None = None
    why_stale: str | None = None
    """Why the figures are those of earlier text, if they are."""
    marks: tuple[str, ...] = ()
    """A few words on each thing that the figures rest on or lack, such as "flags guessed"."""
    remarks: tuple[str, ...] = ()
    """Where its flags came from, and what each mark means, in whole sentences."""

    @property
    def definition(self) -> Definition:
        """Its place in its PTX, for code that only ever gets kernels that have PTX."""
        assert self.ptx is not None
        return self.ptx.definition

    @property
    def file(self) -> str:
        """The real path of its source, or nothing where the user's file is the PTX itself."""
        return self.location.file or ""

    def line_now(self, compiled: SourceLine) -> SourceLine:
        """Return the user's line for one that its PTX or its machine code records."""
        return self.variant.line_now(compiled) if self.variant else compiled

    @property
    def jobs(self) -> list[Assemble]:
        return [build.job for build in self.builds if build.job is not None]

    @property
    def fits_worst_first(self) -> list[Fit]:
        return sorted(self.fits, key=attrgetter("badness"), reverse=True)

    @property
    def worst_fit(self) -> Fit:
        """The fit that its hint shows. Only a kernel that some GPU can run has one."""
        return max(self.fits, key=attrgetter("badness"))

    def fit_on(self, gpu: Gpu) -> Fit:
        return next(each for each in self.fits if each.gpu == gpu)

    def build_of(self, fit: Fit) -> Build:
        return next((each for each in self.builds if each.gpu == fit.gpu), Build(fit.gpu))

    def change_of(self, fit: Fit) -> Change | None:
        return next((each for each in self.changes if each.gpu == fit.gpu.name), None)


KernelGroup = Sequence[AnalyzedKernel]
"""The kernels of one location: one kernel, a template's instances, or a JIT's variants."""


def worst_first(kernels: KernelGroup) -> list[AnalyzedKernel]:
    return sorted(kernels, key=lambda each: each.worst_fit.badness, reverse=True)


def name_among(kernel: AnalyzedKernel, group: KernelGroup, length: int = 48) -> str:
    """Return a short name that tells the kernel from the others of its group."""
    return short_names((each.name for each in (kernel, *group)), length)[kernel.name]


def current(group: KernelGroup) -> KernelGroup:
    """Return the kernels whose figures are of the present text, or failing that all."""
    return [each for each in group if each.why_stale is None] or group
