"""Keeps a document's digests from edit to edit, so that an edit redoes only what it touches."""

import asyncio
from collections.abc import Iterable, Mapping

from ptxfit.analysis.digest import ChunkSummary, Digested, batches_of, digest_all
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.outline import Outline, outline_of
from ptxfit.syntax.recent import RecentParses
from ptxfit_server.worker import MOST_ON_THE_EVENT_LOOP, Worker

# In characters. A request that needs the worker waits for the batch in hand.
_BATCH = 100_000
# For all documents together, so that many open ones take no more memory.
_RECENT = RecentParses()


class DigestCache:
    def __init__(self, worker: Worker) -> None:
        self.outline = Outline((), Macros())
        self._worker = worker
        self._by_text: dict[str, ChunkSummary] = {}
        self._missing: dict[str, None] = {}
        self._in_hand: tuple[list[str], asyncio.Task[None]] | None = None

    @property
    def known(self) -> Mapping[str, ChunkSummary]:
        return self._by_text

    @property
    def missing_characters(self) -> int:
        return sum(map(len, self._missing))

    async def update(self, text: str) -> Digested:
        self.follow(text)
        return await self.complete()

    def follow(self, text: str) -> None:
        """Work on pieces that `text` no longer has is stopped."""
        outline = outline_of(text, self.outline)
        is_comparable = outline.macros == self.outline.macros
        old = self._by_text if is_comparable else {}
        self._by_text = {piece: old[piece] for piece in outline.pieces if piece in old}
        self._missing = {piece: None for piece in outline.pieces if piece not in old}
        self.outline = outline
        if self._in_hand and (
            not is_comparable or self._missing.keys().isdisjoint(self._in_hand[0])
        ):
            self.close()

    async def complete(self) -> Digested:
        """Cancelling this leaves the batch in hand running, as the next text may still have it."""
        if self.missing_characters <= MOST_ON_THE_EVENT_LOOP:
            self.digest_now(self._missing)
        while self._missing:
            if self._in_hand is None:
                batch = next(batches_of(self._missing, _BATCH))
                self._in_hand = batch, asyncio.create_task(self._digest_apart(batch))
            await asyncio.wait([task := self._in_hand[1]])
            self._in_hand = None
            task.result()
        return self.outline, [self._by_text[piece] for piece in self.outline.pieces]

    def digest_now(self, pieces: Iterable[str]) -> None:
        pieces = list(pieces)
        self._keep(pieces, digest_all(pieces, self.outline.macros, _RECENT))

    def close(self) -> None:
        if self._in_hand is not None:
            self._in_hand[1].cancel()
            self._in_hand = None

    async def _digest_apart(self, batch: list[str]) -> None:
        size = sum(map(len, batch))
        self._keep(
            batch, await self._worker.run_apart(size, digest_all, batch, self.outline.macros)
        )

    def _keep(self, pieces: list[str], digests: list[ChunkSummary]) -> None:
        for piece, each in zip(pieces, digests, strict=True):
            if piece in self._missing:
                del self._missing[piece]
                each.piece.text = piece  # Or a worker's copy of it would be kept too.
                self._by_text[piece] = each
