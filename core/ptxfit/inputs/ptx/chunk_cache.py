"""Keeps a text's summaries from edit to edit, so that an edit redoes only what it touches."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator

from ptxfit.grouping import grouped
from ptxfit.inputs.ptx.chunks import ChunkSummary, SummarizedFile, summarize, summarize_without_text
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.outline import Outline, outline_of
from ptxfit.syntax.recent import RecentParses
from ptxfit.toolchain.jobs import JobResults, Parse

# In characters. A request that needs the worker waits for the batch in hand.
_BATCH = 100_000
# For all files together, so that many open ones take no more memory. A parse changes what it takes
# from these, so only one thread may use them at a time.
_RECENT, _RECENT_LOCK = RecentParses(), threading.Lock()


class ChunkCache:
    def __init__(self, *, is_edited: bool) -> None:
        self._is_edited = is_edited
        self._text: str | None = None
        self._outline = Outline((), Macros())
        self._summaries: list[ChunkSummary | None] = []
        self._batches: dict[Parse[list[ChunkSummary]], tuple[str, ...]] = {}
        self._whole: SummarizedFile | None = None

    def has(self, text: str) -> bool:
        """Return whether this is the very text that it was given last."""
        return text is self._text

    def so_far(self) -> tuple[Outline, list[ChunkSummary | None]]:
        return self._outline, list(self._summaries)

    def summarize(self, text: str, results: JobResults) -> SummarizedFile | None:
        """Return the text's summaries, or None while workers are to parse some of it."""
        if not self.has(text):
            self._follow(text)
        if self._whole is not None:
            return self._whole
        for job in [job for job in self._batches if not results.is_missing(job)]:
            for piece, each in zip(self._batches[job], results.need(job), strict=True):
                each.piece.text = piece
        finished = [each for job in self._batches for each in results.peek(job) or ()]
        missing = self._fill_from(finished) if finished else self._missing()
        if sum(map(len, missing)) > results.most_to_parse_here:
            self._share_out(missing)
            results.want(self._batches)
            return None
        self._batches = {}
        self._fill_from(self._summarized_here(missing))
        self._whole = SummarizedFile(self._outline, [each for each in self._summaries if each])
        return self._whole

    def _follow(self, text: str) -> None:
        earlier, outline = self._summaries, outline_of(text, self._outline)
        if outline.macros != self._outline.macros:
            earlier, self._batches = [], {}
        self._text, self._outline, self._whole = text, outline, None
        self._summaries = [None] * len(outline.pieces)
        self._fill_from(filter(None, earlier))

    def _fill_from(self, summaries: Iterable[ChunkSummary]) -> list[str]:
        """Give each summary to one piece with its text. Return the pieces that still lack one."""
        by_text = grouped((each.piece.text, each) for each in summaries)
        self._summaries = [
            known or (own.pop(0) if (own := by_text.get(piece)) else None)
            for piece, known in zip(self._outline.pieces, self._summaries, strict=True)
        ]
        return self._missing()

    def _missing(self) -> list[str]:
        pairs = zip(self._outline.pieces, self._summaries, strict=True)
        return [piece for piece, summary in pairs if summary is None]

    def _summarized_here(self, pieces: list[str]) -> list[ChunkSummary]:
        macros = self._outline.macros
        if not (self._is_edited and _RECENT_LOCK.acquire(blocking=False)):
            return [summarize(each, macros) for each in pieces]
        try:
            return [summarize(each, macros, _RECENT) for each in pieces]
        finally:
            _RECENT_LOCK.release()

    def _share_out(self, missing: list[str]) -> None:
        """Keep the batches that are still of use, and make new ones of the other pieces."""
        left = Counter(missing)
        batches = self._batches.items()
        self._batches = {job: own for job, own in batches if not left.keys().isdisjoint(own)}
        left.subtract(piece for own in self._batches.values() for piece in own)
        for own in _batches_of(left.elements()):
            size, macros = sum(map(len, own)), self._outline.macros
            self._batches[Parse(size, summarize_without_text, own, macros)] = own


def _batches_of(pieces: Iterable[str]) -> Iterator[tuple[str, ...]]:
    batch: list[str] = []
    size = 0
    for piece in pieces:
        batch.append(piece)
        if (size := size + len(piece)) >= _BATCH:
            yield tuple(batch)
            batch, size = [], 0
    if batch:
        yield tuple(batch)
