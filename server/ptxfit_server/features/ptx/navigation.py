"""Definition, references, highlights and rename."""

from collections.abc import Iterator
from itertools import islice

from lsprotocol import types

from ptxfit.navigation.entities import entity_at
from ptxfit.navigation.mentions import Mention, declaration_of, mentions_of
from ptxfit.navigation.places import Place
from ptxfit.navigation.renaming import Refusal, check_renamable, renamed
from ptxfit_server.features.common import writer_for
from ptxfit_server.features.ptx.request import Request
from ptxfit_server.features.ptx.sources import source_location
from ptxfit_server.lsp.client import failure

_MOST_MENTIONS = 10_000
_KINDS = {"read": types.DocumentHighlightKind.Read, "written": types.DocumentHighlightKind.Write}


def definition(request: Request, place: Place) -> types.Location | None:
    snapshot, found = request.snapshot, entity_at(place)
    if found is None or (declared := declaration_of(found[1], place.program)) is None:
        return source_location(snapshot, place, request.document.folders)
    (_, placed, start), name = declared
    return types.Location(snapshot.uri, snapshot.text.range(placed.span(start, start + len(name))))


def references(request: Request, place: Place) -> list[types.Location]:
    snapshot, with_declaration = request.snapshot, request.params.context.include_declaration
    mentions = (each for each in _mentions_at(place) if with_declaration or not each.declares)
    return [types.Location(snapshot.uri, snapshot.text.range(each.span)) for each in mentions]


def highlights(request: Request, place: Place) -> list[types.DocumentHighlight]:
    text, plain = request.snapshot.text, types.DocumentHighlightKind.Text
    return [
        types.DocumentHighlight(text.range(each.span), _KINDS.get(each.word.role, plain))
        for each in _mentions_at(place)
    ]


def renamable_range(request: Request, place: Place) -> types.Range | None:
    if (found := entity_at(place)) is None:
        return None
    word, entity = found
    try:
        check_renamable(entity, place.program)
    except Refusal as refusal:
        raise failure(str(refusal)) from None
    return request.snapshot.text.range(place.placed.span(word.start, word.end))


def rename(request: Request, place: Place) -> types.WorkspaceEdit:
    if request.snapshot.version != request.version:
        raise failure("The file changed during the rename. Rename it again.")
    if (found := entity_at(place)) is None:
        raise failure("Put the cursor on a register, label, parameter, variable or function.")
    try:
        edits = [*renamed(found[1], place.program, request.params.new_name.strip())]
    except Refusal as refusal:
        raise failure(str(refusal)) from None
    return writer_for(request.ls, request.snapshot).write(*edits)


def _mentions_at(place: Place) -> Iterator[Mention]:
    if (found := entity_at(place)) is not None:
        yield from islice(mentions_of(found[1], place.program), _MOST_MENTIONS)
