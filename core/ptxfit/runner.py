"""The driver for callers that wait for the final figures: the library and the commands."""

import contextlib
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, NamedTuple, Self, TypeVar

from ptxfit.inputs.base import Input
from ptxfit.model.analysis import FileAnalysis
from ptxfit.toolchain.jobs import Job, JobResults, NotYet, PoolName, SharedRead
from ptxfit.toolchain.tools import Tools, usable_cores

_T = TypeVar("_T")

# In characters. For less, the workers would save little more than they take to start.
_LEAST_FOR_WORKERS = 1_500_000
# In seconds. A Ctrl-C that comes just before a wait, or to another thread, is seen only after it.
_LONGEST_WAIT = 0.1
_OF_PYTHON: tuple[PoolName, ...] = ("parse", "addresses")


def analysis_beside_baseline(source: Input, results: JobResults) -> FileAnalysis:
    """Analyse an input, and hold it against the baseline that its settings name. Raises NotYet."""
    analysis, file = source.analyze(results), source.file
    # A buffer that is no file has no records.
    if analysis.chosen.settings.baseline is None or (file.editor and file.path is None):
        return analysis
    from ptxfit.baseline.comparison import with_baseline  # Most runs have none.

    folder = os.path.dirname(file.editor.path) if file.editor else os.curdir
    return with_baseline(analysis, folder, results)


class FileOutcome(NamedTuple):
    path: str | None
    analysis: FileAnalysis | Exception
    """An exception is what kept the file from being analysed."""
    tool_failures: tuple[str, ...]
    """A sentence on each tool that was found, and then failed. The analysis has done without it."""


class _Task(Generic[_T]):
    """A query, and the results that it has asked for so far."""

    def __init__(self, query: Callable[[JobResults], _T], path: str | None = None) -> None:
        self.query, self.path = query, path
        self.known: dict[Hashable, Any] = {}
        self.awaited: dict[Hashable, Future[Any]] = {}
        self.pool: PoolName = "disk"
        self.begun = 0
        self.answers: list[_T | Exception] = []
        """Holds the answer once there is one, or what the query or one of its jobs has raised."""


