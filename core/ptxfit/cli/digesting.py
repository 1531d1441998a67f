"""Parses and analyses PTX on every core, where there is enough of it to repay starting them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING

from ptxfit.analysis.digest import (
    ChunkSummary,
    Digested,
    batches_of,
    collector_paused,
    digest_all,
    digest_whole,
)
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.outline import Outline, outline_of

if TYPE_CHECKING:
    from ptxfit.toolchain.workers import WorkerProcess

# In characters. For less, the workers would save little more than they take to start.
_LEAST_FOR_WORKERS = 1_500_000
_BATCH = 100_000


class Digester:
    """`expected` is how much text is known to be coming."""

    def __init__(self, cores: int) -> None:
        self.expected = 0
        self._cores = cores
        self._seen = 0
        self._threads = ThreadPoolExecutor(cores, "digest")
        self._workers: list[WorkerProcess] = []
        self._free: SimpleQueue[WorkerProcess] = SimpleQueue()
        self._stop = threading.Event()

    def start(self, text: str) -> Callable[[], Digested]:
        """Gives the function that waits for the result."""
        self._seen += len(text)
        if self._cores == 1 or max(self.expected, self._seen) < _LEAST_FOR_WORKERS:
            return partial(digest_whole, text)
        from ptxfit.toolchain.workers import WorkerProcess

        while len(self._workers) < self._cores:
            self._workers.append(WorkerProcess())
            self._free.put(self._workers[-1])
        outline = outline_of(text)
        batches = batches_of(outline.pieces, _BATCH)
        parts = [self._threads.submit(self._digest, each, outline.macros) for each in batches]
        return partial(_gathered, outline, parts)

    def whole(self, text: str) -> Digested:
        return self.start(text)()

    def close(self) -> None:
        self._stop.set()
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _digest(self, texts: list[str], macros: Macros) -> list[ChunkSummary]:
        from ptxfit.toolchain.workers import NoWorker

        worker = self._free.get()
        try:
            return worker.call(self._stop, digest_all, texts, macros)
        except NoWorker:
            return digest_all(texts, macros)
        finally:
            self._free.put(worker)


def _gathered(outline: Outline, parts: list[Future[list[ChunkSummary]]]) -> Digested:
    with collector_paused():
        return outline, [each for part in parts for each in part.result()]
