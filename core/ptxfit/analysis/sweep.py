"""The launch bounds that would gain a kernel a block, and what each costs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Generic, NamedTuple, Protocol, TypeVar

from ptxfit.analysis.edits import with_directive
from ptxfit.analysis.exact import exact_in
from ptxfit.analysis.excerpt import Edit
from ptxfit.analysis.fit import Fit, fit_of
from ptxfit.analysis.plan import Build, PtxKernel
from ptxfit.hardware.gpus import Gpu
from ptxfit.hardware.limits import register_budget, resident_blocks
from ptxfit.registers.cap import honoured_min_blocks, honoured_threads, register_cap
from ptxfit.syntax.tree import Bounds
from ptxfit.toolchain.ptxas import Job, PtxasResult


class Bound(NamedTuple):
    directive: str
    cuda: str
    """What says the same in CUDA C++."""
    bounds: Bounds
    edit: Edit
    job: Job
    """Of the edited text, so that what is measured is what a fix writes."""


class Named(Protocol):
    """Any bound, whether it is written in PTX or in source."""

    @property
    def directive(self) -> str: ...

    @property
    def cuda(self) -> str: ...


_BoundT = TypeVar("_BoundT", bound=Named, covariant=True)


class Trial(NamedTuple, Generic[_BoundT]):
    bound: _BoundT
    fit: Fit | None
    failure: str | None


class Sweep(NamedTuple, Generic[_BoundT]):
    """A kernel on one GPU: as it is, and under each bound."""

    fit: Fit
    trials: Sequence[Trial[_BoundT]]


def bounds_to_try(kernel: PtxKernel, build: Build, fit: Fit) -> list[Bound]:
    """From the loosest to the tightest."""
    if fit.exact is None or build.excerpt is None or build.job is None or must_keep_its_cap(fit):
        return []
    bounds = []
    for name, value, cuda, changed in _directives(fit, kernel.gpus.able):
        edit = with_directive(kernel.definition, name, value)
        excerpt = build.excerpt.edited(edit)
        job = replace(build.job, fingerprint=excerpt.fingerprint, text=excerpt.text)
        bounds.append(Bound(f"{name} {value}", cuda, changed, edit, job))
    return bounds


def trial_of(kernel: PtxKernel, build: Build, bound: Bound, answer: PtxasResult) -> Trial[Bound]:
    resources = kernel.resources._replace(bounds=bound.bounds)
    if exact := exact_in(answer, kernel.name, resources):
        return Trial(bound, fit_of(resources, kernel.chosen, build.gpu, kernel.gpus, exact), None)
    errors = (each.text for each in answer.log.errors)
    failure = answer.fault.message if answer.fault else next(errors, "ptxas gave no figures.")
    return Trial(bound, None, failure)


def must_keep_its_cap(fit: Fit) -> bool:
    # A bound would also wake a `setmaxnreg` that ptxas has been dropping.
    return fit.resources.setmaxnreg is not None


def blocks_by_budget(fit: Fit) -> dict[int, int]:
    """Each cap on registers that ptxas takes and that would gain a block, the loosest first."""
    sm = fit.gpu.architecture
    now, most = (
        resident_blocks(fit.demand._replace(registers=n)) for n in (fit.demand.registers, 0)
    )
    budgets = {register_budget(sm, fit.demand.threads, n): n for n in range(now + 1, most + 1)}
    return {cap: blocks for cap, blocks in budgets.items() if cap >= (sm.min_register_cap or 1)}


def _directives(fit: Fit, gpus: Sequence[Gpu]) -> Iterator[tuple[str, int, str, Bounds]]:
    sm, bounds = fit.gpu.architecture, fit.resources.bounds
    bounded = honoured_threads(sm, bounds)
    for registers, blocks in blocks_by_budget(fit).items():
        # `.minnctapersm` counts blocks of the bound's size, which the launch may stay under.
        for asked in (blocks, *range(1, blocks)) if bounded and bounds.maxnreg is None else ():
            changed = bounds._replace(minnctapersm=asked)
            is_honoured = all(honoured_min_blocks(gpu.architecture, changed) for gpu in gpus)
            if is_honoured and register_cap(sm, changed, None).registers == registers:
                yield ".minnctapersm", asked, f"__launch_bounds__({bounded}, {asked})", changed
                break
        else:
            # The flag would be ignored by a kernel that has bounds of its own.
            is_free = not bounded and bounds.maxnreg is None
            cuda = f"-maxrregcount={registers}" if is_free else f"__maxnreg__({registers})"
            yield ".maxnreg", registers, cuda, bounds._replace(maxnreg=registers)
