"""Works on text too long for the event loop in another process. Imports nothing of LSP."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from ptxfit.toolchain.workers import NoWorker, WorkerProcess

_log = logging.getLogger(__name__)
_T = TypeVar("_T")
_Given = TypeVarTuple("_Given")

# In characters. Up to about 2,000 lines, a trip to the worker would cost more than it frees.
MOST_ON_THE_EVENT_LOOP = 80_000
# A shorter job is over before another process could start.
_LEAST_WORTH_KILLING = 600_000


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "worker")
        self._process = WorkerProcess(is_in_the_background=True)
        self._stops: set[threading.Event] = set()

    async def run(self, characters: int, job: Callable[[*_Given], _T], *given: *_Given) -> _T:
        """Here and now, if it has few `characters` of text. Cancelling this stops the job."""
        if characters <= MOST_ON_THE_EVENT_LOOP:
            return job(*given)
        return await self.run_apart(characters, job, *given)

    async def run_apart(self, characters: int, job: Callable[[*_Given], _T], *given: *_Given) -> _T:
        self._stops.add(stop := threading.Event())
        call = self._thread.submit(lambda: self._process.call(stop, job, *given))
        try:
            return await asyncio.wrap_future(call)
        except NoWorker as error:
            _log.warning("No worker could do a job (%s), so the server does it.", error)
            return job(*given)
        finally:
            stop.set()
            self._stops.discard(stop)
            if call.running() and characters >= _LEAST_WORTH_KILLING:
                self._process.kill()

    def stop(self) -> None:
        for stop in self._stops:
            stop.set()
        self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        self._process.close()
