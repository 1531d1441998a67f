"""Keeps a document's digests from edit to edit, so that an edit redoes only what it touches."""

from ptxfit.analysis.digest import Digest, batches_of, digest_all
from ptxfit.syntax.outline import Outline, outline_of
from ptxfit_server.worker import Worker

# A closed document stops taking the worker's time after the batch in hand.
_BATCH = 400_000


class DigestCache:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._outline: Outline | None = None
        self._by_text: dict[str, Digest] = {}

    async def update(self, text: str) -> tuple[Outline, list[Digest]]:
        outline = outline_of(text, self._outline)
        is_comparable = self._outline is not None and self._outline.macros == outline.macros
        old = self._by_text if is_comparable else {}
        known = {piece: old[piece] for piece in outline.pieces if piece in old}
        missing = [piece for piece in dict.fromkeys(outline.pieces) if piece not in known]
        characters = sum(map(len, missing))
        for batch in batches_of(missing, _BATCH):
            digests = await self._worker.run(characters, digest_all, batch, outline.macros)
            known.update(zip(batch, digests, strict=True))
        self._outline, self._by_text = outline, known
        return outline, [known[piece] for piece in outline.pieces]
