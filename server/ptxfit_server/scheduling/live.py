"""The driver that follows edits: it keeps one file's analysis up with its text and its jobs.

The policy:

1. An analysis runs on a thread, so it never holds up the event loop. One runs at a time for each
   file. The next takes in all the edits that come meanwhile, and the overtaken one is dropped.
2. After an edit, requests wait for the new analysis, but never for ptxas or nvcc.
3. A tool's result, or a change on disk, is news. Requests do not wait for news. It is taken in at
   once if no more is coming, and else together with the rest: at most five times a second, and for
   at most a fiftieth of the time.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Set
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from ptxfit.files import Observation
from ptxfit.inputs.base import Input, InputFile
from ptxfit.model.analysis import FileAnalysis
from ptxfit.runner import analysis_beside_baseline
from ptxfit.toolchain.jobs import Job, JobResults, NotYet, PoolName, Read
from ptxfit.toolchain.search import FoundTools, find_nvcc, find_ptxas
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit_server.scheduling.job_queue import JobQueue, Pools

_log = logging.getLogger(__name__)
_T = TypeVar("_T")

# In characters. Up to about 2,000 lines, a trip to the worker would cost more than it frees.
_MOST_TO_PARSE_HERE = 80_000
_NEWS_SECONDS, _NEWS_SHARE = 0.2, 0.02
# Threads share one interpreter, so more would only slow the event loop. With two, a long analysis
# does not hold up that of another file.
_ANALYSES = ThreadPoolExecutor(2, "analysis")

ANALYSIS, FOLLOWED = "analysis", "followed"
"""The owners of the jobs whose results are news."""


class Subject(NamedTuple):
    file: InputFile
    ptxas_path: str | None = None


class LiveAnalysis:
    def __init__(
        self,
        make_input: Callable[[InputFile], Input],
        describe: Callable[[], Awaitable[Subject]],
        pools: Pools,
        workbench: Workbench,
        on_analysis: Callable[[], None],
        on_progress: Callable[[PoolName, int, int], None],
    ) -> None:
        self.input: Input | None = None
        self.analysis: FileAnalysis | None = None
        """The latest analysis, or None if that failed."""
        tools = Tools(workbench, FoundTools(()))
        self.queue = JobQueue(pools, tools, self._note_result, on_progress)
        self._make_input, self._describe, self._on_analysis = make_input, describe, on_analysis
        self._programs: tuple[FoundTools, FoundTools] | None = None
        self._changes = 0
        self._analyzed_at = self._can_draft_at = -1
        """The count of changes at the latest analysis, and at the latest that needed workers."""
        self._has_news = self._is_closed = False
        self._news_seconds = _NEWS_SECONDS
        self._news_timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None
        self._waiting: asyncio.Task[None] | None = None
        self._moved_on = asyncio.Event()
        self.note_change()

    @property
    def is_outdated(self) -> bool:
        """Whether the text or the settings have changed since the latest analysis."""
        return self._analyzed_at != self._changes and not self._is_closed

    @property
    def is_settled(self) -> bool:
        """Whether the latest analysis has all that the tools have to say of the newest text."""
        is_waiting = any(map(self.queue.is_pending, self.queue.wanted_by(ANALYSIS).values()))
        return not (self.is_outdated or self._has_news or is_waiting)

    def note_change(self, *, is_typing: bool = False) -> None:
        """Outdate the analysis: the text or the settings have changed."""
        self._changes += 1
        if is_typing:
            self.queue.pause()
        if self._waiting is not None:
            self._waiting.cancel()
        self._start()

    def note_change_on_disk(self, changed: Set[Observation]) -> None:
        if self.queue.forget_outdated(changed):
            self._has_news = True
            self._start()

    def retry(self) -> None:
        """Run the tools again where they crashed, timed out or failed."""
        if self.queue.forget_failures():
            self.note_change()

    def close(self) -> None:
        self._is_closed, self.analysis = True, None
        for each in (self._task, self._waiting, self._news_timer):
            if each is not None:
                each.cancel()
        self.queue.close()
        self._signal()

    async def current(self) -> FileAnalysis | None:
        """Return the analysis of the newest text, or None if it failed or the file is closed."""
        while self.is_outdated:
            await self._moved_on.wait()
        return self.analysis

    async def draft(self, lines: range) -> FileAnalysis | None:
        """Return an analysis of these lines, if that comes much sooner than `current` would."""
        while self.is_outdated:
            if self.input is None or (changes := self._changes) != self._can_draft_at:
                await self._moved_on.wait()
                continue
            draft = await asyncio.to_thread(self.input.draft, lines)
            if changes == self._changes:
                return draft if self.is_outdated else None
        return None

    async def settle(self, jobs_of: Callable[[FileAnalysis], Iterable[Job[Any]] | None]) -> None:
        """Wait until the analysis has taken in the results of these jobs. None stands for all."""
        while True:
            self._start()
            while self._task is not None and not self._task.done():
                await asyncio.wait([self._task])
            if self.analysis is None:
                return
            jobs = jobs_of(self.analysis)
            jobs = self.queue.wanted_by(ANALYSIS).values() if jobs is None else jobs
            if not (pending := list(filter(self.queue.is_pending, jobs))) and not self._has_news:
                return
            await self.queue.wait_for(pending)

    async def ask(self, query: Callable[[JobResults], _T]) -> _T:
        """Answer a query on a thread, running the jobs that it needs. Cancelling stops them."""
        owner = object()
        try:
            while not self._is_closed:
                results = self.results(waits_for_tools=True)
                try:
                    return await asyncio.to_thread(query, results)
                except NotYet:
                    self.queue.want(owner, {} if self._is_closed else results.asked)
                    await self.queue.wait_for(results.asked.values())
            raise asyncio.CancelledError
        finally:
            self.queue.want(owner, {})

    def results(self, *, waits_for_tools: bool = False) -> JobResults:
        """Return the results as they are now, for another thread to read."""
        known, tools = dict(self.queue.results), self.queue.tools
        return JobResults(known, tools, _MOST_TO_PARSE_HERE, waits_for_tools=waits_for_tools)

    def _start(self) -> None:
        if not self._is_closed and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._catch_up())

    def _note_result(self, job: Job[Any]) -> None:
        # A trial changes no figure, and new diagnostics make VS Code drop a menu that waits.
        is_news = any(job.key in self.queue.wanted_by(each) for each in (ANALYSIS, FOLLOWED))
        if not is_news or job.pool == "disk" or not job.is_news(self.queue.results[job.key]):
            return
        self._has_news = True
        if not self.queue.is_busy(job.pool):
            self._start()
        elif self._news_timer is None:
            loop = asyncio.get_running_loop()
            self._news_timer = loop.call_later(self._news_seconds, self._on_time)

    def _on_time(self) -> None:
        self._news_timer = None
        self._start()

    async def _catch_up(self) -> None:
        while self.is_outdated or self._has_news:
            changes, is_news, started = self._changes, not self.is_outdated, time.process_time()
            try:
                if (analysis := await self._analyzed(changes)) is None:
                    continue
            except Exception:
                _log.exception("The analysis failed; the next edit tries again.")
                analysis, self._has_news = None, False
                self.queue.forget_failures()
            if is_news:
                seconds_taken = time.process_time() - started
                self._news_seconds = max(_NEWS_SECONDS, seconds_taken / _NEWS_SHARE)
            if changes == self._changes:
                self.analysis, self._analyzed_at = analysis, changes
                self._signal()
                self._on_analysis()
            if self._news_timer is not None and not self.is_outdated:
                return

    async def _analyzed(self, changes: int) -> FileAnalysis | None:
        """Analyse the file, running what it cannot do without. None if an edit overtakes this."""
        subject = await self._describe()
        await self._find_programs(subject.ptxas_path)
        while changes == self._changes:
            self._has_news = False
            if self._news_timer is not None:
                self._news_timer.cancel()
                self._news_timer = None
            results = self.results()
            try:
                working = _ANALYSES.submit(self._analyze, subject.file, results)
                analysis = await asyncio.wrap_future(working)
            except NotYet:
                self.queue.want("essential", results.asked)
                if any(job.pool == "parse" for job in results.asked.values()):
                    self._can_draft_at = changes
                    self._signal()
                if changes == self._changes:
                    await self._wait_unless_overtaken(_quickest_of(results))
                continue
            self.queue.want(ANALYSIS, results.asked)
            self.queue.want("essential", {})
            # A job that ended during this analysis was no news then, as only now is it wanted.
            for key, job in results.asked.items():
                if key in self.queue.results and results.is_missing(job):
                    self._note_result(job)
            return analysis
        return None

    def _analyze(self, file: InputFile, results: JobResults) -> FileAnalysis:
        self.input = self.input or self._make_input(file)
        self.input.file = file
        return analysis_beside_baseline(self.input, results)

    async def _wait_unless_overtaken(self, jobs: Iterable[Job[Any]]) -> None:
        self._waiting = asyncio.create_task(self.queue.wait_for(jobs, is_urgent=False))
        await asyncio.wait([self._waiting])

    async def _find_programs(self, ptxas_path: str | None) -> None:
        job = Read(_programs, ptxas_path)
        while job.key not in self.queue.results:
            self.queue.want("programs", {job.key: job})
            await self.queue.wait_for([job])
        if (programs := self.results().need(job)) != self._programs:
            self._programs, tools = programs, Tools(self.queue.tools.workbench, programs[0])
            tools.nvcc = programs[1]
            self.queue.use(tools)

    def _signal(self) -> None:
        self._moved_on.set()
        self._moved_on.clear()


def _programs(ptxas_path: str | None) -> tuple[FoundTools, FoundTools]:
    ptxas = find_ptxas(ptxas_path, "the setting ptxfit.ptxasPath")
    return ptxas, find_nvcc(ptxas)


def _quickest_of(results: JobResults) -> Iterable[Job[Any]]:
    """An analysis may ask for a compile on its way to a file that it cannot do without."""
    quick = [each for each in results.missing().values() if each.pool in ("disk", "cuobjdump")]
    return quick or results.asked.values()
