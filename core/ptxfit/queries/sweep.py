"""What each launch bound does to a kernel and to all that shares it, and which is worth taking."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Gpu
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, Bound, KernelGroup
from ptxfit.model.resources import A_FEW_BYTES
from ptxfit.toolchain.jobs import JobResults

NO_FIGURES = "ptxas gave no figures."
_SHARE_OF_SPILLS_LEFT = 0.75

Outcomes = dict[object, KernelGroup | Unavailable]
"""A group under each bound that has been measured, by the bound's key."""


class Effect(NamedTuple):
    """One launch of one instance on one GPU, without a bound and under it."""

    name: str
    before: Fit
    after: Fit

    @property
    def gain(self) -> float:
        """In occupancy."""
        return self.after.ratio - self.before.ratio

    @property
    def is_worse(self) -> bool:
        return self.gain < 0 or self.after.spilled > self.before.spilled

    @property
    def spills_less(self) -> bool:
        """By a quarter or more, as a few bytes come and go with any change."""
        return self.after.spilled < self.before.spilled * _SHARE_OF_SPILLS_LEFT

    @property
    def may_break_the_launch(self) -> bool:
        return self.gain < 0 and (self.after.ratio <= 0 or self.before.needs_its_blocks)


class Trial(NamedTuple):
    bound: Bound
    effect: Effect | Unavailable
    """On the kernel and the GPU that are swept."""
    losses: Sequence[Effect] = ()
    """Its other instances, GPUs and launches that get worse, the worst first."""

    @property
    def fit(self) -> Fit | None:
        return self.effect.after if isinstance(self.effect, Effect) else None

    @property
    def failure(self) -> str | None:
        return None if isinstance(self.effect, Effect) else self.effect.reason

    @property
    def is_a_gain(self) -> bool:
        """Whether the swept kernel surely gains something, whatever that costs."""
        if not isinstance(effect := self.effect, Effect) or not self.is_safe:
            return False
        if effect.before.result.launch.threads_source == "assumed":
            return False
        # One that spills already gains nothing from spilling more.
        spills_more = 0 < effect.before.spilled < effect.after.spilled and effect.before.ratio > 0
        gains_blocks = effect.gain > 0 and effect.after.knows_every_limit and not spills_more
        return effect.spills_less or gains_blocks

    @property
    def is_safe(self) -> bool:
        """Whether it was measured, and every launch that works still will."""
        own = self.effect
        return isinstance(own, Effect) and not any(
            e.may_break_the_launch for e in (own, *self.losses)
        )


class Sweep(NamedTuple):
    """A kernel on one GPU: as it is, and under each bound."""

    group: KernelGroup
    kernel: AnalyzedKernel
    fit: Fit
    trials: Sequence[Trial]
    refusal: Unavailable | None = None

    @property
    def worth_offering(self) -> list[Trial]:
        """The rows that are a gain. Of those with the same figures, the one that costs least."""
        gains = ((each.fit.result, each) for each in self.trials if each.fit and each.is_a_gain)
        alike = grouped(((r.registers.count, r.static_shared, r.stack_bytes), e) for r, e in gains)
        return [min(own, key=lambda each: len(each.losses)) for own in alike.values()]

    @property
    def recommended(self) -> Trial | None:
        """The best row that costs nothing; else the cheapest that ends more than a few spills."""
        gains = [(e, e.effect) for e in self.worth_offering if isinstance(e.effect, Effect)]
        worthy = [(e, own) for e, own in gains if not (own.is_worse or e.losses or _is_idle(e))]
        if not worthy or all(own.after.spilled for _, own in worthy):
            worthy += ((each, own) for each, own in gains if _is_a_fair_trade(each, own))

        def merit(pair: tuple[Trial, Effect]) -> tuple[int, bool, bool, float]:
            trial, own = pair
            return -own.after.spilled, own.gain >= 0, not trial.bound.spills_to_shared, own.gain

        return max(worthy, key=merit)[0] if worthy else None


