"""One document's ptxas runs: which wait, which go on, and what they answered.

An answer is kept under its job's key, which changes with the text. So one for older text can never
be taken for the present text's.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ptxfit.toolchain.batch import MOST_TIMEOUTS_IN_A_ROW
from ptxfit.toolchain.pool import Pool, Run, usable_cores
from ptxfit.toolchain.process import Stopped
from ptxfit.toolchain.ptxas import Fault, Job, JobKey, PtxasResult, answer_without_tools
from ptxfit.toolchain.search import FoundTools
from ptxfit_server.progress import Progress

_log = logging.getLogger(__name__)

_T = TypeVar("_T")

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.25, 1.0
# Enough for an undo to find its figures again.
_SPARE_ANSWERS, _SPARE_LISTINGS = 256, 4


class Slots:
    """The runs of all documents together leave the machine room for the editor."""

    def __init__(self) -> None:
        self.pool = Pool(
            min(max(usable_cores() // 2, 2), 4), is_guarded=True, is_in_the_background=True
        )
        self.free = asyncio.Semaphore(self.pool.workers)

    async def finish(self, run: Run[_T]) -> _T:
        """Cancelling this kills the program."""
        try:
            return await asyncio.wrap_future(run.answer)
        finally:
            run.stop.set()


class Assembly:
    def __init__(self, slots: Slots, progress: Progress, on_answer: Callable[[], None]) -> None:
        self._slots = slots
        self._progress = progress
        self._on_answer = on_answer
        self._search = FoundTools(())
        self._answers: dict[JobKey, PtxasResult] = {}
        self._shown: set[JobKey] = set()
        self._waiting: dict[JobKey, Job] = {}
        self._running: dict[JobKey, Run[PtxasResult]] = {}
        self._trials: dict[JobKey, Sequence[Job]] = {}
        self._asked_for: set[JobKey] = set()
        self._workers: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._not_before = self._last_run_seconds = 0.0
        self._done = self._timeouts_in_a_row = 0

    @property
    def is_idle(self) -> bool:
        return not self._waiting and not self._running

    def answer_to(self, job: Job) -> PtxasResult | None:
        return answer_without_tools(self._search, job) or self._answers.get(job.key)

    def has_trials(self, job: Job, only_asked_for: bool) -> bool:
        return job.key in (self._asked_for if only_asked_for else self._trials)

    def pause(self) -> None:
        """The user is typing. The longer a run takes, the more a premature one wastes."""
        pause = min(max(self._last_run_seconds / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        self._not_before = time.monotonic() + pause

    def want(self, jobs: Iterable[Job], search: FoundTools) -> None:
        """The jobs of the newest text. Any other run is killed."""
        if search != self._search:
            self._keep_only({})
            self._answers.clear()
            self._search = search
        wanted = {job.key: job for job in jobs}
        self._shown = set(wanted)
        self._trials = {key: trials for key, trials in self._trials.items() if key in wanted}
        self._asked_for &= self._shown
        wanted |= {job.key: job for trials in self._trials.values() for job in trials}
        self._keep_only(wanted)
        self._enqueue(wanted.values())

    def want_too(self, jobs: Sequence[Job]) -> None:
        """More jobs of the same text."""
        self._shown.update(job.key for job in jobs)
        self._enqueue(jobs)

    def try_out(self, job: Job, trials: Sequence[Job], is_asked_for: bool) -> None:
        """Run `trials` next, and for as long as `job` is wanted."""
        if is_asked_for:
            self._asked_for.add(job.key)
        self._trials[job.key] = trials
        self._enqueue(trials)

    async def wait_for(self, jobs: Sequence[Job], seconds: float | None) -> None:
        """Until each is answered or no longer wanted."""
        self._waiting = {job.key: job for job in jobs if job.key in self._waiting} | self._waiting
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while any(job.key in self._waiting or job.key in self._running for job in jobs):
                    await self._changed.wait()

    def forget_faults(self) -> bool:
        """Whether there were any."""
        before = len(self._answers)
        self._answers = {
            key: each
            for key, each in self._answers.items()
            if each.fault is None and not isinstance(each.listing, str)
        }
        return len(self._answers) < before

    def close(self) -> None:
        self._keep_only({})

    def _keep_only(self, wanted: dict[JobKey, Job]) -> None:
        for key in self._running.keys() - wanted.keys():
            self._running.pop(key).stop.set()
        self._waiting = {key: wanted[key] for key in self._waiting if key in wanted}
        spare = [key for key in self._answers if key not in wanted]
        listings = [key for key in spare if self._answers[key].listing]
        for key in {*spare[:-_SPARE_ANSWERS], *listings[:-_SPARE_LISTINGS]}:
            del self._answers[key]
        self._note_change()

    def _enqueue(self, jobs: Iterable[Job]) -> None:
        known = self._waiting.keys() | self._running.keys()
        new = {job.key: job for job in jobs if job.key not in known and not self.answer_to(job)}
        # The kernel just edited goes ahead of those that have waited since the file was opened.
        self._waiting = new | self._waiting
        self._workers = {each for each in self._workers if not each.done()}
        while self._waiting and len(self._workers) < self._slots.pool.workers:
            self._workers.add(asyncio.create_task(self._work()))

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(self._not_before - time.monotonic())
            async with self._slots.free:
                if self._waiting and time.monotonic() >= self._not_before:
                    await self._run(self._waiting.pop(next(iter(self._waiting))))

    async def _run(self, job: Job) -> None:
        run = self._running[job.key] = self._slots.pool.submit(self._search, job)
        self._progress.show(self._done, self._done + len(self._running) + len(self._waiting))
        started = time.monotonic()
        try:
            answer = await asyncio.wrap_future(run.answer)
        except Stopped:
            return
        except Exception:
            _log.exception("A run of ptxas failed.")
            answer = PtxasResult(
                fault=Fault("unusable", "ptxas could not be run. See ptxfit's log.")
            )
        if self._running.get(job.key) is run:
            del self._running[job.key]
            answered = [job.key]
            self._timeouts_in_a_row = self._timeouts_in_a_row + 1 if answer.timed_out else 0
            if self._timeouts_in_a_row >= MOST_TIMEOUTS_IN_A_ROW:
                answered += self._waiting
                self._waiting, self._timeouts_in_a_row = {}, 0
            self._answers |= dict.fromkeys(answered, answer)
            self._last_run_seconds = time.monotonic() - started
            self._done += 1
            self._note_change()
            # A trial changes no figure, and new diagnostics make VS Code drop a menu that waits.
            if not self._shown.isdisjoint(answered):
                self._on_answer()

    def _note_change(self) -> None:
        self._changed.set()
        self._changed.clear()
        if self.is_idle:
            self._done = 0
            self._progress.hide()
