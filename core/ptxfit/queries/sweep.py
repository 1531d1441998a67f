"""The launch bounds that would gain a kernel a block, and what each costs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.hardware.limits import register_budget, resident_blocks
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, Bound, KernelGroup
from ptxfit.model.terms import RESOURCE_NAMES
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import listed

NO_FIGURES = "ptxas gave no figures."


class Trial(NamedTuple):
    bound: Bound
    outcome: Fit | Unavailable

    @property
    def fit(self) -> Fit | None:
        return self.outcome if isinstance(self.outcome, Fit) else None

    @property
    def failure(self) -> str | None:
        return None if isinstance(self.outcome, Fit) else self.outcome.reason


class Sweep(NamedTuple):
    """A kernel on one GPU: as it is, and under each bound."""

    fit: Fit
    trials: Sequence[Trial]
    refusal: Unavailable | None = None


def sweep_query(
    group: KernelGroup, kernel: AnalyzedKernel, fit: Fit
) -> Callable[[JobResults], Sweep]:
    """Return a query that measures every bound on one kernel of a group, for the GPU of `fit`."""
    if isinstance(bounds := kernel.source.bounds(group, kernel, fit), Unavailable):
        return lambda results: Sweep(fit, (), bounds)
    outcomes: dict[Bound, Fit | Unavailable] = {}

    def measure(bound: Bound, results: JobResults) -> Trial:
        if bound not in outcomes:
            outcomes[bound] = bound.measure([kernel], results)
        return Trial(bound, outcomes[bound])

    return lambda results: Sweep(fit, results.side_by_side(partial(measure, e) for e in bounds))


def why_no_bounds(fit: Fit) -> Unavailable | None:
    """Return why no bound is worth trying in any language, or None if one is."""
    occupancy = fit.result.occupancy
    if fit.exact is None or occupancy is None:
        return Unavailable("ptxas gave no figures for this kernel, so no bound can be tried.")
    # A bound would also wake a `setmaxnreg` that ptxas has been dropping.
    if fit.resources.setmaxnreg is not None:
        cause = "setmaxnreg shares out the kernel's cap, so a lower one can hang"
        return Unavailable(f"No bound is tried: {cause}.")
    if blocks_by_budget(fit):
        return None
    cause = "ptxas takes no cap that is low enough"
    if others := [RESOURCE_NAMES[each] for each in occupancy.limiters if each != "registers"]:
        cause = f"the kernel is limited by {listed(others)}"
    return Unavailable(f"No bound would gain a block, as {cause}.")


def blocks_by_budget(fit: Fit) -> dict[int, int]:
    """Return the blocks under each cap that ptxas takes and that gains one, the loosest first."""
    sm = fit.gpu.architecture
    now, most = resident_blocks(fit.demand), resident_blocks(fit.demand._replace(registers=0))
    budgets = {register_budget(sm, fit.demand.threads, n): n for n in range(now + 1, most + 1)}
    return {cap: blocks for cap, blocks in budgets.items() if cap >= (sm.min_register_cap or 1)}
