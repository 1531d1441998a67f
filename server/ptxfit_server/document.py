"""An open document, and the one task that keeps its figures up with its text."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ptxfit.settings.declaration import Settings
from ptxfit.settings.layers import Layer
from ptxfit.survey import Survey, survey
from ptxfit_server.digests import DigestCache
from ptxfit_server.text import Text
from ptxfit_server.worker import Worker

_log = logging.getLogger(__name__)

# Long enough for a burst of edits to arrive and be taken as one; too short to notice.
_SETTLE_SECONDS = 0.003


class Snapshot(NamedTuple):
    """Figures, with the text and the version that they belong to."""

    version: int
    text: Text
    survey: Survey


class Document:
    def __init__(
        self,
        text: Text,
        version: int,
        worker: Worker,
        fetch_settings: Callable[[], Awaitable[Settings]],
        publish: Callable[[Snapshot], None],
    ) -> None:
        self.text = text
        self._version = version
        self._digests = DigestCache(worker)
        self._fetch_settings = fetch_settings
        self._publish = publish
        self._settings = Settings()
        self._settings_are_stale = True
        self._changes = 0
        self._snapshot: Snapshot | None = None
        self._task = asyncio.create_task(self._catch_up())

    def edit(self, text: Text, version: int) -> None:
        self.text, self._version = text, version
        self._note_change()

    def reload_settings(self) -> None:
        self._settings_are_stale = True
        self._note_change()

    def close(self) -> None:
        self._snapshot = None
        self._task.cancel()

    async def snapshot(self) -> Snapshot | None:
        """Of the newest text. None if the document closed meanwhile, or the analysis failed."""
        while not self._task.done():
            # Unlike a plain await, this leaves the task running if the request is cancelled.
            await asyncio.wait([self._task])
        return self._snapshot

    def _note_change(self) -> None:
        self._changes += 1
        if self._task.done():
            self._task = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        self._snapshot = None
        while True:
            changes = self._changes
            await asyncio.sleep(_SETTLE_SECONDS)
            if changes != self._changes:
                continue
            try:
                snapshot = await self._analyse()
                if changes == self._changes:
                    self._snapshot = snapshot
                    self._publish(snapshot)
            except Exception:
                _log.exception("The analysis failed; the next edit tries again.")
            if changes == self._changes:
                return

    async def _analyse(self) -> Snapshot:
        if self._settings_are_stale:
            self._settings_are_stale = False
            self._settings = await self._fetch_settings()
        text, version = self.text, self._version
        outline, digests = await self._digests.update(str(text))
        return Snapshot(version, text, survey(outline, digests, [Layer("editor", self._settings)]))
