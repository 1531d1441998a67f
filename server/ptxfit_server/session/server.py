"""The language server, with all its state."""

import asyncio
import logging
from collections.abc import Set
from importlib.metadata import version
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit.files import Observation
from ptxfit.toolchain.tools import Workbench
from ptxfit_server.lsp.client import (
    Looks,
    client_can,
    is_refusal,
    markup_for,
    refresh_hints,
    refresh_lenses,
)
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.lsp.protocol import Protocol
from ptxfit_server.lsp.text import Text
from ptxfit_server.scheduling.job_queue import Pools, usual_policies
from ptxfit_server.session.configuration import Configuration
from ptxfit_server.session.document import Document, Session
from ptxfit_server.session.watcher import Watcher

if TYPE_CHECKING:
    from ptxfit_server.session.workspace import Workspace

_log = logging.getLogger(__name__)


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        super().__init__("ptxfit", version("ptxfit"), protocol_cls=Protocol)
        self.configuration = Configuration(self)
        workbench = Workbench(is_guarded=True, is_in_the_background=True)
        self._session = Session(self, self.configuration, Pools(usual_policies()), workbench)
        self.documents = self._session.documents
        self.looks, self.was_shut_down = Looks(), False
        self._watcher: Watcher | None = None
        self._kernels: Workspace | None = None

    @property
    def markup(self) -> Markup:
        formats = client_can(self, "text_document.hover.content_format")
        implied = [types.MarkupKind.Markdown] if self.looks.images else []
        return markup_for(formats or implied, self.looks.images)._replace(
            has_a_panel=self.looks.panel
        )

    def open_document(self, item: types.TextDocumentItem) -> None:
        self.close_document(item.uri)
        encoding = types.PositionEncodingKind(self.workspace.position_encoding).value
        # Against the specification, Neovim keeps a lone CR inside its line.
        text = Text.of(item.text, encoding, lone_cr_ends_line=not self.looks.is_neovim)
        self.documents[item.uri] = Document(self._session, item, text)
        self._watch()

    def all_kernels(self) -> "Workspace":
        """Return the workspace's kernels. Nothing reads them until this is first called."""
        from ptxfit_server.session.workspace import Workspace  # It loads the readers of CUDA.

        if self._kernels is None:
            self._kernels = Workspace(self._session)
            self._watch()
        return self._kernels

    def close_document(self, uri: str) -> bool:
        """Close a document, and return whether it was open."""
        if self._kernels is not None and uri in self.documents:
            self._kernels.note_closing(self.documents[uri])
        if (document := self.documents.pop(uri, None)) is not None:
            document.close()
            self.configuration.forget(uri)
        return document is not None

    def reload_settings(self) -> None:
        for document in self.documents.values():
            document.reload_settings()
        if self._kernels is not None:
            self._kernels.closed.look_again()
        if self.documents:
            refresh_hints(self)
        if any(each.has_lenses for each in self.documents.values()):
            refresh_lenses(self)

    async def look_at_the_disk(self) -> None:
        """Check every file that was read, without waiting for the watcher."""
        observed = set[Observation]().union(*self._observed())
        changed = await asyncio.to_thread(lambda: {e for e in observed if not e.is_current()})
        self._note_change_on_disk(changed)

    def stop_work(self) -> None:
        """Cancel every job and stop watching. This needs the event loop."""
        for uri in list(self.documents):
            self.close_document(uri)
        if self._kernels is not None:
            self._kernels.close()
        if self._watcher is not None:
            self._watcher.close()

    def clean_up(self) -> None:
        """After `stop_work`, return once every process and scratch folder is gone."""
        self._session.pools.threads.shutdown(cancel_futures=True)
        self._session.workbench.close()

    def report_server_error(self, error: Exception, source: object) -> None:
        """Write the error to the log. pygls would open a popup for each."""
        if not is_refusal(error):
            _log.error("%s", error)

    def _watch(self) -> None:
        if self._watcher is None:
            soon, note = asyncio.get_running_loop().call_soon_threadsafe, self._note_change_on_disk
            self._watcher = Watcher(self._observed, lambda changed: soon(note, changed))

    def _observed(self) -> list[frozenset[Observation]]:
        """Return what has been read from disk. Safe to call from any thread."""
        queues = [each.live.queue for each in list(self.documents.values())]
        of_documents = [own for each in queues for own in list(each.observations.values())]
        return of_documents + (self._kernels.watched() if self._kernels else [])

    def _note_change_on_disk(self, changed: Set[Observation]) -> None:
        for document in self.documents.values():
            document.live.note_change_on_disk(changed)
        if self._kernels is not None:
            self._kernels.note_change_on_disk(changed)
