"""Every kernel of the workspace: those of open files as they stand, and the others from disk."""

import asyncio
import os
from collections.abc import Iterable, Set
from itertools import chain
from typing import NamedTuple

from ptxfit.files import Observation, is_saved_as, read_or_nothing, stamp_of
from ptxfit.inputs.workspace.files import project_of
from ptxfit.inputs.workspace.merging import DefinedKernels, Merger
from ptxfit.inputs.workspace.rows import FileKernels, rows_of
from ptxfit.settings.layers import Layer
from ptxfit_server.lsp.progress import Progress
from ptxfit_server.lsp.uris import uri_of
from ptxfit_server.scheduling.closed_files import ClosedFiles
from ptxfit_server.scheduling.compiling import Measured, compile_file
from ptxfit_server.scheduling.workspace_jobs import FolderSettings
from ptxfit_server.session.document import Document, Session
from ptxfit_server.session.snapshot import Snapshot

CHANGED = "ptxfit/workspaceChanged"

_SECONDS_BETWEEN_NOTICES = 0.4
_LARGEST_COMPARED = 2**21
# Each keeps its whole analysis in memory until the editor next asks for the list.
_MOST_AWAITING_A_LOOK = 8


class _Open(NamedTuple):
    snapshot: Snapshot
    kernels: FileKernels
    is_saved: bool


