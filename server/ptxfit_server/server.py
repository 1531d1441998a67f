"""Routes LSP messages to the open documents and to the module of each feature."""

import logging
from concurrent.futures import Future
from functools import partial
from importlib.metadata import version
from typing import BinaryIO

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit_server.client import client_can
from ptxfit_server.configuration import Configuration
from ptxfit_server.diagnostics import diagnostics_of
from ptxfit_server.document import Document, Snapshot
from ptxfit_server.hints import hints_in
from ptxfit_server.hover import hover_at
from ptxfit_server.protocol import Protocol
from ptxfit_server.text import Text
from ptxfit_server.worker import Worker

_log = logging.getLogger(__name__)

# Reading these as PTX would fill them with errors.
_SOURCE_LANGUAGES = ("cuda", "cuda-cpp", "python")


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("ptxfit", version("ptxfit"), protocol_cls=Protocol)
        self.documents: dict[str, Document] = {}
        self.configuration = Configuration(self)
        self.worker = Worker()
        self.lone_cr_ends_line = True
        self.was_shut_down = False

    async def snapshot(self, document: types.TextDocumentIdentifier) -> Snapshot | None:
        opened = self.documents.get(document.uri)
        return None if opened is None else await opened.snapshot()

    def publish(self, uri: str, snapshot: Snapshot) -> None:
        params = types.PublishDiagnosticsParams(uri, diagnostics_of(snapshot), snapshot.version)
        self.text_document_publish_diagnostics(params)

    def report_server_error(self, error: Exception, source: object) -> None:
        """To the log: pygls would open a popup for each."""
        _log.error("%s", error)


server = Server()


def serve(requests: BinaryIO, replies: BinaryIO) -> int:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    # It warns of each cancellation that comes after its answer, which editors send all the time.
    logging.getLogger("pygls.protocol.json_rpc").setLevel(logging.ERROR)
    try:
        server.start_io(requests, replies)
    finally:
        server.worker.stop()
    return 0 if server.was_shut_down else 1


@server.feature(types.INITIALIZE)
def _initialize(ls: Server, params: types.InitializeParams) -> None:
    ls.configuration.take_initial(params.initialization_options)
    # Against the specification, Neovim keeps a lone CR inside its line.
    ls.lone_cr_ends_line = params.client_info is None or params.client_info.name != "Neovim"


@server.feature(types.INITIALIZED)
def _initialized(ls: Server, params: types.InitializedParams) -> None:
    if client_can(ls, "workspace.did_change_configuration.dynamic_registration"):
        method = types.WORKSPACE_DID_CHANGE_CONFIGURATION
        registration = types.Registration("ptxfit-settings", method, {"section": "ptxfit"})
        request = ls.client_register_capability(types.RegistrationParams([registration]))
        request.add_done_callback(_log_refusal)


@server.feature(types.SHUTDOWN)
def _shutdown(ls: Server, params: None) -> None:
    ls.was_shut_down = True
    for document in ls.documents.values():
        document.close()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _did_open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    if item.language_id in _SOURCE_LANGUAGES:
        return
    if item.uri in ls.documents:
        ls.documents[item.uri].close()
    encoding = types.PositionEncodingKind(ls.workspace.position_encoding).value
    ls.documents[item.uri] = Document(
        Text.of(item.text, encoding, ls.lone_cr_ends_line),
        item.version,
        ls.worker,
        partial(ls.configuration.settings_for, item.uri),
        partial(ls.publish, item.uri),
    )


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _did_change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    if (document := ls.documents.get(params.text_document.uri)) is not None:
        text = document.text
        for change in params.content_changes:
            text = text.changed(change)
        document.edit(text, params.text_document.version)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _did_close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    if (document := ls.documents.pop(uri, None)) is not None:
        document.close()
        ls.configuration.forget(uri)
        # VS Code would keep the old ones in its list of problems.
        ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def _did_change_configuration(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    ls.configuration.take_pushed(params.settings)
    for document in ls.documents.values():
        document.reload_settings()
    # The requests that follow wait for the new figures.
    if ls.documents and client_can(ls, "workspace.inlay_hint.refresh_support"):
        ls.workspace_inlay_hint_refresh(None).add_done_callback(_log_refusal)


@server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
async def _inlay_hints(ls: Server, params: types.InlayHintParams) -> list[types.InlayHint]:
    snapshot = await ls.snapshot(params.text_document)
    return [] if snapshot is None else hints_in(snapshot, params.range)


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    snapshot = await ls.snapshot(params.text_document)
    formats = client_can(ls, "text_document.hover.content_format")
    is_plain = formats and types.MarkupKind.Markdown not in formats
    kind = types.MarkupKind.PlainText if is_plain else types.MarkupKind.Markdown
    return None if snapshot is None else hover_at(snapshot, params.position, kind)


def _log_refusal(request: Future[None]) -> None:
    if not request.cancelled() and (error := request.exception()) is not None:
        _log.warning("The editor refused a request: %s", error)
