"""Works on text too long for the event loop in another process. Imports nothing of LSP."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar, TypeVarTuple

from ptxfit.toolchain.workers import start_workers, stop_workers

_log = logging.getLogger(__name__)

_T = TypeVar("_T")
_Given = TypeVarTuple("_Given")

# In characters. Up to about 2,000 lines, a trip to the worker would cost more than it frees.
_MOST_ON_THE_EVENT_LOOP = 80_000


class Worker:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, characters: int, job: Callable[[*_Given], _T], *given: *_Given) -> _T:
        """Here and now, if it is part of a task with few `characters` of text."""
        if characters <= _MOST_ON_THE_EVENT_LOOP:
            return job(*given)
        try:
            pool = self._pool = self._pool or start_workers(1)
            return await asyncio.wrap_future(pool.submit(job, *given))
        except (BrokenProcessPool, OSError, NotImplementedError) as error:
            _log.warning("The worker failed (%s); the next job starts another.", error)
            self._pool = None
            return job(*given)

    def stop(self) -> None:
        if self._pool is not None:
            stop_workers(self._pool)
