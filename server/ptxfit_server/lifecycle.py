"""Starts and stops the server, and follows the editor's documents and settings."""

import gc
import logging
import sys
from typing import BinaryIO

from lsprotocol import types

from ptxfit.inputs import PTX
from ptxfit.settings.files import PROJECT_FILES
from ptxfit_server import routes
from ptxfit_server.features.ptx.semantic_tokens import legend_for
from ptxfit_server.lsp import progress
from ptxfit_server.lsp.client import client_can, is_refusal, log_refusal, looks_of
from ptxfit_server.lsp.transport import converse
from ptxfit_server.session.server import Server

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
# How long the event loop waits for the interpreter while a thread analyses a file.
_SECONDS_BETWEEN_SWITCHES = 0.001

server = Server()
routes.register(server)


def serve(incoming: BinaryIO, replies: BinaryIO) -> int:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    # It warns of each cancellation that comes after its answer, which editors send all the time.
    of_pygls = logging.getLogger("pygls.protocol.json_rpc")
    of_pygls.setLevel(logging.ERROR)
    of_pygls.addFilter(lambda record: not (record.exc_info and is_refusal(record.exc_info[1])))
    PTX.load()  # While the editor starts, and not when the user waits for the first hints.
    # A full collection would walk all of lsprotocol, in the middle of a keystroke.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_SECONDS_BETWEEN_SWITCHES)
    try:
        converse(server, incoming, replies, server.stop_work)
    finally:
        server.clean_up()
    return 0 if server.was_shut_down else 1


@server.feature(types.INITIALIZE)
def _initialize(ls: Server, params: types.InitializeParams) -> None:
    ls.configuration.take_initial(params.initialization_options)
    ls.looks = looks_of(params)
    ls.protocol.state_options(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, legend_for(ls).stated)


@server.feature(types.INITIALIZED)
def _initialized(ls: Server, params: types.InitializedParams) -> None:
    registrations = []
    if client_can(ls, "workspace.did_change_configuration.dynamic_registration"):
        method = types.WORKSPACE_DID_CHANGE_CONFIGURATION
        registrations.append(types.Registration("ptxfit-settings", method, {"section": "ptxfit"}))
    if client_can(ls, "workspace.did_change_watched_files.dynamic_registration"):
        watchers = [types.FileSystemWatcher(f"**/{name}") for name in PROJECT_FILES]
        options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        method = types.WORKSPACE_DID_CHANGE_WATCHED_FILES
        registrations.append(types.Registration("ptxfit-files", method, options))
    if registrations:
        request = ls.client_register_capability(types.RegistrationParams(registrations))
        request.add_done_callback(log_refusal)
    ls.protocol.get_ready_for(types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_INLAY_HINT)


@server.feature(types.SHUTDOWN)
def _shutdown(ls: Server, params: None) -> None:
    ls.was_shut_down = True
    ls.stop_work()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _did_open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    ls.open_document(params.text_document)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _did_change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    if (document := ls.documents.get(params.text_document.uri)) is not None:
        text = document.text
        for change in params.content_changes:
            text = text.changed(change)
        document.edit(text, params.text_document.version)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _did_save(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    if (document := ls.documents.get(params.text_document.uri)) is not None:
        document.retry()


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _did_close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    if ls.close_document(uri := params.text_document.uri):
        # VS Code would keep the old ones in its list of problems.
        ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def _did_change_configuration(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    ls.configuration.take_pushed(params.settings)
    ls.reload_settings()


@server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _did_change_folders(ls: Server, params: types.DidChangeWorkspaceFoldersParams) -> None:
    ls.configuration.folders_have_changed = True
    ls.reload_settings()


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
async def _did_change_watched_files(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    await ls.look_at_the_disk()


@server.feature(types.WINDOW_WORK_DONE_PROGRESS_CANCEL)
def _cancel_progress(ls: Server, params: types.WorkDoneProgressCancelParams) -> None:
    progress.cancel(params.token)
