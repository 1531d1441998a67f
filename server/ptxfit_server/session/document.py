"""An open document of any kind: its text, its live analysis, and what the editor has been shown."""

import asyncio
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit.findings import Finding
from ptxfit.inputs import kind_of
from ptxfit.inputs.base import InEditor, InputFile
from ptxfit.model.analysis import FileAnalysis, Notice
from ptxfit.settings.declaration import PressureHints
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.jobs import PoolName
from ptxfit.toolchain.ptxas import Assemble
from ptxfit.toolchain.tools import Workbench
from ptxfit_server.lsp.client import log, refresh_hints, refresh_lenses, tell
from ptxfit_server.lsp.diagnostics import publish
from ptxfit_server.lsp.progress import Progress
from ptxfit_server.lsp.text import Text
from ptxfit_server.lsp.uris import path_of
from ptxfit_server.scheduling.followed_code import FollowedCode
from ptxfit_server.scheduling.job_queue import Pools
from ptxfit_server.scheduling.live import LiveAnalysis, Subject
from ptxfit_server.scheduling.paddings import Paddings
from ptxfit_server.scheduling.sweeps import Sweeps
from ptxfit_server.session.configuration import Configuration, EditorSettings
from ptxfit_server.session.menus import Menus
from ptxfit_server.session.snapshot import Snapshot

_CANCELLED = "The compile was cancelled. Save the file to try again."


@dataclass
class Session:
    client: LanguageServer
    configuration: Configuration
    pools: Pools
    workbench: Workbench
    documents: dict[str, "Document"] = field(default_factory=dict)
    prompts_told: set[str] = field(default_factory=set)


