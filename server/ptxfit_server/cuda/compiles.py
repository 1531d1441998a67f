"""One file's nvcc runs. A result is kept under its job, which holds the text that it is for."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from ptxfit.files import Stamp
from ptxfit.source.cuda_plan import Module
from ptxfit.syntax.outline import outline_of
from ptxfit.toolchain.nvcc import Compiled, CompileJob, Nvcc
from ptxfit.toolchain.search import FoundTools
from ptxfit_server.assembly import Slots
from ptxfit_server.digests import DigestCache
from ptxfit_server.progress import Progress
from ptxfit_server.worker import Worker

_log = logging.getLogger(__name__)

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 2.0


class Compiles:
    def __init__(
        self, slots: Slots, worker: Worker, progress: Progress, on_all_done: Callable[[], None]
    ) -> None:
        self.last_seconds = 0.0
        """Of the slowest compile lately: one from the cache says nothing of the next."""
        self._slots = slots
        self._worker = worker
        self._progress = progress
        self._on_all_done = on_all_done
        self._nvcc = Nvcc(FoundTools(()), slots.pool.runner, slots.pool.cache)
        self._results: dict[CompileJob, Module] = {}
        self._running: dict[CompileJob, asyncio.Task[None]] = {}
        self._digests: dict[object, DigestCache] = {}
        self._not_before = 0.0
        progress.on_cancel = self._give_up

    @property
    def headers(self) -> set[Stamp]:
        return {stamp for each in self._results.values() for stamp in each.compiled.headers}

    @property
    def is_running(self) -> bool:
        return bool(self._running)

    def result(self, job: CompileJob) -> Module | None:
        return self._results.get(job)

    def pause(self) -> None:
        """The user is typing."""
        pause = min(max(self.last_seconds / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        self._not_before = time.monotonic() + pause

    def want(self, jobs: Sequence[CompileJob], search: FoundTools) -> None:
        """Any other run is killed."""
        if search != self._nvcc.search:
            self.forget()
            self._nvcc = Nvcc(search, self._slots.pool.runner, self._slots.pool.cache)
        self._results = {job: self._results[job] for job in jobs if job in self._results}
        for job in self._running.keys() - set(jobs):
            self._running.pop(job).cancel()
        for job in jobs:
            if job not in self._results and job not in self._running:
                self._running[job] = asyncio.create_task(self._run(job))
        if not self._running:
            self._progress.hide()

    def forget(self) -> None:
        self.want((), self._nvcc.search)

    def forget_failures(self) -> bool:
        """Whether there were any."""
        failed = [job for job, each in self._results.items() if each.compiled.failure]
        for job in failed:
            del self._results[job]
        return bool(failed)

    async def wait(self) -> None:
        while running := [each for each in self._running.values() if not each.done()]:
            await asyncio.wait(running)

    async def compile(self, job: CompileJob, digests: DigestCache | None = None) -> Module:
        async with self._slots.free:
            started = time.monotonic()
            run = self._slots.pool.start(partial(self._nvcc.compile, job))
            compiled = await self._slots.finish(run)
        self.last_seconds = max(time.monotonic() - started, self.last_seconds / 2)
        return Module(compiled, *await (digests or DigestCache(self._worker)).update(compiled.ptx))

    async def _run(self, job: CompileJob) -> None:
        while (pause := self._not_before - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        self._show_progress()
        digests = self._digests.setdefault(job.target, DigestCache(self._worker))
        try:
            self._results[job] = await self.compile(job, digests)
        except Exception:
            _log.exception("A run of nvcc failed.")
            self._results[job] = _failed("nvcc could not be run. See ptxfit's log.")
        del self._running[job]
        self._show_progress()
        if not self._running:
            self._on_all_done()

    def _show_progress(self) -> None:
        if self._running:
            self._progress.show(len(self._results), len(self._results) + len(self._running))
        else:
            self._progress.hide()

    def _give_up(self) -> None:
        while self._running:
            job, task = self._running.popitem()
            task.cancel()
            self._results[job] = _failed("The compile was cancelled. Save the file to try again.")
        self._progress.hide()
        self._on_all_done()


def _failed(failure: str) -> Module:
    return Module(Compiled(failure=failure), outline_of(""), ())
