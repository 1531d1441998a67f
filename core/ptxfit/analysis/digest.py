"""All that is kept of one piece of text: the unit of work, and of caching."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ptxfit.analysis.features import Features, features_of
from ptxfit.registers.flow import reachable_blocks
from ptxfit.registers.pressure import Pressure, pressure_of
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.outline import Outline, outline_of
from ptxfit.syntax.piece import Piece, parse_piece
from ptxfit.syntax.recent import RecentParses
from ptxfit.syntax.scanning import code_of
from ptxfit.syntax.tree import Function


class ChunkSummary(NamedTuple):
    """Holds no instructions, so it is cheap to keep and to send between processes."""

    piece: Piece
    pressures: dict[Function, Pressure]
    features: dict[Function, Features]


Digested = tuple[Outline, list[ChunkSummary]]


def digest(text: str, macros: Macros, recent: RecentParses | None = None) -> ChunkSummary:
    with collector_paused():
        code = code_of(text)
        piece, bodies = parse_piece(text, macros, recent, code)
        piece.work_ahead(code)
        del code
        result = ChunkSummary(piece, {}, {})
        while bodies:
            function, body = bodies.popitem()
            blocks = reachable_blocks(body)
            result.pressures[function] = pressure_of(body, blocks, function.is_kernel)
            result.features[function] = features_of(function, body, blocks)
            del body
    return result


def digest_all(
    texts: Iterable[str], macros: Macros, recent: RecentParses | None = None
) -> list[ChunkSummary]:
    return [digest(text, macros, recent) for text in texts]


def batches_of(texts: Iterable[str], characters: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text)
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def digest_whole(text: str) -> Digested:
    outline = outline_of(text)
    return outline, digest_all(outline.pieces, outline.macros)


@contextmanager
def collector_paused() -> Iterator[None]:
    """A parse makes many objects and almost no cycles; collecting meanwhile doubles its time."""
    if not gc.isenabled():  # The host's choice, or another thread's pause: either ends it.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