class Document:
    def __init__(self, session: Session, item: types.TextDocumentItem, text: Text) -> None:
        self.uri, self.version, self.text = item.uri, item.version, text
        self.path = path_of(item.uri)
        self.kind = kind_of(self.path or item.uri, item.text, item.language_id)
        self._session, self._language = session, item.language_id
        self._place = self.path or self._made_up_path()
        self.real_path = os.path.realpath(self._place)
        self._joined: tuple[Text | None, str] = None, ""
        self._pressure_hints: PressureHints = "peaks"
        self._settings: EditorSettings | None = None
        self._reloads = 0
        name = os.path.basename(self._place)
        self._progress = {
            "ptxas": Progress(session.client, "ptxas"),
            "nvcc": Progress(session.client, f"nvcc {name}", self._cancel),
            "host": Progress(session.client, f"launches of {name}", self._cancel),
        }
        self.live: LiveAnalysis = LiveAnalysis(
            lambda file: self.kind.load()(file),
            self._describe,
            session.pools,
            session.workbench,
            self._note_analysis,
            self._show_progress,
        )
        self.sweeps, self.code = Sweeps(self.live), FollowedCode(self.live.queue)
        self.paddings, self.menus = Paddings(self.live), Menus()
        self.has_lenses = False
        """Whether the editor has asked for its code lenses."""
        self._snapshot: Snapshot | None = None
        self._shown_from: dict[Document, FileAnalysis] = {}
        self._logged: tuple[Notice, ...] = ()
        self._showing: asyncio.Task[None] | None = None
        self._is_due = False
        self._editor_will_ask = True
        """Whether the editor asks for the next figures by itself, as it does after an edit."""
        self._note_change_of_text(is_typing=False)

    @property
    def folder(self) -> str | None:
        """Where its relative settings start: its workspace folder, or failing that its own."""
        own = self.path and os.path.dirname(self.path)
        return self._session.configuration.workspace_folder_of(self.path) or own

    @property
    def folders(self) -> list[str]:
        """Where to look for a file that it names: in its own folder, then in its workspace's."""
        return list(filter(None, [self.path and os.path.dirname(self.path), self.folder]))

    @property
    def latest(self) -> Snapshot | None:
        """The figures that were last published, for a caller that does not wait for newer."""
        return self._snapshot

    @property
    def is_being_opened(self) -> bool:
        return self._snapshot is None

    @property
    def related(self) -> list["Document"]:
        """This document, and those that may include it."""
        return [each for each in self._of_its_kind() if each is self or each._may_include(self)]

    def edit(self, text: Text, version: int) -> None:
        self.text, self.version, self._editor_will_ask = text, version, True
        self.live.note_change(is_typing=True)
        self._note_change_of_text(is_typing=True)

    def reload_settings(self) -> None:
        self._settings, self._editor_will_ask = None, True
        self._reloads += 1
        self.live.retry()
        self.live.note_change()
        self._show_soon()

    def retry(self) -> None:
        """Run the tools again where they failed on this file, or on one that includes it."""
        for each in self.related:
            each.live.retry()
        self._show_soon()

    def close(self) -> None:
        """End its work. It must have left the table of open documents."""
        self.live.close()
        self.sweeps.keep_for(None)
        self.paddings.keep_for(None)
        self._note_change_of_text(is_typing=False)
        self._note_analysis()

    async def snapshot(self) -> Snapshot | None:
        """Return the figures of the newest text, or None if it is closed or its analysis failed."""
        while self._showing is not None and not self._showing.done():
            # Unlike a plain await, this leaves the task running if the request is cancelled.
            await asyncio.wait([self._showing])
        return self._snapshot

    async def snapshot_of(self, lines: range) -> Snapshot | None:
        """Return the same, or a draft that is good for these lines if that comes much sooner."""
        if (draft := await self.live.draft(lines)) is None:
            return await self.snapshot()
        self._editor_will_ask = False
        return self._snapshot_from(draft)._replace(is_draft=True)

    async def settled(self, kernel: str | None = None) -> Snapshot | None:
        """Return the figures once the tools have answered. In PTX, only one kernel's count."""

        def jobs_of(analysis: FileAnalysis) -> list[Assemble] | None:
            own = (job for each in analysis.kernels if each.name == kernel for job in each.jobs)
            return list(own) if analysis.ptx else None

        for each in self.related:
            await each.live.settle(jobs_of)
        return await self.snapshot()

    def _made_up_path(self) -> str:
        """Return a path in the workspace's root, for a buffer that is no file of this machine."""
        endings = os.path.splitext(self.uri)[1].lower(), f".{self._language}"
        ending = next((each for each in endings if each in self.kind.endings), self.kind.endings[0])
        name = f"untitled-{zlib.crc32(self.uri.encode(errors='replace')):08x}{ending}"
        return os.path.join(self.folder or os.path.expanduser("~"), name)

    def _of_its_kind(self) -> Iterator["Document"]:
        return (each for each in list(self._session.documents.values()) if each.kind is self.kind)

    def _may_include(self, other: "Document") -> bool:
        return self.live.input is not None and self.live.input.may_include(other.real_path)

    def _whole_text(self) -> str:
        if (joined := self._joined)[0] is not (text := self.text):
            joined = self._joined = text, str(text)
        return joined[1]

    async def _describe(self) -> Subject:
        configuration = self._session.configuration
        while (settings := self._settings) is None:
            reloads = self._reloads
            settings = await configuration.settings_for(self.uri, self.folder)
            self._settings = settings if reloads == self._reloads else None
        self._pressure_hints = settings.pressure_hints

        def open_texts() -> dict[str, str]:
            return {each.real_path: each._whole_text() for each in (*self._of_its_kind(), self)}

        given = Layer("picker", configuration.picks), Layer("editor", settings.settings)
        editor = InEditor(self._language, self._place, settings.consent, open_texts)
        file = InputFile(self.path, self._whole_text(), given, self.folder, editor=editor)
        return Subject(file, settings.ptxas_path)

    def _note_change_of_text(self, *, is_typing: bool) -> None:
        for each in self.related:
            if each is not self:
                each.live.note_change(is_typing=is_typing)
                each._show_soon()
        self._show_soon()

    def _note_analysis(self) -> None:
        for each in self._of_its_kind():
            if each is self or self._may_include(each) or self in each._shown_from:
                each._show_soon()

    def _show_soon(self) -> None:
        self._is_due = True
        if self._showing is None or self._showing.done():
            self._showing = asyncio.create_task(self._show())

    async def _show(self) -> None:
        """Publish the view, once this document's analysis and its includers' are current."""
        while self._is_due:
            analyses = {each: await each.live.current() for each in self.related}
            self._is_due = False
            if any(each.live.is_outdated for each in self.related) or [*analyses] != self.related:
                self._is_due = True
                continue
            sources = {each: found for each, found in analyses.items() if found is not None}
            if (own := sources.get(self)) is None or self.live.input is None:
                self._snapshot, self._shown_from = None, {}
            elif [*map(id, sources.values())] != [*map(id, self._shown_from.values())]:
                view = own
                if own.ptx is None:
                    view = await asyncio.to_thread(self.live.input.view, own, [*sources.values()])
                if not self._is_due:
                    self._shown_from = sources
                    self._publish(self._snapshot_from(view))

    def _publish(self, snapshot: Snapshot) -> None:
        client, view = self._session.client, snapshot.analysis
        earlier, self._snapshot = self._snapshot, snapshot
        self.sweeps.keep_for(view)
        self.paddings.keep_for(view)
        self.code.carry_over_to(view)
        for subject, text, _ in (each for each in view.notices if each not in self._logged):
            log(client, f"{subject}: {text}")
        self._logged = view.notices
        if view.prompt is not None and view.prompt not in self._session.prompts_told:
            self._session.prompts_told.add(tell(client, view.prompt))
        # Most Python has no kernel, and the editor should hear nothing of it.
        has_kernels = any(each and each.analysis.without_figures for each in (earlier, snapshot))
        if has_kernels or not view.is_jit:
            publish(client, self.uri, _hinted_gpus_first(view), snapshot.text, snapshot.version)
            if not self._editor_will_ask:
                refresh_hints(client)
                if self.has_lenses:
                    refresh_lenses(client)
        self._editor_will_ask = False

    def _snapshot_from(self, analysis: FileAnalysis) -> Snapshot:
        return Snapshot(self.uri, self.version, self.text, analysis, self._pressure_hints)

    def _show_progress(self, pool: PoolName, done: int, total: int) -> None:
        if (progress := self._progress.get(pool)) is not None:
            progress.show(done, total)

    def _cancel(self) -> None:
        self.live.queue.fail_all("nvcc", _CANCELLED)
        self.live.queue.fail_all("host", _CANCELLED)


def _hinted_gpus_first(view: FileAnalysis) -> Sequence[Finding]:
    """Of a finding on each of several GPUs, an editor should lead with the one in the hint."""
    hinted = {each.name: each.worst_fit.gpu.name for each in view.kernels if len(each.fits) > 1}
    if not hinted:
        return view.findings
    return sorted(
        view.findings, key=lambda e: e.gpu not in (None, hinted.get(e.kernel or "", e.gpu))
    )
