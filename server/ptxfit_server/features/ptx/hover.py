"""Picks the hover for a position in PTX, by the word that is there."""

from functools import partial

from lsprotocol import types

from ptxfit.navigation.entities import entity_of
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import NAMING, Word
from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.features.accesses import access_paragraphs
from ptxfit_server.features.brief_hover import on_a_kernel
from ptxfit_server.features.peak_hover import peak_paragraphs
from ptxfit_server.features.ptx.machine_hover import (
    PtxStatement,
    await_listing,
    instruction_at,
    machine_paragraphs,
)
from ptxfit_server.features.ptx.name_hover import name_paragraphs
from ptxfit_server.features.ptx.places import place_of
from ptxfit_server.features.ptx.reference_hover import reference_paragraphs
from ptxfit_server.features.ptx.register_hover import register_paragraphs
from ptxfit_server.features.ptx.sources import source_paragraphs
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.document import Document
from ptxfit_server.session.snapshot import Snapshot


async def ptx_hover(
    document: Document, snapshot: Snapshot, position: types.Position, markup: Markup
) -> types.Hover | None:
    if (place := place_of(snapshot, position)) is None:
        return None
    word, paragraphs, instruction = await document.live.ask(
        partial(_of_the_word, document, snapshot, place, markup)
    )
    if not paragraphs:
        if instruction is not None and not snapshot.is_draft:
            await await_listing(document, instruction)

        def of_the_statement(results: JobResults) -> list[str]:
            code, absence = machine_paragraphs(snapshot, instruction, markup, results)
            peak = peak_paragraphs(snapshot, position.line + 1, markup, results)
            source = source_paragraphs(place, document.folders, markup)
            lanes = access_paragraphs(snapshot, position.line + 1, markup)
            return [*lanes, *source, *code, *reference_paragraphs(place, markup), *peak, *absence]

        paragraphs = await document.live.ask(of_the_statement)
    span = None if word is None else snapshot.text.range(place.placed.span(word.start, word.end))
    return types.Hover(markup.content(paragraphs), span) if paragraphs else None


def _of_the_word(
    document: Document, snapshot: Snapshot, place: Place, markup: Markup, results: JobResults
) -> tuple[Word | None, list[str], PtxStatement | None]:
    """Return the word at the place, its hover if it is a name, and else its instruction."""
    if (word := place.word) is None or word.role not in NAMING:
        return word, [], instruction_at(snapshot, place)
    entity = entity_of(word, place)
    for kernel in snapshot.analysis.kernels if entity.kind == "function" else ():
        if kernel.name == entity.name and (own := kernel.definition).unit is entity.unit:
            # Of two kernels with one name, which is an error, each has its own figures.
            is_here = own.placed is place.placed and place.function is own.function
            if is_here or place.function is None or word.role != "function":
                return word, on_a_kernel([kernel], snapshot, document.sweeps, markup, results), None
    paragraphs = list(name_paragraphs(entity, place.program, markup))
    return word, paragraphs + register_paragraphs(snapshot, entity, markup, results), None
