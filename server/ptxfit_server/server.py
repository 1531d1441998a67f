"""The server's state: the open documents, and what they share."""

import asyncio
import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit.findings import Diagnostic
from ptxfit.settings.declaration import Settings
from ptxfit.toolchain.search import find_ptxas
from ptxfit_server.assembly import Slots
from ptxfit_server.client import (
    client_can,
    is_refusal,
    log,
    log_refusal,
    markup_for,
    takes_versions,
)
from ptxfit_server.configuration import Configuration
from ptxfit_server.diagnostics import capped, diagnostic_of
from ptxfit_server.document import Document
from ptxfit_server.fixes import EditWriter
from ptxfit_server.host import Host
from ptxfit_server.lsp.uris import path_of
from ptxfit_server.markup import Markup
from ptxfit_server.progress import Progress
from ptxfit_server.protocol import Protocol
from ptxfit_server.semantic_tokens import Legend, TokenCache
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.source_file import SourceFile
from ptxfit_server.surroundings import folders_near, surroundings_at
from ptxfit_server.text import Text
from ptxfit_server.worker import Worker

_log = logging.getLogger(__name__)


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("ptxfit", version("ptxfit"), protocol_cls=Protocol)
        self.documents: dict[str, Document] = {}
        self.sources: dict[str, SourceFile] = {}
        """Those that are not PTX."""
        self.configuration = Configuration(self)
        self.picks = Settings()
        self.token_caches: defaultdict[str, TokenCache] = defaultdict(TokenCache)
        self.legend = Legend(None, None)
        self.worker = Worker()
        self.slots = Slots()
        self.compilers = Slots()
        self.polling: asyncio.Task[None] | None = None
        self.is_neovim = False
        self.shows_images = False
        self.was_shut_down = False
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    @property
    def scratch_folder(self) -> str:
        """Python removes it as it exits. Raises OSError."""
        if self._scratch is None or not os.path.isdir(self._scratch.name):
            self._scratch = tempfile.TemporaryDirectory(
                prefix="ptxfit-", ignore_cleanup_errors=True
            )
        return self._scratch.name

    @property
    def files(self) -> Mapping[str, Document | SourceFile]:
        """All that are open."""
        return {**self.documents, **self.sources}

    def file(self, uri: str) -> Document | SourceFile | None:
        return self.documents.get(uri) or self.sources.get(uri)

    @property
    def markup(self) -> Markup:
        formats = client_can(self, "text_document.hover.content_format")
        implied = [types.MarkupKind.Markdown] if self.shows_images else []
        return markup_for(formats or implied, self.shows_images)

    def writer(self, uri: str, snapshot: Snapshot) -> EditWriter:
        return snapshot.writer(uri, takes_versions(self))

    async def snapshot_of(self, uri: str) -> Snapshot | None:
        document = self.documents.get(uri)
        return None if document is None else await document.snapshot()

    def publish(self, uri: str, findings: Sequence[Diagnostic], text: Text, version: int) -> None:
        with_data = client_can(self, "text_document.publish_diagnostics.data_support")
        diagnostics = [diagnostic_of(each, text, with_data) for each in capped(findings)]
        params = types.PublishDiagnosticsParams(uri, diagnostics, version)
        self.text_document_publish_diagnostics(params)

    def refresh_hints(self) -> None:
        """The requests that follow wait for the new figures."""
        if self.files and client_can(self, "workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None).add_done_callback(log_refusal)

    def reload_settings(self) -> None:
        for document in self.files.values():
            document.reload_settings()
        self.refresh_hints()

    async def look_at_the_disk(self) -> None:
        find_once = cache(find_ptxas)
        changes = [document.look_at_the_disk(find_once) for document in self.documents.values()]
        if any(changes):
            self.refresh_hints()
        for source in list(self.sources.values()):
            await source.look_at_the_disk()

    def host_for(self, uri: str) -> Host:
        root = self.configuration.workspace_folder_of(uri)
        return Host(
            self.worker,
            self.slots,
            self.compilers,
            partial(Progress, self),
            partial(self.configuration.settings_for, uri),
            lambda: self.picks,
            partial(surroundings_at, uri, root),
            path_of(uri),
            folders_near(uri, root),
            partial(self.publish, uri),
            self.refresh_hints,
            partial(log, self),
        )

    def report_server_error(self, error: Exception, source: object) -> None:
        """To the log: pygls would open a popup for each."""
        if not is_refusal(error):
            _log.error("%s", error)
