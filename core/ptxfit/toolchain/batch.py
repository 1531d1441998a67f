"""Answers to many jobs, for a caller that waits for them."""

from collections.abc import Callable, Iterable

from ptxfit.toolchain.pool import Pool, Run
from ptxfit.toolchain.ptxas import Job, JobKey, PtxasResult, answer_without_tools
from ptxfit.toolchain.search import FoundTools

# After this many, ptxas itself is taken to hang, and no further job waits out its limit.
MOST_TIMEOUTS_IN_A_ROW = 2


class Batch:
    """`on_progress` gets the number of jobs answered, and the number started."""

    def __init__(
        self, pool: Pool, search: FoundTools, on_progress: Callable[[int, int], None] | None = None
    ) -> None:
        self.search = search
        self._pool = pool
        self._on_progress = on_progress
        self._runs: dict[JobKey, Run[PtxasResult]] = {}
        self._answers: dict[JobKey, PtxasResult] = {}
        self._timeouts: list[PtxasResult] = []

    def has_answered(self, jobs: Iterable[Job]) -> bool:
        runs = (self._runs.get(job.key) for job in jobs)
        return all(run.answer.done() for run in runs if run is not None)

    def start(self, jobs: Iterable[Job]) -> None:
        for job in jobs if self.search.problem is None else ():
            if job.key not in self._runs and job.key not in self._answers and not self._hangs:
                self._runs[job.key] = self._pool.submit(self.search, job)

    def answer_to(self, job: Job) -> PtxasResult:
        if answer := answer_without_tools(self.search, job):
            return answer
        if job.key not in self._answers:
            self.start([job])
            if self._on_progress is not None:
                self._on_progress(len(self._answers), len(self._answers) + len(self._runs))
            self._answers[job.key] = self._wait_for(job)
        return self._answers[job.key]

    @property
    def _hangs(self) -> bool:
        return len(self._timeouts) >= MOST_TIMEOUTS_IN_A_ROW

    def _wait_for(self, job: Job) -> PtxasResult:
        run = self._runs.pop(job.key, None)
        if run is None or (self._hangs and not run.answer.done()):
            if run is not None:
                run.stop.set()
            return self._timeouts[0]
        answer = run.answer.result()
        if answer.timed_out:
            self._timeouts.append(answer)
        elif not self._hangs:
            self._timeouts.clear()
        return answer
