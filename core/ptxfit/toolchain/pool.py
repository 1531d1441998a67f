"""Runs jobs in the background, a bounded number at once."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Generic, NamedTuple, Self, TypeVar

from ptxfit.toolchain.process import Runner
from ptxfit.toolchain.ptxas import Job, Ptxas, PtxasResult
from ptxfit.toolchain.search import FoundTools

if TYPE_CHECKING:
    from ptxfit.toolchain.cache import DiskCache

# A large kernel takes ptxas hundreds of megabytes.
_MOST_WORKERS = 16


_T = TypeVar("_T")


class Run(NamedTuple, Generic[_T]):
    answer: Future[_T]
    stop: threading.Event
    """Setting it kills the program."""


class Pool:
    def __init__(
        self,
        workers: int,
        *,
        is_guarded: bool,
        is_cached: bool = True,
        is_in_the_background: bool = False,
    ) -> None:
        self.workers = workers
        self._threads = ThreadPoolExecutor(workers, "ptxas")
        self.runner = Runner(is_guarded, is_in_the_background)
        self.cache = _disk_cache() if is_cached else None
        self._ptxas: Ptxas | None = None
        self._stops: set[threading.Event] = set()

    def submit(self, search: FoundTools, job: Job) -> Run[PtxasResult]:
        if self._ptxas is None or self._ptxas.search != search:
            self._ptxas = Ptxas(search, self.runner, self.cache)
        return self.start(partial(self._ptxas.answer, job))

    def start(self, work: Callable[[threading.Event], _T]) -> Run[_T]:
        """`work` is to raise Stopped once its event is set."""
        stop = threading.Event()
        self._stops.add(stop)
        answer = self._threads.submit(work, stop)
        answer.add_done_callback(lambda _: self._stops.discard(stop))
        return Run(answer, stop)

    def close(self) -> None:
        """Returns once every process and scratch folder is gone."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for stop in self._stops.copy():
            stop.set()
        self._threads.shutdown()
        self.runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()


def _disk_cache() -> "DiskCache | None":
    from ptxfit.toolchain.cache import DiskCache, cache_folder  # `--no-cache` need not wait.

    return None if (folder := cache_folder()) is None else DiskCache(folder)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, _MOST_WORKERS)
