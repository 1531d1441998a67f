"""Starts and stops the server, and follows the editor's documents and settings."""

import asyncio
import gc
import logging
from typing import BinaryIO

from lsprotocol import types

from ptxfit_server import extension_requests, progress, requests
from ptxfit_server.client import client_can, is_refusal, log_refusal, shows_images
from ptxfit_server.document import Document
from ptxfit_server.semantic_tokens import Legend
from ptxfit_server.server import Server
from ptxfit_server.source_opener import SourceOpener
from ptxfit_server.surroundings import poll, watch_registration
from ptxfit_server.text import Text
from ptxfit_server.transport import converse

_OBJECTS_BETWEEN_COLLECTIONS = 20_000

server = Server()
_opener = SourceOpener(server)
requests.register(server)
extension_requests.register(server)


def serve(incoming: BinaryIO, replies: BinaryIO) -> int:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    # It warns of each cancellation that comes after its answer, which editors send all the time.
    of_pygls = logging.getLogger("pygls.protocol.json_rpc")
    of_pygls.setLevel(logging.ERROR)
    of_pygls.addFilter(lambda record: not (record.exc_info and is_refusal(record.exc_info[1])))
    # A full collection would walk all of lsprotocol, in the middle of a keystroke.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        converse(server, incoming, replies)
    finally:
        server.slots.pool.close()
        server.compilers.pool.close()
        _opener.close()
        server.worker.stop()
    return 0 if server.was_shut_down else 1


@server.feature(types.INITIALIZE)
def _initialize(ls: Server, params: types.InitializeParams) -> None:
    ls.configuration.take_initial(params.initialization_options)
    ls.is_neovim = params.client_info is not None and params.client_info.name == "Neovim"
    ls.shows_images = shows_images(params)
    known = (f"text_document.semantic_tokens.token_{each}" for each in ("types", "modifiers"))
    ls.legend = Legend(*(client_can(ls, each) for each in known))
    ls.protocol.fm.feature_options[types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL] = ls.legend.stated


@server.feature(types.INITIALIZED)
def _initialized(ls: Server, params: types.InitializedParams) -> None:
    registrations = []
    if client_can(ls, "workspace.did_change_configuration.dynamic_registration"):
        method = types.WORKSPACE_DID_CHANGE_CONFIGURATION
        registrations.append(types.Registration("ptxfit-settings", method, {"section": "ptxfit"}))
    if client_can(ls, "workspace.did_change_watched_files.dynamic_registration"):
        registrations.append(watch_registration())
    if registrations:
        request = ls.client_register_capability(types.RegistrationParams(registrations))
        request.add_done_callback(log_refusal)


@server.feature(types.SHUTDOWN)
def _shutdown(ls: Server, params: None) -> None:
    ls.was_shut_down = True
    for document in ls.files.values():
        document.close()
    ls.documents.clear()
    ls.sources.clear()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _did_open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    if (earlier := ls.documents.pop(item.uri, None) or ls.sources.pop(item.uri, None)) is not None:
        earlier.close()
    encoding = types.PositionEncodingKind(ls.workspace.position_encoding).value
    # Against the specification, Neovim keeps a lone CR inside its line.
    text = Text.of(item.text, encoding, lone_cr_ends_line=not ls.is_neovim)
    host = ls.host_for(item.uri)
    if (source := _opener.open(item, text, host)) is not None:
        ls.sources[item.uri] = source
    else:
        ls.documents[item.uri] = Document(text, item.version, host)
    ls.polling = ls.polling or asyncio.create_task(poll(ls.look_at_the_disk))


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _did_change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    if (document := ls.file(params.text_document.uri)) is not None:
        text = document.text
        for change in params.content_changes:
            text = text.changed(change)
        document.edit(text, params.text_document.version)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _did_save(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    if (document := ls.documents.get(params.text_document.uri)) is not None:
        document.try_again()
    elif (source := ls.sources.get(params.text_document.uri)) is not None:
        source.note_save()


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _did_close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    if (document := ls.documents.pop(uri, None) or ls.sources.pop(uri, None)) is not None:
        document.close()
        ls.configuration.forget(uri)
        ls.token_caches.pop(uri, None)
        # VS Code would keep the old ones in its list of problems.
        ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def _did_change_configuration(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    ls.configuration.take_pushed(params.settings)
    ls.reload_settings()


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
async def _did_change_watched_files(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    await ls.look_at_the_disk()


@server.feature(types.WINDOW_WORK_DONE_PROGRESS_CANCEL)
def _cancel_progress(ls: Server, params: types.WorkDoneProgressCancelParams) -> None:
    progress.cancel(params.token)
