"""Parses and analyses PTX on every core, where there is enough of it to repay starting them."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from typing import TYPE_CHECKING

from ptxfit.analysis.digest import (
    Digest,
    Digested,
    batches_of,
    collector_paused,
    digest_all,
    digest_whole,
)
from ptxfit.syntax.outline import Outline, outline_of

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

# In characters. For less, the workers would save little more than they take to start.
_LEAST_FOR_WORKERS = 1_500_000
_BATCH = 100_000
_NO_WORKERS = (BrokenExecutor, OSError, NotImplementedError)


class Digester:
    """`expected` is how much text is known to be coming."""

    def __init__(self, cores: int) -> None:
        self.expected = 0
        self._cores = cores
        self._seen = 0
        self._pool: ProcessPoolExecutor | None = None

    def start(self, text: str) -> Callable[[], Digested]:
        """Gives the function that waits for the result."""
        self._seen += len(text)
        if self._cores > 1 and max(self.expected, self._seen) >= _LEAST_FOR_WORKERS:
            from ptxfit.toolchain.workers import start_workers

            outline = outline_of(text)
            try:
                self._pool = self._pool or start_workers(self._cores)
                batches = batches_of(outline.pieces, _BATCH)
                parts = [self._pool.submit(digest_all, each, outline.macros) for each in batches]
                return partial(_gathered, outline, parts)
            except _NO_WORKERS:
                self._cores = 1
        return partial(digest_whole, text)

    def whole(self, text: str) -> Digested:
        return self.start(text)()

    def close(self) -> None:
        if self._pool is not None:
            from ptxfit.toolchain.workers import stop_workers

            stop_workers(self._pool)


def _gathered(outline: Outline, parts: list[Future[list[Digest]]]) -> Digested:
    try:
        with collector_paused():
            return outline, [each for part in parts for each in part.result()]
    except _NO_WORKERS:
        return outline, digest_all(outline.pieces, outline.macros)