class Workspace:
    def __init__(self, session: Session) -> None:
        self.is_followed = False
        """Whether the editor wants to be told of changes."""
        self._session = session
        self.closed = ClosedFiles(self._describe, session.pools, session.workbench, self._tell_soon)
        self._measured: dict[str, Measured] = {}
        """Of the files that were compiled on request, or have been open."""
        self._open: dict[str, _Open] = {}
        self._just_closed: dict[str, tuple[Snapshot, frozenset[Observation]]] = {}
        self._marked: dict[int, tuple[FileKernels, FileKernels]] = {}
        self._merger, self._merging = Merger(), asyncio.Lock()
        self._notice: asyncio.TimerHandle | None = None

    async def kernels(self) -> list[DefinedKernels]:
        """Return the files that define kernels, the worst first, as far as they have been read."""
        async with self._merging:
            await self._take_in_open_files()
            at_rest = [self._best_of(path) for path in self.closed.kernels | self._measured]
            opened = dict(self._open)
            return await asyncio.to_thread(self._merged, at_rest, opened)

    def lacking_figures(self) -> list[str]:
        """Return the files that a compile would give fresh, exact figures."""
        compiled = (path for path, job in self.closed.jobs.items() if not job.entry.is_a_header)
        known = (self._best_of(path)[0] for path in compiled if path in self.closed.kernels)
        lacking = (each for each in known if each.is_stale or each.origin in ("text", "estimate"))
        return [each.path for each in lacking if each.path not in self._open]

    async def compile(self, paths: Iterable[str]) -> None:
        """Compile one file at a time, which leaves room for the open ones. Cancelling stops it."""
        session, paths, task = self._session, list(paths), asyncio.current_task()
        progress = Progress(session.client, "Compiling kernels", lambda: task and task.cancel())
        try:
            for done, path in enumerate(paths):
                progress.show(done, len(paths))
                if (around := self.settings_of(path)) is not None:
                    measured = await compile_file(path, around, session.pools, session.workbench)
                    if around == self.settings_of(path):
                        self._keep(path, measured)
        finally:
            progress.show(0, 0)

    def note_closing(self, document: Document) -> None:
        """Keep the figures of a file that is about to close, if they are final."""
        snapshot, live = document.latest, document.live
        if document.path and snapshot and live.is_settled and not snapshot.analysis.is_stale:
            read = (each.live.queue.observations.values() for each in document.related)
            stamps = (stamp_of(each.real_path) for each in document.related)
            seen = frozenset(stamps).union(*chain.from_iterable(read))
            self._just_closed[document.real_path] = snapshot, seen
            if len(self._just_closed) > _MOST_AWAITING_A_LOOK:
                del self._just_closed[next(iter(self._just_closed))]

    def settings_of(self, path: str) -> FolderSettings | None:
        """Return None for a file that is not the workspace's."""
        around = (each for each in self.closed.folders if is_inside(path, each.folder))
        return max(around, key=lambda each: len(each.folder), default=None)

    def watched(self) -> list[frozenset[Observation]]:
        """Safe to call from any thread."""
        return [self.closed.watched(), *(e.observations for e in list(self._measured.values()))]

    def note_change_on_disk(self, changed: Set[Observation]) -> None:
        self.closed.note_change_on_disk(changed)
        for path, (kernels, observations) in list(self._measured.items()):
            if not observations.isdisjoint(changed):
                self._measured[path] = Measured(kernels.as_stale, frozenset())
                if kernels.trouble or not stamp_of(path).size:
                    del self._measured[path]
                self._tell_soon()

    def close(self) -> None:
        self.closed.close()
        if self._notice is not None:
            self._notice.cancel()

    async def _describe(self) -> list[FolderSettings]:
        configuration, folders = self._session.configuration, []
        opened = [each.path for each in self._session.documents.values() if each.path]
        # Neovim names no folder for a project that is no checkout.
        for folder in configuration.workspace_folders or sorted(set(map(project_of, opened))):
            settings = await configuration.settings_for(uri_of(folder) or "", folder)
            given = Layer("picker", configuration.picks), Layer("editor", settings.settings)
            real = os.path.realpath(folder)
            folders.append(FolderSettings(real, given, settings.ptxas_path, settings.consent))
        if folders != self.closed.folders:
            self._measured.clear()
            self._just_closed.clear()
        return folders

    def _keep(self, path: str, measured: Measured) -> None:
        """A compile that fails leaves the file what it had, with the cause."""
        trouble, on_disk = measured.kernels.trouble, self.closed.kernels.get(path)
        if trouble and on_disk is not None:
            measured = measured._replace(kernels=on_disk._replace(trouble=trouble))
        self._measured[path] = measured
        self._tell_soon()

    def _best_of(self, path: str) -> tuple[FileKernels, frozenset[Observation]]:
        on_disk, measured = self.closed.kernels.get(path), self._measured.get(path)
        if measured is not None and (on_disk is None or measured.kernels.order <= on_disk.order):
            return measured
        assert on_disk is not None
        return on_disk, self.closed.observations_of(path)

    async def _take_in_open_files(self) -> None:
        while self._just_closed:
            path, (snapshot, observations) = self._just_closed.popitem()
            own = await asyncio.to_thread(_of_an_open_file, path, snapshot, self._open.get(path))
            if own.is_saved and own.kernels.rows and self.settings_of(path) is not None:
                self._measured[path] = Measured(
                    own.kernels._replace(origin="compiled"), observations
                )
        documents = [each for each in self._session.documents.values() if each.path]
        latest = {each.real_path: each.latest for each in documents if each.latest}
        self._open = await asyncio.to_thread(
            lambda: {
                at: _of_an_open_file(at, own, self._open.get(at)) for at, own in latest.items()
            }
        )

    def _merged(
        self, at_rest: list[tuple[FileKernels, frozenset[Observation]]], opened: dict[str, _Open]
    ) -> list[DefinedKernels]:
        live = {path: e.kernels for path, e in opened.items() if e.kernels.rows}
        unsaved = {stamp_of(path) for path, each in opened.items() if not each.is_saved}
        marked, compiles = {}, list(live.values())
        for kernels, observations in (each for each in at_rest if each[0].path not in live):
            if not unsaved.isdisjoint(observations):
                marked[id(kernels)] = self._marked.get(id(kernels)) or (kernels, kernels.as_stale)
                kernels = marked[id(kernels)][1]
            compiles.append(kernels)
        self._marked = marked
        return self._merger.merged(compiles)

    def _tell_soon(self) -> None:
        def tell() -> None:
            self._notice = None
            self._session.client.protocol.notify(CHANGED, {})

        if self.is_followed and self._notice is None:
            self._notice = asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_NOTICES, tell)


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


def _of_an_open_file(path: str, snapshot: Snapshot, before: _Open | None) -> _Open:
    analysis, saved = snapshot.analysis, read_or_nothing(path, _LARGEST_COMPARED)
    is_saved = bool(saved) and is_saved_as(str(snapshot.text), saved)
    if before is not None and before.snapshot is snapshot:
        return before._replace(is_saved=is_saved)
    included = (k for each in analysis.included for group in each.groups for k in group)
    rows = rows_of([*analysis.kernels, *included], analysis.findings, path)
    # Most edits leave every row as it was, and then the view need not be drawn again.
    is_the_same = before is not None and before.kernels.rows == rows
    return _Open(
        snapshot,
        before.kernels if before and is_the_same else FileKernels(path, "open", rows),
        is_saved,
    )
