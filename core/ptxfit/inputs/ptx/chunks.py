"""Parses a piece of PTX into the summary that is kept of it: the unit of work, and of caching."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ptxfit.causes import Causes, causes_of
from ptxfit.inputs.ptx.features import Features, features_of
from ptxfit.registers.flow import reachable_blocks
from ptxfit.registers.pressure import Pressure, pressure_of
from ptxfit.syntax.collector import collector_paused
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.outline import Outline, outline_of
from ptxfit.syntax.piece import Piece, parse_piece
from ptxfit.syntax.recent import RecentParses
from ptxfit.syntax.scanning import code_of
from ptxfit.syntax.tree import Function


class ChunkSummary(NamedTuple):
    """It holds no instructions, so it is cheap to keep and to send between processes."""

    piece: Piece
    pressures: dict[Function, Pressure]
    features: dict[Function, Features]
    causes: dict[Function, Causes]
    """Only of the functions that have any."""


class SummarizedFile(NamedTuple):
    outline: Outline
    summaries: Sequence[ChunkSummary]
    """One for each piece of the outline."""


def summarize(text: str, macros: Macros, recent: RecentParses | None = None) -> ChunkSummary:
    with collector_paused():
        code = code_of(text)
        piece, bodies = parse_piece(text, macros, recent, code)
        piece.work_ahead(code)
        del code
        result = ChunkSummary(piece, {}, {}, {})
        while bodies:
            function, body = bodies.popitem()
            blocks = reachable_blocks(body)
            result.pressures[function] = pressure_of(body, blocks, function.is_kernel)
            result.features[function] = features_of(function, body, blocks)
            if any(causes := causes_of(function, body, blocks, text)):
                result.causes[function] = causes
            del body
    return result


def summarize_without_text(texts: Iterable[str], macros: Macros) -> list[ChunkSummary]:
    """Summarize pieces for another process, which puts its own copy of each text back."""
    summaries = [summarize(text, macros) for text in texts]
    for each in summaries:
        each.piece.text = ""
    return summaries


def summarize_file(text: str) -> SummarizedFile:
    outline = outline_of(text)
    return SummarizedFile(outline, [summarize(each, outline.macros) for each in outline.pieces])
