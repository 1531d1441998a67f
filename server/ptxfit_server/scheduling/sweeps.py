"""The bounds being tried on a file's kernels. A trial lasts as long as its kernel is unchanged."""

import asyncio
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from ptxfit.findings import Unavailable
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.fit import Fit, fit_of
from ptxfit.model.kernel import AnalyzedKernel, Bound, KernelGroup
from ptxfit.queries.sweep import Outcomes, Sweep, measure, sweep_of
from ptxfit_server.scheduling.live import LiveAnalysis

_log = logging.getLogger(__name__)

_Key = tuple[str, object]


@dataclass
class _Trials:
    """The bounds that have been tried on one group. Each is measured on all of its GPUs."""

    outcomes: Outcomes = field(default_factory=dict)
    tasks: dict[object, asyncio.Task[None]] = field(default_factory=dict)
    """By the bound's key."""
    is_asked_for: bool = False


class Sweeps:
    def __init__(self, live: LiveAnalysis) -> None:
        self._live = live
        self._trials: dict[_Key, _Trials] = {}

    def start(self, group: KernelGroup, *, is_asked_for: bool) -> list[asyncio.Task[None]]:
        """Try the bounds of every GPU if the user asked, and else of the worst that has any."""
        tasks: list[asyncio.Task[None]] = []
        for fit in group[0].fits_worst_first:
            for bound in bounds_of(group, fit) if is_asked_for or not tasks else ():
                trials = self._trials.setdefault(_key_of(group), _Trials())
                trials.is_asked_for |= is_asked_for
                task = trials.tasks.get(bound.key)
                has_failed = isinstance(trials.outcomes.get(bound.key), Unavailable)
                if task is None or (is_asked_for and (has_failed or task.cancelled())):
                    trials.outcomes.pop(bound.key, None)
                    task = asyncio.create_task(self._measure(bound, group, trials.outcomes))
                    trials.tasks[bound.key] = task
                tasks.append(task)
        return tasks

    def so_far(self, group: KernelGroup, *, only_asked_for: bool = False) -> Iterator[Sweep]:
        """Yield the finished trials, with the edits and the settings that `group` has now."""
        trials = self._trials.get(_key_of(group)) if self._trials else None
        if trials is None or (only_asked_for and not trials.is_asked_for):
            return
        outcomes = {key: _refitted(each, group[0]) for key, each in trials.outcomes.copy().items()}
        for fit in group[0].fits_worst_first:
            if (sweep := sweep_of(group, group[0], fit, bounds_of(group, fit), outcomes)).trials:
                yield sweep

    def keep_for(self, analysis: FileAnalysis | None) -> None:
        """Cancel the trials of the kernels that this analysis does not have as they were."""
        names = {name for name, _ in self._trials}
        groups = (e for e in analysis.groups if e[0].name in names) if analysis and names else ()
        for key in self._trials.keys() - set(map(_key_of, groups)):
            for task in self._trials.pop(key).tasks.values():
                task.cancel()

    async def _measure(self, bound: Bound, group: KernelGroup, outcomes: Outcomes) -> None:
        try:
            await self._live.ask(partial(measure, bound, group, outcomes))
        except Exception:
            _log.exception("A bound could not be tried.")
            outcomes[bound.key] = Unavailable("It could not be tried. See ptxfit's log.")


def bounds_of(group: KernelGroup, fit: Fit) -> list[Bound]:
    """Return the bounds to try for one fit of the group's worst kernel."""
    bounds = group[0].source.bounds(group, group[0], fit)
    return [] if isinstance(bounds, Unavailable) else list(bounds)


def _key_of(group: KernelGroup) -> _Key:
    """Return the worst kernel's name, and all that the figures under a bound depend on."""
    compiled = (
        (each.source.key, each.why_stale, each.resources.host, each.gpus.able)
        for each in group
        if each.source.key is not None
    )
    return group[0].name, (*compiled, *(job.key for each in group for job in each.jobs))


def _refitted(outcome: KernelGroup | Unavailable, now: AnalyzedKernel) -> KernelGroup | Unavailable:
    """In PTX, a trial outlasts a change of block size or GPU that leaves ptxas's jobs alone."""
    if isinstance(outcome, Unavailable) or now.source.key is not None:
        return outcome
    fits = (
        fit_of(tried.resources, fit.chosen, fit.gpu, now.gpus, fit.terms, tried.exact)
        for tried, fit in zip(outcome[0].fits, now.fits, strict=True)
    )
    return [now._replace(fits=tuple(fits))]
