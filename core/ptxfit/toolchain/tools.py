"""What jobs run with: the programs that were found, the cache, and the worker processes."""

import os
import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from ptxfit.toolchain.process import Runner
from ptxfit.toolchain.search import FoundTools, find_cuobjdump, find_nvcc
from ptxfit.toolchain.versions import Banners

if TYPE_CHECKING:
    from ptxfit.toolchain.cache import DiskCache
    from ptxfit.toolchain.workers import WorkerProcess

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

# A large kernel takes ptxas hundreds of megabytes.
_MOST_CORES = 16


class Workbench:
    """What all the jobs of a process share. Safe to use from several threads."""

    def __init__(
        self, *, is_guarded: bool, is_cached: bool = True, is_in_the_background: bool = False
    ) -> None:
        self.runner = Runner(is_guarded, is_in_the_background)
        self.banners = Banners(self.runner)
        self.cache = _disk_cache() if is_cached else None
        self._is_in_the_background = is_in_the_background
        self._idle_workers: list[WorkerProcess] = []
        self._busy_workers: dict[threading.Event, WorkerProcess] = {}

    def call_in_a_worker(
        self, stop: threading.Event, function: Callable[[*_Arguments], _T], *arguments: *_Arguments
    ) -> _T:
        """Call the function in a worker process, or here if none starts. Raises Stopped."""
        from ptxfit.toolchain.workers import NoWorker, WorkerProcess  # Most runs need none.

        try:
            worker = self._idle_workers.pop()
        except IndexError:
            worker = WorkerProcess(self._is_in_the_background)
        self._busy_workers[stop] = worker
        try:
            return worker.call(stop, function, *arguments)
        except NoWorker:
            return function(*arguments)
        finally:
            self._idle_workers.append(self._busy_workers.pop(stop))

    def kill_the_worker_of(self, stop: threading.Event) -> None:
        if (worker := self._busy_workers.get(stop)) is not None:
            worker.kill()

    def close(self) -> None:
        """End the helper processes. No job may be running."""
        for worker in self._idle_workers:
            worker.close()
        self.runner.close()


class Tools:
    """The programs for one run of a command, or for one open file."""

    def __init__(self, workbench: Workbench, ptxas: FoundTools) -> None:
        self.workbench = workbench
        self.ptxas = ptxas
        self.timeouts_in_a_row: list[object] = []
        """The results of the latest runs of ptxas, for as long as each has timed out."""

    @cached_property
    def nvcc(self) -> FoundTools:
        return find_nvcc(self.ptxas)

    @cached_property
    def cuobjdump(self) -> FoundTools:
        return find_cuobjdump(self.ptxas)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, _MOST_CORES)


def _disk_cache() -> "DiskCache | None":
    from ptxfit.toolchain.cache import DiskCache, cache_folder  # `--no-cache` need not wait.

    return None if (folder := cache_folder()) is None else DiskCache(folder)
