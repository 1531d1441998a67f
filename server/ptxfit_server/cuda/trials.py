"""Sweeps of one file's kernels. Each bound is a compile, so they last only as long as the text."""

import asyncio
import logging
from collections.abc import Iterator

from ptxfit.analysis.fit import Fit
from ptxfit.analysis.sweep import Sweep, Trial
from ptxfit.source.cuda_sweep import (
    SourceBound,
    attempt_of,
    plan_attempt,
    source_bounds,
    trial_in,
    why_no_source_bounds,
)
from ptxfit.toolchain.ptxas import Job, PtxasResult, answer_without_tools
from ptxfit_server.cuda.views import Shown

_log = logging.getLogger(__name__)

Measuring = asyncio.Task[Trial[SourceBound]]


class Trials:
    def __init__(self) -> None:
        self._by_kernel: dict[object, dict[Fit, list[Measuring]]] = {}
        self._asked_for: set[object] = set()

    def start(self, shown: Shown, *, is_asked_for: bool) -> list[Measuring]:
        """On every GPU if the user asked for it; else on the worst where a bound gains a block."""
        key = _key_of(shown)
        sweeps = self._by_kernel.setdefault(key, {})
        self._asked_for |= {key} if is_asked_for else set()
        for fit in shown.worst.fits_worst_first:
            if fit not in sweeps and (is_asked_for or not any(sweeps.values())):
                bounds = source_bounds(shown.plan, shown.kernel, fit)
                sweeps[fit] = [asyncio.create_task(_measure(shown, fit, each)) for each in bounds]
        return [task for tasks in sweeps.values() for task in tasks]

    def so_far(self, shown: Shown, *, only_asked_for: bool = False) -> Iterator[Sweep[SourceBound]]:
        key = _key_of(shown)
        if not shown.is_stale and (key in self._asked_for or not only_asked_for):
            for fit, tasks in self._by_kernel.get(key, {}).items():
                if trials := [each.result() for each in tasks if each.done()]:
                    yield Sweep(fit, trials)

    async def sweep(self, shown: Shown) -> list[Sweep[SourceBound]] | str:
        if not (tasks := self.start(shown, is_asked_for=True)):
            return why_no_source_bounds(shown.plan, shown.kernel, shown.fit)
        await asyncio.wait(tasks)
        return list(self.so_far(shown)) or "The kernel changed during the sweep. Run it again."

    def keep_for(self, shown: list[Shown]) -> None:
        kept = {_key_of(each) for each in shown if not each.is_stale}
        for key in self._by_kernel.keys() - kept:
            self._asked_for.discard(key)
            for task in (task for tasks in self._by_kernel.pop(key).values() for task in tasks):
                task.cancel()

    def clear(self) -> None:
        self.keep_for([])


def _key_of(shown: Shown) -> object:
    """Changes with anything that a trial's figures depend on, bar the file's own text."""
    builds = (
        build.job and build.job.key
        for each in shown.kernel.instances
        for build in each.planned.builds
    )
    return shown.kernel.home, shown.plan.recipe, tuple(builds), shown.fit.exact is None


async def _measure(shown: Shown, fit: Fit, bound: SourceBound) -> Trial[SourceBound]:
    translation = shown.translation
    slots, ptxas = translation.host.slots, translation.ptxas

    async def answer(job: Job) -> PtxasResult:
        # Not in the file's own queue, where new diagnostics would make VS Code drop the menu.
        async with slots.free:
            return answer_without_tools(ptxas, job) or await slots.finish(
                slots.pool.submit(ptxas, job)
            )

    try:
        about = shown.plan, shown.kernel.home, bound, fit, translation.figures.unsaved
        attempt = await asyncio.to_thread(attempt_of, *about)
        module = await translation.compiles.compile(attempt.job)
        plan = plan_attempt(shown.plan, attempt, module, shown.kernel.instances)
        jobs = [job for job in plan.jobs if not job.lists]
        answers = dict(zip(jobs, await asyncio.gather(*map(answer, jobs)), strict=True))
        return trial_in(attempt, module, plan, fit, answers.get)
    except Exception:
        _log.exception("A bound could not be tried.")
        return Trial(bound, None, "It could not be tried. See ptxfit's log.")
