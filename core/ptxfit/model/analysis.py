"""A file's figures and findings. The library, the commands and the editor all show this."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from ptxfit.causes import Causes
from ptxfit.findings import Finding, Span
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import NO_SOURCE, AnalyzedKernel, FixedLocation, KernelGroup
from ptxfit.model.ptx import Build, PtxFunction
from ptxfit.model.variant import Variant
from ptxfit.registers.pressure import Pressure
from ptxfit.settings.layers import ResolvedSettings
from ptxfit.syntax.program import Definition, Program
from ptxfit.syntax.tree import Function
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.ptxas import Assemble


class PtxFile(NamedTuple):
    """All that follows from PTX text and its settings."""

    program: Program
    pressures: Mapping[Function, Pressure]
    chosen: ResolvedSettings
    """The settings of the file as a whole."""
    kernels: list[AnalyzedKernel]
    checks: list[Build]
    """The builds of the functions that no kernel uses, which ptxas only checks."""
    problems: list[Finding]
    """The faults of its text and its settings."""
    causes: Mapping[Function, Causes]

    @property
    def builds(self) -> list[Build]:
        return [build for kernel in self.kernels for build in kernel.builds] + self.checks

    @property
    def jobs(self) -> list[Assemble]:
        return [build.job for build in self.builds if build.job is not None]

    @property
    def kernel_names(self) -> tuple[str, ...]:
        return tuple([each.function.name for each in self.program.kernels])

    @property
    def insists_on_ptxas(self) -> bool:
        choices = [kernel.chosen for kernel in self.kernels] or [self.chosen]
        return any(chosen.settings.register_source == "ptxas" for chosen in choices)

    def is_assembled(self, results: JobResults) -> bool:
        return not any(map(results.is_missing, self.jobs))

    def function(self, definition: Definition) -> PtxFunction:
        return PtxFunction(definition, self.program, self.pressures)


class Notice(NamedTuple):
    """Something for stderr or the editor's log, which has no place in the file."""

    subject: str
    text: str
    when_repeated: str = ""
    """What to say in its place once `text` has been said of another file, if anything."""


FlagsSource = Literal["build", "setting", "guessed", "none"]


class FlagsOrigin(NamedTuple):
    """Where the compiler's flags came from."""

    source: FlagsSource
    path: str | None
    """The file that gave them."""
    sentences: tuple[str, ...]
    """The same in words, with how to make them sure if they are not."""
    flags: str = ""
    """Those that were kept, as on a command line."""


class IncludedKernels(NamedTuple):
    """The kernels that come by one `#include`."""

    span: Span
    groups: list[KernelGroup]


class LaunchLine(NamedTuple):
    line: int
    launches: list[tuple[AnalyzedKernel, Fit]]
    """Each kernel that it launches, with that launch's fit on each GPU. The worst is first."""


class FileAnalysis(NamedTuple):
    path: str | None
    chosen: ResolvedSettings
    """The settings of the file as a whole."""
    kernels: tuple[AnalyzedKernel, ...] = ()
    """In the order of the file. Those of one location are neighbours."""
    findings: tuple[Finding, ...] = ()
    kernel_names: tuple[str, ...] = ()
    """The names of all its kernels, even those that were not asked for."""
    ptx: PtxFile | None = None
    """The file itself, if it is PTX."""
    real_path: str | None = None
    """The file's own `Location.file`. Kernels with another are in its headers."""
    is_jit: bool = False
    is_built: bool = False
    """Whether its kernels were built already, as a binary's and a build log's are."""
    only_advises: bool = False
    """Whether its findings fail `check` only where they are enabled, or are regressions."""
    insists_on_ptxas: bool = False
    has_failed: bool = False
    """Whether a tool's failure may have cost it kernels, or their true figures."""
    why_launches_are_unread: str | None = None
    """Why the host compiler could not tell sizes that the text leaves open."""
    why_kernels_may_lack: str | None = None
    """Why the file may stand for more kernels than it gave, though nothing has failed."""
    errors: tuple[Notice, ...] = ()
    """What kept it from being analysed, and is no fault of its text."""
    notices: tuple[Notice, ...] = ()
    flags: FlagsOrigin | None = None
    """None unless ptxfit compiles it."""
    siblings: tuple[AnalyzedKernel, ...] = ()
    """Kernels that were not asked for, but that an edit of one that was may bear on."""

    # Only an editor has a use for the rest.
    is_compiled: bool = False
    """Whether it is source that is compiled, on its own or through a file that includes it."""
    included: tuple[IncludedKernels, ...] = ()
    launch_lines: tuple[LaunchLine, ...] = ()
    failure: str | None = None
    """Why the newest compile failed, for some GPUs or all."""
    failure_place: tuple[str, Span] | None = None
    """The file and the line of its first error."""
    is_stale: bool = False
    """Whether the newest text has no figures yet, or none at all."""
    remark: str | None = None
    """Why its figures are missing or stale."""
    without_figures: tuple[tuple[Span, str], ...] = ()
    """The names of the kernels that its text shows but that have no figures, each with why."""
    prompt: str | None = None
    """Something to tell the user once, in a message of its own."""

    @property
    def groups(self) -> list[KernelGroup]:
        return [list(own) for _, own in groupby(self.kernels, attrgetter("location"))]

    @property
    def why_not_exact(self) -> str | None:
        return next((each.message for each in self.findings if each.code == "not-exact"), None)

    @property
    def variant(self) -> Variant | None:
        """The variant that this is the analysis of, if `by_variant` gave it."""
        return self.kernels[0].variant if self.kernels else None

    def header_of(self, kernel: AnalyzedKernel) -> str | None:
        """Return the file that defines the kernel, or None if that is this file."""
        return None if kernel.location.file == self.real_path else kernel.location.file

    def by_variant(self) -> Iterator["FileAnalysis"]:
        """Yield an analysis of each variant's own PTX, or this one if there are no variants."""
        if not self.is_jit:
            yield self
        for kernel in self.kernels if self.is_jit else ():
            if (variant := kernel.variant) is not None:
                in_its_ptx = kernel._replace(location=FixedLocation(None, *[variant.name_span] * 3))
                yield FileAnalysis(
                    variant.path,
                    self.chosen,
                    (in_its_ptx,),
                    variant.findings,
                    has_failed=self.has_failed,
                    why_kernels_may_lack=self.why_kernels_may_lack,
                    errors=self.errors,
                )

    def narrowed_to(self, is_wanted: Callable[[str], bool]) -> "FileAnalysis":
        """Return the analysis of these kernels, with the others as their siblings."""
        return self._replace(
            kernels=tuple(each for each in self.kernels if is_wanted(each.name)),
            siblings=tuple(each for each in self.kernels if not is_wanted(each.name)),
            findings=tuple(e for e in self.findings if e.kernel is None or is_wanted(e.kernel)),
        )

    def without_code(self) -> "FileAnalysis":
        """Return the figures and findings alone, as a large build's PTX would fill the memory."""
        kernels = []
        for each in self.kernels:
            place = FixedLocation(each.location.file, *[each.location.name_span] * 3)
            kernels.append(each._replace(location=place, source=NO_SOURCE, builds=(), ptx=None))
        return self._replace(kernels=tuple(kernels), ptx=None)
