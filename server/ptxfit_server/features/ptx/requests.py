"""The requests that only PTX answers. Each is worked out on a thread, from one snapshot."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from lsprotocol import types

from ptxfit.inputs import PTX
from ptxfit.navigation.places import Place
from ptxfit_server.features.common import writer_for
from ptxfit_server.features.ptx import navigation, symbols
from ptxfit_server.features.ptx.completion import completion_list
from ptxfit_server.features.ptx.places import place_of
from ptxfit_server.features.ptx.semantic_tokens import TokenCache, legend_for, tokens_in
from ptxfit_server.features.ptx.sources import source_links, source_location
from ptxfit_server.lsp.client import client_can, failure, markup_for
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

_token_caches: WeakKeyDictionary[Document, TokenCache] = WeakKeyDictionary()


class _Request(NamedTuple):
    ls: Server
    document: Document
    snapshot: Snapshot
    params: Any
    version: int
    """The document's version when the request came."""


def _of_a_file(answer: Callable[[_Request], object]) -> Callable[[Server, Any], Awaitable[object]]:
    async def handle(ls: Server, params: Any) -> object:
        document = ls.documents.get(params.text_document.uri)
        if document is None or document.kind is not PTX:
            return None
        version = document.version
        if (snapshot := await document.snapshot()) is None:
            return None
        request = _Request(ls, document, snapshot, params, version)
        return await asyncio.to_thread(lambda: ls.protocol.prepared(answer(request)))

    return handle


def _at_a_place(
    answer: Callable[[_Request, Place], object],
) -> Callable[[Server, Any], Awaitable[object]]:
    def located(request: _Request) -> object:
        place = place_of(request.snapshot, request.params.position)
        return None if place is None else answer(request, place)

    return _of_a_file(located)


def _completion(request: _Request, place: Place) -> types.CompletionList:
    ls, item = request.ls, "text_document.completion.completion_item"
    markup = markup_for(client_can(ls, f"{item}.documentation_format") or ())
    can_replace = client_can(ls, f"{item}.insert_replace_support")
    return completion_list(request.snapshot, place, markup, can_replace)


def _definition(request: _Request, place: Place) -> types.Location | None:
    of_a_name = navigation.definition_at(request.snapshot, place)
    return of_a_name or source_location(request.snapshot, place, request.document.folders)


def _references(request: _Request, place: Place) -> list[types.Location]:
    return navigation.references_at(
        request.snapshot, place, request.params.context.include_declaration
    )


def _rename(request: _Request, place: Place) -> types.WorkspaceEdit:
    if request.snapshot.version != request.version:
        raise failure("The file changed meanwhile. Rename it again.")
    writer = writer_for(request.ls, request.snapshot)
    return navigation.rename_at(writer, place, request.params.new_name)


def _symbols(request: _Request) -> object:
    takes_a_tree = "text_document.document_symbol.hierarchical_document_symbol_support"
    if client_can(request.ls, takes_a_tree):
        return symbols.symbol_tree(request.snapshot)
    return symbols.symbol_list(request.snapshot)


def _folding_ranges(request: _Request) -> list[types.FoldingRange]:
    limit = client_can(request.ls, "text_document.folding_range.range_limit")
    return symbols.folding_ranges(request.snapshot, limit)


def _tokens(request: _Request) -> types.SemanticTokens | types.SemanticTokensDelta:
    cache = _token_caches.setdefault(request.document, TokenCache())
    previous = getattr(request.params, "previous_result_id", None)
    return cache.tokens(request.snapshot, legend_for(request.ls), previous)


HANDLERS = {
    types.TEXT_DOCUMENT_COMPLETION: _at_a_place(_completion),
    types.TEXT_DOCUMENT_DEFINITION: _at_a_place(_definition),
    types.TEXT_DOCUMENT_REFERENCES: _at_a_place(_references),
    types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT: _at_a_place(
        lambda request, place: navigation.highlights_at(request.snapshot, place)
    ),
    types.TEXT_DOCUMENT_PREPARE_RENAME: _at_a_place(
        lambda request, place: navigation.renamable_range(request.snapshot, place)
    ),
    types.TEXT_DOCUMENT_RENAME: _at_a_place(_rename),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: _of_a_file(_symbols),
    types.TEXT_DOCUMENT_FOLDING_RANGE: _of_a_file(_folding_ranges),
    types.TEXT_DOCUMENT_DOCUMENT_LINK: _of_a_file(
        lambda request: source_links(request.snapshot, request.document.folders)
    ),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE: _of_a_file(
        lambda request: tokens_in(request.snapshot, legend_for(request.ls), request.params.range)
    ),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: _of_a_file(_tokens),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL_DELTA: _of_a_file(_tokens),
}
