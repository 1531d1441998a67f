"""Keeps up the kernels of a workspace's files as they are on disk, with no compile."""

import asyncio
from collections.abc import Awaitable, Callable, Set
from typing import Any

from ptxfit.files import Observation
from ptxfit.inputs.workspace.rows import FileKernels
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.search import FoundTools
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit_server.scheduling.job_queue import JobQueue, Pools
from ptxfit_server.scheduling.workspace_jobs import FolderSettings, ListFiles, ReadFile, Seen


class ClosedFiles:
    def __init__(
        self,
        describe: Callable[[], Awaitable[list[FolderSettings]]],
        pools: Pools,
        workbench: Workbench,
        on_change: Callable[[], None],
    ) -> None:
        self.jobs: dict[str, ReadFile] = {}
        """By real path, as are the kernels."""
        self.kernels: dict[str, FileKernels] = {}
        """A file that is being read again keeps its last figures, which name their GPU."""
        self.folders: list[FolderSettings] = []
        self._describe, self._on_change = describe, on_change
        tools = Tools(workbench, FoundTools(()))
        self._queue = JobQueue(pools, tools, self._note_result, lambda *_: None)
        self._seen: Seen = {}
        self._watched = frozenset[Observation]()
        self._listings = self._readings = 0
        """These count up to have the files listed again, and read again."""
        self._planning: asyncio.Task[None] | None = None
        self._is_due = False
        self.look_again()

    @property
    def is_reading(self) -> bool:
        is_planning = self._planning is not None and not self._planning.done()
        return is_planning or self._queue.is_busy("workspace")

    def look_again(self, *, lists_anew: bool = False) -> None:
        """Take in the settings as they are now. Nothing watches for new files but a build's."""
        self._listings += lists_anew
        self._is_due = True
        if self._planning is None or self._planning.done():
            self._planning = asyncio.create_task(self._plan())

    async def finish(self) -> None:
        while self._planning is not None and self.is_reading:
            await asyncio.wait([self._planning])
            await self._queue.wait_for(self.jobs.values(), is_urgent=False)
            await asyncio.sleep(0)

    def observations_of(self, path: str) -> frozenset[Observation]:
        job = self.jobs.get(path)
        return self._queue.observations.get(job and job.key, frozenset())

    def watched(self) -> frozenset[Observation]:
        """Safe to call from any thread. It is the same object for as long as it is unchanged."""
        if len(self._seen) != len(self._watched):
            self._watched = frozenset(self._seen.copy())
        return self._watched

    def note_change_on_disk(self, changed: Set[Observation]) -> None:
        if outdated := [each for each in changed if self._seen.pop(each, None)]:
            self._watched = frozenset()
            self._queue.forget_outdated(set(outdated))
            self.look_again()

    def close(self) -> None:
        if self._planning is not None:
            self._planning.cancel()
        self._queue.close()

    async def _plan(self) -> None:
        while self._is_due:
            self._is_due = False
            folders = await self._describe()
            self._readings += folders != self.folders
            self.folders = folders
            listings = [ListFiles(each.folder, self._listings, self._seen) for each in folders]
            self._queue.want("listings", {each.key: each for each in listings})
            await self._queue.wait_for(listings)
            self.jobs = {
                entry.path: ReadFile(entry, around, self._readings, self._seen)
                for around, listing in zip(folders, listings, strict=True)
                for entry in self._queue.results.get(listing.key, ())
            }
            self.kernels = {path: own for path, own in self.kernels.items() if path in self.jobs}
            self._queue.want("files", {each.key: each for each in self.jobs.values()})
        self._on_change()

    def _note_result(self, job: Job[Any]) -> None:
        if isinstance(job, ReadFile):
            self.kernels[job.entry.path] = self._queue.results[job.key]
            self._on_change()
