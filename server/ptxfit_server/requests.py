"""Routes LSP's requests to the module of each feature."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from ptxfit.navigation.places import Place
from ptxfit_server import navigation, symbols
from ptxfit_server.actions import LISTING_COMMAND, SWEEP_COMMAND, code_actions, supported_actions
from ptxfit_server.client import client_can, failure, markup_for, takes_versions
from ptxfit_server.completion import TRIGGERS, completion_list
from ptxfit_server.hints import hints_in
from ptxfit_server.hover import hover_at, tooltip_of
from ptxfit_server.listing_command import show_listing
from ptxfit_server.ptx_command import show_ptx
from ptxfit_server.semantic_tokens import tokens_in
from ptxfit_server.server import Server
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.source_file import PTX_COMMAND
from ptxfit_server.sources import source_links, source_location
from ptxfit_server.sweep_command import Swept, offer_sweep, sweep_kernel

_FIRST_SCREEN = 100
_Params = TypeVar("_Params")
Handler = Callable[[Server, Any], Awaitable[object]]


def register(server: Server) -> None:
    handlers: dict[str, Handler] = {
        types.TEXT_DOCUMENT_INLAY_HINT: _inlay_hints,
        types.INLAY_HINT_RESOLVE: _resolve_hint,
        types.TEXT_DOCUMENT_HOVER: _hover,
        types.TEXT_DOCUMENT_CODE_ACTION: _code_actions,
        types.TEXT_DOCUMENT_COMPLETION: _at_a_place(_completion),
        types.TEXT_DOCUMENT_DEFINITION: _at_a_place(_definition),
        types.TEXT_DOCUMENT_REFERENCES: _at_a_place(_references),
        types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT: _at_a_place(_highlights),
        types.TEXT_DOCUMENT_PREPARE_RENAME: _at_a_place(_prepare_rename),
        types.TEXT_DOCUMENT_RENAME: _rename,
        types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: _symbols,
        types.TEXT_DOCUMENT_FOLDING_RANGE: _folding_ranges,
        types.TEXT_DOCUMENT_DOCUMENT_LINK: _of_a_document(_links),
        types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE: _of_a_document(_tokens_in_range),
        types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: _tokens,
        types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL_DELTA: _tokens,
    }
    options = {
        types.TEXT_DOCUMENT_CODE_ACTION: types.CodeActionOptions([types.CodeActionKind.QuickFix]),
        types.TEXT_DOCUMENT_COMPLETION: types.CompletionOptions(TRIGGERS),
    }
    for method, handler in handlers.items():
        add_handler(server, method, handler, options.get(method))
    server.command(SWEEP_COMMAND)(_sweep)
    server.command(LISTING_COMMAND)(_machine_code)
    server.command(PTX_COMMAND)(_ptx)


def add_handler(server: Server, method: str, handler: Handler, options: object = None) -> None:
    # pygls marks the function that it is given, so each method needs one of its own.
    async def handle(params: Any) -> object:
        return await handler(server, params)

    server.feature(method, options)(handle)


def _of_a_document(answer: Callable[[Server, Snapshot, _Params], object]) -> Handler:
    async def handle(ls: Server, params: Any) -> object:
        snapshot = await ls.snapshot_of(params.text_document.uri)
        return None if snapshot is None else answer(ls, snapshot, params)

    return handle


def _at_a_place(answer: Callable[[Server, Snapshot, Place, _Params], object]) -> Handler:
    def located(ls: Server, snapshot: Snapshot, params: Any) -> object:
        place = snapshot.place(params.position)
        return None if place is None else answer(ls, snapshot, place, params)

    return _of_a_document(located)


async def _inlay_hints(ls: Server, params: types.InlayHintParams) -> list[types.InlayHint]:
    uri = params.text_document.uri
    lines = range(params.range.start.line + 1, params.range.end.line + 2)
    if (source := ls.sources.get(uri)) is not None:
        return await source.hints(lines)
    if (document := ls.documents.get(uri)) is None:
        return []
    # Neovim asks for the whole file, and asks again once that has been read.
    is_first_look = ls.is_neovim and document.is_being_opened
    snapshot = await document.snapshot_of(lines[:_FIRST_SCREEN] if is_first_look else lines)
    return [] if snapshot is None else hints_in(snapshot, document.listings, lines, uri)


async def _resolve_hint(ls: Server, hint: types.InlayHint) -> types.InlayHint:
    data = hint.data if isinstance(hint.data, dict) else {}
    source = ls.sources.get(str(data.get("uri")))
    if source is not None and source.version == data.get("version"):
        paragraphs = await source.hover(hint.position.line + 1, None, ls.markup)
        hint.tooltip = ls.markup.content(paragraphs) if paragraphs else None
    document = ls.documents.get(str(data.get("uri")))
    snapshot = None if document is None else await document.snapshot_of(_line_of(hint.position))
    if document is not None and snapshot is not None and snapshot.version == data.get("version"):
        hint.tooltip = await tooltip_of(hint, document, snapshot, ls.worker, ls.markup)
    return hint


async def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    if (source := ls.sources.get(params.text_document.uri)) is not None:
        paragraphs = await source.hover(*source.text.locate(params.position), ls.markup)
        return types.Hover(ls.markup.content(paragraphs)) if paragraphs else None
    document = ls.documents.get(params.text_document.uri)
    if document is None or not (snapshot := await document.snapshot_of(_line_of(params.position))):
        return None
    return await hover_at(document, snapshot, params.position, ls.worker, ls.markup)


def _line_of(position: types.Position) -> range:
    return range(position.line + 1, position.line + 2)


async def _code_actions(
    ls: Server, params: types.CodeActionParams
) -> list[types.CodeAction | types.Command]:
    actions = []
    if (source := ls.sources.get(params.text_document.uri)) is not None:
        actions = await source.actions(params, takes_versions(ls))
    elif (document := ls.documents.get(params.text_document.uri)) is not None:
        actions = await code_actions(document, params, takes_versions(ls))
    return supported_actions(actions, client_can(ls, "text_document.code_action"))


def _completion(
    ls: Server, snapshot: Snapshot, place: Place, params: types.CompletionParams
) -> types.CompletionList:
    item = "text_document.completion.completion_item"
    markup = markup_for(client_can(ls, f"{item}.documentation_format") or ())
    return completion_list(
        snapshot, place, markup, client_can(ls, f"{item}.insert_replace_support")
    )


def _definition(
    ls: Server, snapshot: Snapshot, place: Place, params: types.DefinitionParams
) -> types.Location | None:
    uri = params.text_document.uri
    of_a_name = navigation.definition_at(snapshot, place, uri)
    return of_a_name or source_location(snapshot, place, uri, ls.documents[uri].folders)


def _references(
    ls: Server, snapshot: Snapshot, place: Place, params: types.ReferenceParams
) -> list[types.Location]:
    uri, with_declaration = params.text_document.uri, params.context.include_declaration
    return navigation.references_at(snapshot, place, uri, with_declaration)


def _highlights(
    ls: Server, snapshot: Snapshot, place: Place, params: types.DocumentHighlightParams
) -> list[types.DocumentHighlight]:
    return navigation.highlights_at(snapshot, place)


def _prepare_rename(
    ls: Server, snapshot: Snapshot, place: Place, params: types.PrepareRenameParams
) -> types.Range | None:
    return navigation.renamable_range(snapshot, place)


async def _rename(ls: Server, params: types.RenameParams) -> types.WorkspaceEdit | None:
    uri = params.text_document.uri
    asked_of = ls.documents[uri].text if uri in ls.documents else None
    if (snapshot := await ls.snapshot_of(uri)) is None:
        return None
    if snapshot.text is not asked_of:
        raise failure("The file changed meanwhile. Rename it again.")
    place = snapshot.place(params.position)
    return place and navigation.rename_at(ls.writer(uri, snapshot), place, params.new_name)


async def _symbols(
    ls: Server, params: types.DocumentSymbolParams
) -> Sequence[types.DocumentSymbol | types.SymbolInformation] | None:
    if (snapshot := await ls.snapshot_of(params.text_document.uri)) is None:
        return None
    if client_can(ls, "text_document.document_symbol.hierarchical_document_symbol_support"):
        return await symbols.symbol_tree(snapshot)
    return await symbols.symbol_list(snapshot, params.text_document.uri)


async def _folding_ranges(
    ls: Server, params: types.FoldingRangeParams
) -> list[types.FoldingRange] | None:
    snapshot = await ls.snapshot_of(params.text_document.uri)
    limit = client_can(ls, "text_document.folding_range.range_limit")
    return None if snapshot is None else await symbols.folding_ranges(snapshot, limit)


def _links(
    ls: Server, snapshot: Snapshot, params: types.DocumentLinkParams
) -> list[types.DocumentLink]:
    return source_links(snapshot, ls.documents[params.text_document.uri].folders)


def _tokens_in_range(
    ls: Server, snapshot: Snapshot, params: types.SemanticTokensRangeParams
) -> types.SemanticTokens:
    return tokens_in(snapshot, ls.legend, params.range)


async def _tokens(
    ls: Server, params: types.SemanticTokensParams | types.SemanticTokensDeltaParams
) -> types.SemanticTokens | types.SemanticTokensDelta | None:
    uri = params.text_document.uri
    if (snapshot := await ls.snapshot_of(uri)) is None:
        return None
    previous = getattr(params, "previous_result_id", None)
    return await ls.token_caches[uri].tokens(snapshot, ls.legend, previous)


async def _sweep(ls: Server, *arguments: Any) -> str | None:
    if len(arguments) != 2:
        raise JsonRpcInvalidParams(f"{SWEEP_COMMAND} takes a document's URI and a kernel's name.")
    uri, kernel = map(str, arguments)
    if (file := ls.file(uri)) is None:
        return None
    return offer_sweep(ls, await sweep_in(ls, uri, kernel), lambda: file.version)


async def sweep_in(ls: Server, uri: str, kernel: str) -> Swept | str:
    """In an open file of any kind."""
    if (source := ls.sources.get(uri)) is not None:
        return await source.sweep(kernel, takes_versions(ls))
    return await sweep_kernel(ls.documents[uri], uri, kernel, takes_versions(ls))


async def _ptx(ls: Server, *arguments: Any) -> object:
    if len(arguments) != 2 or type(arguments[1]) is not int or arguments[1] < 0:
        raise JsonRpcInvalidParams(f"{PTX_COMMAND} takes a document's URI and a line, from 0.")
    source = ls.sources.get(str(arguments[0]))
    return None if source is None else await show_ptx(ls, source, arguments[1])


async def _machine_code(ls: Server, *arguments: Any) -> str | None:
    if len(arguments) not in (2, 3):
        raise JsonRpcInvalidParams(
            f"{LISTING_COMMAND} takes a document's URI, a kernel's name and optionally a GPU's."
        )
    uri, kernel, *gpu = map(str, arguments)
    document = ls.documents.get(uri)
    return None if document is None else await show_listing(ls, document, kernel, *gpu)
