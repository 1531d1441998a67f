"""A whole file's figures and findings. The library, the command line and the server all show it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from ptxfit.analysis.exact import exact_in
from ptxfit.analysis.fit import Fit, fit_of
from ptxfit.analysis.plan import Build, Plan, PlannedKernel
from ptxfit.findings import Diagnostic, Span
from ptxfit.rules.gather import findings_of
from ptxfit.toolchain.ptxas import AnswerTo

if TYPE_CHECKING:
    from ptxfit.baseline.change import Change

Shifts = Mapping[tuple[str, str], int]
"""By kernel and GPU, the `Fit.shift` of the last exact figure."""


class SurveyedKernel(NamedTuple):
    planned: PlannedKernel
    fits: tuple[Fit, ...]
    """One for each GPU that can run it."""
    changes: "tuple[Change, ...]" = ()
    """Against the baseline, if there is one."""

    def change_of(self, fit: Fit) -> "Change | None":
        return next((each for each in self.changes if each.gpu == fit.gpu.name), None)

    @property
    def fits_worst_first(self) -> list[Fit]:
        return sorted(self.fits, key=lambda fit: fit.badness, reverse=True)

    @property
    def builds_worst_first(self) -> list[tuple[Build, Fit]]:
        builds = {build.gpu: build for build in self.planned.builds}
        return [(builds[fit.gpu], fit) for fit in self.fits_worst_first]

    @property
    def worst_build(self) -> Build | None:
        """For the GPU that its hint names."""
        return self.builds_worst_first[0][0] if self.fits else None

    @property
    def fit_for_its_peak(self) -> Fit | None:
        """The worst, unless the kernel's count comes from a callee's peak."""
        usage = self.planned.needs.usage
        is_its_own = usage.peaks.plain == usage.traits.peaks.plain
        return self.fits_worst_first[0] if self.fits and is_its_own else None


class Entry(NamedTuple):
    """A kernel as a report lists it."""

    kernel: SurveyedKernel
    span: Span
    """Of its name."""
    file: str | None = None

    @property
    def line(self) -> int:
        return self.span.line


class Survey(NamedTuple):
    plan: Plan
    kernels: list[SurveyedKernel]
    diagnostics: list[Diagnostic]

    @property
    def entries(self) -> list[Entry]:
        return [Entry(each, each.planned.definition.name_span) for each in self.kernels]

    @property
    def kernel_names(self) -> list[str]:
        """Those that were not asked for, too."""
        return [each.function.name for each in self.plan.program.kernels]

    @property
    def has_failed(self) -> bool:
        """Whether a compiler's failure may have cost it kernels."""
        return False

    def worded(self, text: str) -> str:
        """A sentence about a kernel, in the words of the file's language."""
        return text

    def with_changes(self, changes: "Sequence[tuple[Change, ...]]") -> "Survey":
        """One for each entry."""
        pairs = zip(self.kernels, changes, strict=True)
        return self._replace(kernels=[kernel._replace(changes=own) for kernel, own in pairs])


def survey(plan: Plan, answer_to: AnswerTo, shifts: Shifts = MappingProxyType({})) -> Survey:
    def fit(kernel: PlannedKernel, build: Build) -> Fit:
        answer = None if build.job is None else answer_to(build.job)
        exact = exact_in(answer, kernel.name, kernel.needs)
        is_waiting = exact is None and build.excerpt is not None
        shift = shifts.get((kernel.name, build.gpu.name), 0) if is_waiting else 0
        return fit_of(kernel.needs, kernel.chosen, build.gpu, kernel.gpus, exact, shift)

    kernels = [
        SurveyedKernel(kernel, tuple(fit(kernel, build) for build in kernel.builds))
        for kernel in plan.kernels
    ]
    return Survey(plan, kernels, findings_of(plan, [each.fits for each in kernels], answer_to))
