"""Definition, references, highlights and rename."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from lsprotocol import types

from ptxfit.navigation.entities import Entity, entity_at
from ptxfit.navigation.mentions import Mention, declaration_of, mentions_of
from ptxfit.navigation.places import Place
from ptxfit.navigation.renaming import Refusal, check_renamable, renamed
from ptxfit.navigation.words import Word
from ptxfit_server.lsp.client import failure
from ptxfit_server.lsp.edits import EditWriter
from ptxfit_server.session.snapshot import Snapshot

_MOST_MENTIONS = 10_000


def definition_at(snapshot: Snapshot, place: Place) -> types.Location | None:
    found = entity_at(place)
    if found is None or (declared := declaration_of(found[1], place.program)) is None:
        return None
    (_, placed, start), name = declared
    return types.Location(snapshot.uri, snapshot.text.range(placed.span(start, start + len(name))))


def references_at(snapshot: Snapshot, place: Place, with_declaration: bool) -> list[types.Location]:
    mentions = (each for each in _mentions_at(place) if with_declaration or not each.declares)
    return [types.Location(snapshot.uri, snapshot.text.range(each.span)) for each in mentions]


def highlights_at(snapshot: Snapshot, place: Place) -> list[types.DocumentHighlight]:
    kinds = {"read": types.DocumentHighlightKind.Read, "written": types.DocumentHighlightKind.Write}
    return [
        types.DocumentHighlight(
            snapshot.text.range(each.span),
            kinds.get(each.word.role, types.DocumentHighlightKind.Text),
        )
        for each in _mentions_at(place)
    ]


def renamable_range(snapshot: Snapshot, place: Place) -> types.Range | None:
    if (found := entity_at(place)) is None:
        return None
    word, entity = found
    with _refusal_as_error():
        check_renamable(entity, place.program)
    return snapshot.text.range(place.placed.span(word.start, word.end))


def rename_at(writer: EditWriter, place: Place, name: str) -> types.WorkspaceEdit:
    with _refusal_as_error():
        return writer.write(*renamed(_named(entity_at(place)), place.program, name.strip()))


def _named(found: tuple[Word, Entity] | None) -> Entity:
    if found is None:
        raise Refusal("Put the cursor on a register, label, parameter, variable or function.")
    return found[1]


def _mentions_at(place: Place) -> Iterator[Mention]:
    if (found := entity_at(place)) is not None:
        yield from islice(mentions_of(found[1], place.program), _MOST_MENTIONS)


@contextmanager
def _refusal_as_error() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise failure(str(refusal)) from None