def sweep_query(
    group: KernelGroup, kernel: AnalyzedKernel, fit: Fit, outcomes: Outcomes
) -> Callable[[JobResults], Sweep]:
    """Return a query that sweeps one kernel of a group on the GPU of `fit`.

    The sweeps of one group share `outcomes`, as each bound is measured on all of it.
    """
    if isinstance(bounds := kernel.source.bounds(group, kernel, fit), Unavailable):
        return lambda results: Sweep(group, kernel, fit, (), bounds)

    def query(results: JobResults) -> Sweep:
        results.side_by_side(partial(measure, each, group, outcomes) for each in bounds)
        return sweep_of(group, kernel, fit, bounds, outcomes)

    return query


def measure(bound: Bound, group: KernelGroup, outcomes: Outcomes, results: JobResults) -> None:
    """Measure a bound, and if it spills, the same with spills to shared memory. Raises NotYet."""
    if bound.key not in outcomes:
        outcomes[bound.key] = bound.measure(group, results)
    outcome = outcomes[bound.key]
    fits = () if isinstance(outcome, Unavailable) else (f for each in outcome for f in each.fits)
    if bound.with_shared_spilling is not None and any(map(_may_spill_to_shared, fits)):
        measure(bound.with_shared_spilling, group, outcomes, results)


def sweep_of(
    group: KernelGroup,
    kernel: AnalyzedKernel,
    fit: Fit,
    bounds: Sequence[Bound],
    outcomes: Mapping[object, KernelGroup | Unavailable],
) -> Sweep:
    """Return the sweep of those bounds that have been measured."""

    def tried(bound: Bound) -> Trial:
        if isinstance(outcome := outcomes[bound.key], Unavailable):
            return Trial(bound, outcome)
        after = {(each.name, own.gpu): own for each in outcome for own in each.fits}
        own = Effect(kernel.name, fit, after[kernel.name, fit.gpu])
        others = (each for each in _effects(group, after) if each.is_worse)
        losses = [e for e in others if (e.name, e.before.result) != (own.name, fit.result)]
        losses.sort(key=lambda each: (each.gain, each.before.spilled - each.after.spilled))
        return Trial(bound, own, losses)

    trials = [tried(each) for each in bounds if each.key in outcomes]
    further = (each.bound.with_shared_spilling for each in trials if _may_spill_to_shared(each.fit))
    trials += [tried(each) for each in further if each is not None and each.key in outcomes]
    return Sweep(group, kernel, fit, trials)


def _may_spill_to_shared(fit: Fit | None) -> bool:
    """Return whether it spills, and so little that shared memory can take a good part."""
    if fit is None or not fit.spilled:
        return False
    room = fit.gpu.architecture.shared_per_block - fit.result.static_shared
    return (fit.result.stack_bytes or 0) * fit.demand.threads <= 2 * room


def _effects(group: KernelGroup, after: Mapping[tuple[str, Gpu], Fit]) -> Iterator[Effect]:
    """Yield the effect on each instance and GPU, for the launch that it is worst for."""
    for kernel in group:
        for fit in kernel.fits:
            under = after[kernel.name, fit.gpu]
            same = [
                (a, b) for a in fit.per_launch for b in under.per_launch if a.written == b.written
            ]
            effects = (Effect(kernel.name, *each) for each in same or [(fit, under)])
            yield min(effects, key=lambda each: each.gain)


def _is_idle(trial: Trial) -> bool:
    """Spills cost time in shared memory too, which is wasted where there are blocks enough."""
    assert isinstance(trial.effect, Effect)
    before = trial.effect.before
    return (
        trial.bound.spills_to_shared
        and not before.spilled
        and before.ratio >= before.target_occupancy
    )


def _is_a_fair_trade(trial: Trial, own: Effect) -> bool:
    """Return whether it ends the spills, and costs blocks only where it saves spills."""
    ends_them = own.before.spilled > A_FEW_BYTES and not own.after.spilled
    return ends_them and all(each.spills_less for each in trial.losses)