class Batch:
    """Repeats "ask, and run the jobs that are missing" on every core, until there is an answer."""

    def __init__(
        self,
        tools: Tools,
        uses_workers: bool = False,
        on_wait: Callable[[PoolName, str | None, int, int], None] | None = None,
    ) -> None:
        """`on_wait` gets a job's pool and file, and how many runs have ended and begun."""
        self.expected_characters = 0
        """How much PTX is known to be coming."""
        self._tools, self._on_wait, self._cores = tools, on_wait, usable_cores()
        self._uses_workers = uses_workers and self._cores > 1
        self._programs = ThreadPoolExecutor(self._cores, "tools")
        self._parsers = ThreadPoolExecutor(self._cores, "parse")
        self._shared: dict[Hashable, Future[Any]] = {}
        """The runs of ptxas, which several files may need."""
        self._shared_reads: dict[Hashable, Any] = {}
        self._tool_failures: dict[Hashable, str] = {}
        self._running: set[threading.Event] = set()
        self._ended = SimpleQueue[tuple[_Task[Any], Hashable]]()
        self._characters_seen = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Return once every process and scratch folder is gone."""
        for pool in (self._programs, self._parsers):
            pool.shutdown(wait=False, cancel_futures=True)
        for stop in self._running.copy():
            stop.set()
            self._tools.workbench.kill_the_worker_of(stop)
        for pool in (self._programs, self._parsers):
            pool.shutdown()
        self._tools.workbench.close()

    def answer(self, query: Callable[[JobResults], _T]) -> _T:
        self._advance(task := _Task(query))
        return _unless_raised(self._finish(task))

    def analyses(
        self, inputs: Iterable[Input], beside_baselines: bool = False
    ) -> Iterator[FileAnalysis]:
        """Yield the analyses in order, and raise what any of them raises."""
        return (_unless_raised(each.analysis) for each in self.outcomes(inputs, beside_baselines))

    def outcomes(self, inputs: Iterable[Input], beside_baselines: bool) -> Iterator[FileOutcome]:
        """Yield the outcomes in order. The tools work on the next files while one is waited for."""
        ahead: deque[_Task[FileAnalysis]] = deque()
        for each in inputs:
            self._characters_seen += len(each.file.text)
            query = partial(analysis_beside_baseline, each) if beside_baselines else each.analyze
            ahead.append(_Task(query, each.file.path))
            self._advance(ahead[-1])
            while not self._ended.empty():
                self._take_a_result()
            while ahead and (ahead[0].answers or len(ahead) > each.files_ahead * self._cores):
                yield self._outcome_of(ahead.popleft())
        while ahead:
            yield self._outcome_of(ahead.popleft())

    def _outcome_of(self, task: _Task[FileAnalysis]) -> FileOutcome:
        analysis = self._finish(task)
        failures = map(self._tool_failures.get, task.known) if self._tool_failures else ()
        return FileOutcome(task.path, analysis, tuple(dict.fromkeys(filter(None, failures))))

    def _finish(self, task: _Task[_T]) -> _T | Exception:
        while not task.answers:
            if self._on_wait is not None and task.pool not in _OF_PYTHON:
                self._on_wait(task.pool, task.path, *self._progress_of(task))
            self._take_a_result()
        return task.answers[0]

    def _progress_of(self, task: _Task[Any]) -> tuple[int, int]:
        """Files share the runs of ptxas, so all of those count. Else only the task's own do."""
        if task.pool == "ptxas":
            return max(len(self._shared) - len(self._running), 0), len(self._shared)
        return task.begun - len(task.awaited), task.begun

    def _take_a_result(self) -> None:
        task, key = self._next_to_end()
        try:
            task.known[key] = task.awaited.pop(key).result()
        except Exception as error:
            task.answers.append(error)
        if not task.awaited:
            self._advance(task)

    def _next_to_end(self) -> tuple[_Task[Any], Hashable]:
        while True:
            with contextlib.suppress(Empty):
                return self._ended.get(timeout=_LONGEST_WAIT)

    def _advance(self, task: _Task[Any]) -> None:
        """Ask the query until it has its answer, or has to wait for a job."""
        try:
            while not (task.answers or task.awaited):
                self._ask(task)
        except Exception as error:
            task.answers.append(error)

    def _ask(self, task: _Task[Any]) -> None:
        results = JobResults(task.known, self._tools, self._most_to_parse_here)
        try:
            task.answers.append(task.query(results))
        except NotYet:
            for key, job in results.missing().items():
                if isinstance(job, SharedRead):
                    if key not in self._shared_reads:
                        self._shared_reads[key] = job.run_here(self._tools)
                    task.known[key] = self._shared_reads[key]
                elif job.pool == "disk" or (job.pool == "addresses" and not self._has_much):
                    task.known[key] = job.run_here(self._tools)
                else:
                    task.awaited[key], task.pool = self._start(job), job.pool
                    task.begun += 1
                    task.awaited[key].add_done_callback(partial(self._note_end, task, key))

    def _note_end(self, task: _Task[Any], key: Hashable, _: object) -> None:
        self._ended.put((task, key))

    def _start(self, job: Job[_T]) -> Future[_T]:
        if (future := self._shared.get(job.key)) is None:
            self._running.add(stop := threading.Event())
            pool = self._parsers if job.pool in _OF_PYTHON else self._programs
            future = pool.submit(self._run, job, stop)
            future.add_done_callback(lambda _: self._running.discard(stop))
            if job.pool == "ptxas":
                self._shared[job.key] = future
        return future

    def _run(self, job: Job[_T], stop: threading.Event) -> _T:
        result = job.run(self._tools, stop)
        if (failure := self._tools.workbench.runner.failures.get(stop)) is not None:
            self._tool_failures[job.key] = failure
        return result

    @property
    def _most_to_parse_here(self) -> float:
        if not self._uses_workers:
            return math.inf
        return 0 if self._has_much else _LEAST_FOR_WORKERS

    @property
    def _has_much(self) -> bool:
        """Whether there is enough PTX to keep workers busy."""
        characters = max(self.expected_characters, self._characters_seen)
        return self._uses_workers and characters >= _LEAST_FOR_WORKERS


def _unless_raised(answer: _T | Exception) -> _T:
    if isinstance(answer, Exception):
        raise answer
    return answer
