"""Picks the hover for a position, by the word that is there."""

from lsprotocol import types

from ptxfit.navigation.entities import entity_of
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import NAMING, Word
from ptxfit_server.document import Document
from ptxfit_server.kernel_hover import kernel_paragraphs
from ptxfit_server.machine_hover import machine_paragraphs
from ptxfit_server.markup import Markup
from ptxfit_server.name_hover import name_paragraphs
from ptxfit_server.pressure_hover import peak_paragraphs, register_paragraphs
from ptxfit_server.reference_hover import reference_paragraphs
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.sources import source_paragraphs
from ptxfit_server.worker import Worker


async def hover_at(
    document: Document,
    snapshot: Snapshot,
    position: types.Position,
    worker: Worker,
    markup: Markup,
) -> types.Hover | None:
    if (place := snapshot.place(position)) is None:
        return None
    word = place.word
    paragraphs = []
    if word is not None and word.role in NAMING:
        paragraphs = await _of_a_name(document, snapshot, place, word, worker, markup)
    if not paragraphs:
        paragraphs += source_paragraphs(place, document.folders, markup)
        machine = await machine_paragraphs(document, snapshot, place, markup)
        paragraphs += machine.code
        paragraphs += reference_paragraphs(place, markup)
        paragraphs += await peak_paragraphs(snapshot, document.listings, worker, position, markup)
        paragraphs += machine.absence
    if not paragraphs:
        return None
    span = None if word is None else snapshot.text.range(place.placed.span(word.start, word.end))
    return types.Hover(markup.content(paragraphs), span)


async def tooltip_of(
    hint: types.InlayHint, document: Document, snapshot: Snapshot, worker: Worker, markup: Markup
) -> types.MarkupContent | None:
    """The calculator for a kernel's hint, and the holders for a peak's."""
    name = hint.data.get("kernel") if isinstance(hint.data, dict) else None
    if name is None:
        paragraphs = await peak_paragraphs(
            snapshot, document.listings, worker, hint.position, markup
        )
        return markup.content(paragraphs) if paragraphs else None
    for kernel in snapshot.survey.kernels:
        line = kernel.planned.definition.name_span.line
        if (kernel.planned.name, line) == (name, hint.position.line + 1):
            return markup.content(kernel_paragraphs(kernel, document.assembly, markup))
    return None


async def _of_a_name(
    document: Document, snapshot: Snapshot, place: Place, word: Word, worker: Worker, markup: Markup
) -> list[str]:
    entity = entity_of(word, place)
    if entity.kind == "function":
        for kernel in snapshot.survey.kernels:
            definition = kernel.planned.definition
            # Of two kernels with one name, which is an error, each has its own figures.
            is_here = definition.placed is place.placed and place.function is definition.function
            is_named = kernel.planned.name == entity.name and definition.unit is entity.unit
            if is_named and (is_here or place.function is None or word.role != "function"):
                return list(kernel_paragraphs(kernel, document.assembly, markup))
    paragraphs = list(name_paragraphs(entity, place.program, markup))
    return paragraphs + await register_paragraphs(snapshot, worker, entity, markup)
