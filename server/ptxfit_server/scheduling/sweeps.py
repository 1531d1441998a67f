"""The bounds being tried on a file's kernels. A trial lasts as long as its kernel is unchanged."""

import asyncio
import logging
from collections.abc import Iterator
from functools import partial

from ptxfit.findings import Unavailable
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.fit import Fit, fit_of
from ptxfit.model.kernel import AnalyzedKernel, Bound, KernelGroup
from ptxfit.queries.sweep import Sweep, Trial
from ptxfit_server.scheduling.live import LiveAnalysis

_log = logging.getLogger(__name__)

Measuring = asyncio.Task[Fit | Unavailable]
_Key = tuple[str, object]


class Sweeps:
    def __init__(self, live: LiveAnalysis) -> None:
        self._live = live
        self._trials: dict[_Key, dict[str, Measuring]] = {}
        """By kernel and GPU, and then by the bound's directive."""
        self._asked_for: set[_Key] = set()

    def start(self, group: KernelGroup, *, is_asked_for: bool) -> list[Measuring]:
        """Try the bounds on every GPU if the user asked, and else on the worst where one gains."""
        tasks: list[Measuring] = []
        for fit in group[0].fits_worst_first:
            for bound in bounds_of(group, fit) if is_asked_for or not tasks else ():
                trials = self._trials.setdefault(key := _key_of(group, fit), {})
                task = trials.get(bound.directive)
                if task is None or (is_asked_for and _has_failed(task)):
                    trials[bound.directive] = asyncio.create_task(self._measure(bound, group))
                tasks.append(trials[bound.directive])
                if is_asked_for:
                    self._asked_for.add(key)
        return tasks

    def so_far(self, group: KernelGroup, *, only_asked_for: bool = False) -> Iterator[Sweep]:
        """Yield the finished trials, with the edits and the settings that `group` has now."""
        for fit in group[0].fits_worst_first if self._trials else ():
            tasks = self._trials.get(key := _key_of(group, fit))
            if not tasks or (only_asked_for and key not in self._asked_for):
                continue
            pairs = ((bound, tasks.get(bound.directive)) for bound in bounds_of(group, fit))
            trials = [
                Trial(bound, _refitted(task.result(), group[0], fit))
                for bound, task in pairs
                if task is not None and task.done() and not task.cancelled()
            ]
            if trials:
                yield Sweep(fit, trials)

    def keep_for(self, analysis: FileAnalysis | None) -> None:
        """Cancel the trials of the kernels that this analysis does not have as they were."""
        names = {name for name, _ in self._trials}
        groups = (e for e in analysis.groups if e[0].name in names) if analysis and names else ()
        for key in self._trials.keys() - {_key_of(e, fit) for e in groups for fit in e[0].fits}:
            self._asked_for.discard(key)
            for task in self._trials.pop(key).values():
                task.cancel()

    async def _measure(self, bound: Bound, group: KernelGroup) -> Fit | Unavailable:
        try:
            return await self._live.ask(partial(bound.measure, group))
        except Exception:
            _log.exception("A bound could not be tried.")
            return Unavailable("It could not be tried. See ptxfit's log.")


def bounds_of(group: KernelGroup, fit: Fit) -> list[Bound]:
    """Return the bounds to try for one fit of the group's worst kernel."""
    bounds = group[0].source.bounds(group, group[0], fit)
    return [] if isinstance(bounds, Unavailable) else list(bounds)


def _key_of(group: KernelGroup, fit: Fit) -> _Key:
    """Return the worst kernel's name, and all that ptxas's figures under a bound depend on."""
    worst, jobs = group[0], (each.build_of(fit).job for each in group)
    compiled = worst.source.key and (worst.source.key, worst.why_stale, fit.gpu)
    return worst.name, (compiled, *(job and job.key for job in jobs))


def _refitted(outcome: Fit | Unavailable, kernel: AnalyzedKernel, fit: Fit) -> Fit | Unavailable:
    """In PTX, a trial outlasts a change of block size or GPU that leaves ptxas's job as it is."""
    if isinstance(outcome, Unavailable) or kernel.source.key is not None:
        return outcome
    return fit_of(outcome.resources, fit.chosen, fit.gpu, kernel.gpus, fit.terms, outcome.exact)


def _has_failed(task: Measuring) -> bool:
    return task.done() and (task.cancelled() or isinstance(task.result(), Unavailable))
