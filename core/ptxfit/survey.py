"""A whole file's figures and findings. The library, the command line and the server all show it."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from ptxfit.analysis.exact import exact_in
from ptxfit.analysis.fit import Fit, fit_of
from ptxfit.analysis.plan import Build, PtxFile, PtxKernel
from ptxfit.findings import Diagnostic, Span
from ptxfit.rules import verdicts_on
from ptxfit.rules.gather import findings_of
from ptxfit.toolchain.ptxas import AnswerTo, PtxasResult

if TYPE_CHECKING:
    from ptxfit.baseline.change import Change

Shifts = Mapping[tuple[str, str], int]
"""By kernel and GPU, the `Fit.shift` of the last exact figure."""
_NO_SHIFTS: Shifts = MappingProxyType({})


class SurveyedKernel(NamedTuple):
    planned: PtxKernel
    fits: tuple[Fit, ...]
    """One for each GPU that can run it."""
    changes: "tuple[Change, ...]" = ()
    """Against the baseline, if there is one."""

    def change_of(self, fit: Fit) -> "Change | None":
        return next((each for each in self.changes if each.gpu == fit.gpu.name), None)

    @property
    def fits_worst_first(self) -> list[Fit]:
        return sorted(self.fits, key=attrgetter("badness"), reverse=True)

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
        usage = self.planned.resources.usage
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
    plan: PtxFile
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


class Fitter:
    """Keeps the fits of its last survey, for the kernels that an edit leaves alone."""

    def __init__(self, answer_to: AnswerTo) -> None:
        self._answer_to = answer_to
        self._fits: dict[object, tuple[PtxasResult | None, Fit, object]] = {}
        self._earlier = self._fits

    def survey(self, plan: PtxFile, shifts: Shifts = _NO_SHIFTS) -> Survey:
        self._earlier, self._fits = self._fits, {}
        kernels = [SurveyedKernel(each, self._fits_of(each, shifts)) for each in plan.kernels]
        self._earlier = self._fits
        fits = [each.fits for each in kernels]
        return Survey(plan, kernels, findings_of(plan, fits, self._answer_to))

    def prepare(self, kernel: PtxKernel, shifts: Shifts) -> None:
        """Does this kernel's share of the next survey."""
        for fit in self._fits_of(kernel, shifts):
            verdicts_on(fit)

    def _fits_of(self, kernel: PtxKernel, shifts: Shifts) -> tuple[Fit, ...]:
        return tuple([self._fit(kernel, build, shifts) for build in kernel.builds])

    def _fit(self, kernel: PtxKernel, build: Build, shifts: Shifts) -> Fit:
        answer = None if build.job is None else self._answer_to(build.job)
        shift = 0 if build.excerpt is None else shifts.get((kernel.name, build.gpu.name), 0)
        # By identity, as these are slow to hash. The entry keeps them alive.
        key = id(kernel.resources), id(kernel.chosen), build.gpu.name, shift
        known = self._earlier.get(key)
        if known is None or known[0] != answer:
            exact = exact_in(answer, kernel.name, kernel.resources)
            shift = shift if exact is None else 0
            fit = fit_of(kernel.resources, kernel.chosen, build.gpu, kernel.gpus, exact, shift)
            known = answer, fit, (kernel.resources, kernel.chosen)
        self._fits[key] = known
        return known[1]


def survey(plan: PtxFile, answer_to: AnswerTo) -> Survey:
    return Fitter(answer_to).survey(plan)
