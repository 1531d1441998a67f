"""Gives planned kernels their fits: by ptxas's figures where it has answered, else by estimate."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

from ptxfit.model.analysis import PtxFile
from ptxfit.model.exact import Exact, exact_in
from ptxfit.model.fit import Fit, fit_of
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.ptx import Build
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.ptxas import PtxasResult

Shifts = Mapping[tuple[str, str], int]
"""By kernel and GPU, how far the last exact count of registers was above the estimate."""
Refiner = Callable[[AnalyzedKernel, Build, Exact], Exact]
"""Adds what is known beyond ptxas's answer."""

_NO_SHIFTS: Shifts = MappingProxyType({})
_SPARE_SHIFTS = 256


class Fitter:
    """Keeps the fits that it made last, for the kernels that an edit leaves alone."""

    def __init__(self, refine: Refiner = lambda kernel, build, exact: exact) -> None:
        self._refine = refine
        self._fits: dict[object, tuple[PtxasResult | None, Fit, object]] = {}

    def fitted(self, ptx: PtxFile, results: JobResults, shifts: Shifts = _NO_SHIFTS) -> PtxFile:
        earlier, self._fits = self._fits, {}

        def fit(kernel: AnalyzedKernel, build: Build) -> Fit:
            answer = None if build.job is None else results.peek(build.job)
            shift = 0 if build.excerpt is None else shifts.get((kernel.name, build.gpu.name), 0)
            resources, chosen = kernel.resources, kernel.chosen
            # By identity, as these are slow to hash. The entry keeps them alive.
            known = earlier.get(key := (id(resources), id(chosen), build.gpu.name, shift))
            if known is None or known[0] != answer:
                exact = exact_in(answer, kernel.name, resources)
                exact = exact and self._refine(kernel, build, exact)
                shift = shift if exact is None else 0
                made = fit_of(resources, chosen, build.gpu, kernel.gpus, kernel.terms, exact, shift)
                known = answer, made, (resources, chosen)
            self._fits[key] = known
            return known[1]

        kernels = [k._replace(fits=tuple([fit(k, b) for b in k.builds])) for k in ptx.kernels]
        return ptx._replace(kernels=kernels)


class ShiftMemory:
    """Remembers how far ptxas was from the estimate, so that a figure holds steady in an edit."""

    def __init__(self) -> None:
        self.shifts: dict[tuple[str, str], int] = {}
        self._names: Sequence[str] = ()

    def follow_renames(self, names: Sequence[str]) -> None:
        if len(names) == len(self._names) and names != self._names:
            before = set(self._names)
            renamed = {a: b for a, b in zip(self._names, names, strict=True) if b not in before}
            self.shifts = {(renamed.get(k, k), gpu): n for (k, gpu), n in self.shifts.items()}
        self._names = names

    def learn_from(self, kernels: Sequence[AnalyzedKernel]) -> None:
        exact = ((each.name, fit) for each in kernels for fit in each.fits if fit.exact)
        self.shifts.update(((name, fit.gpu.name), fit.shift) for name, fit in exact)
        # A kernel may be gone only while its header is half typed.
        present = set(self._names)
        for key in [key for key in self.shifts if key[0] not in present][:-_SPARE_SHIFTS]:
            del self.shifts[key]
