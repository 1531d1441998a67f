"""When a document's figures are worked out: after a burst of edits, or of answers."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from ptxfit_server.pacing import let_others_run

_log = logging.getLogger(__name__)

# While more answers are to come, they are shown together: at most this often, and for at most
# this share of the time.
_GATHER_SECONDS, _GATHER_SHARE = 0.2, 0.02

IsCurrent = Callable[[], bool]
"""False once a newer change has overtaken the work in hand."""


class Updates:
    """Runs `update` after each change, one at a time, and again if it is overtaken."""

    def __init__(self, update: Callable[[IsCurrent], Awaitable[None]]) -> None:
        self._update = update
        self._changes = 0
        self._task: asyncio.Task[None] | None = None
        self._is_closed = False

    @property
    def is_idle(self) -> bool:
        return self._task is None or self._task.done()

    def ask(self) -> None:
        self._changes += 1
        if self.is_idle and not self._is_closed:
            self._task = asyncio.create_task(self._catch_up())

    async def wait(self) -> None:
        while self._task is not None and not self._task.done():
            # Unlike a plain await, this leaves the task running if the request is cancelled.
            await asyncio.wait([self._task])

    async def wait_or(self, event: asyncio.Event) -> None:
        """Until the update in hand is over, or the event is set."""
        if self._task is not None:
            waiting = asyncio.ensure_future(event.wait())
            try:
                await asyncio.wait([self._task, waiting], return_when=asyncio.FIRST_COMPLETED)
            finally:
                waiting.cancel()

    def then(self, callback: Callable[[], None]) -> None:
        """Once the update in hand is over, or at once."""
        if self._task is None or self._task.done():
            callback()
        else:
            self._task.add_done_callback(lambda _: callback())

    def close(self) -> None:
        self._is_closed = True
        if self._task is not None:
            self._task.cancel()

    async def _catch_up(self) -> None:
        while True:
            changes = self._changes
            await let_others_run()  # The rest of a burst of edits.
            if changes != self._changes:
                continue
            try:
                await self._update(partial(self._is_at, changes))
            except Exception:
                _log.exception("The analysis failed; the next edit tries again.")
            if changes == self._changes:
                return

    def _is_at(self, changes: int) -> bool:
        return changes == self._changes


class Gathering:
    def __init__(self, show: Callable[[], None]) -> None:
        self._show = show
        self._seconds = _GATHER_SECONDS
        self._timer: asyncio.TimerHandle | None = None

    def note(self, is_last: bool) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._seconds, self.flush)
        if is_last:
            self.flush()

    def flush(self) -> None:
        if self._timer is not None:
            self.cancel()
            started = time.process_time()
            try:
                self._show()
            except Exception:
                _log.exception("ptxas's answers could not be shown.")
            self._seconds = max(_GATHER_SECONDS, (time.process_time() - started) / _GATHER_SHARE)

    def cancel(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
