"""The jobs that list and read a workspace's files. They run in a worker, so typing never waits."""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeVar

from ptxfit.files import Observation, observe, observing
from ptxfit.inputs.base import Consent
from ptxfit.inputs.workspace.files import KernelFile, kernel_files
from ptxfit.inputs.workspace.reading import without_compiling
from ptxfit.inputs.workspace.rows import FileKernels
from ptxfit.runner import Batch
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.search import find_ptxas
from ptxfit.toolchain.tools import Tools, Workbench

_T = TypeVar("_T")

Seen = dict[Observation, Observation]
"""All that the jobs have looked at, each once, as a build's files share most of their headers."""


class FolderSettings(NamedTuple):
    folder: str
    given: tuple[Layer, ...]
    ptxas_path: str | None
    consent: Consent


class _InAWorker(Job[_T]):
    pool = "workspace"

    def __init__(self, key: object, work: Callable[[], _T], seen: Seen) -> None:
        self.key, self._work, self._seen = (type(self), key), work, seen

    def run(self, tools: Tools, stop: threading.Event) -> _T:
        result, observations = tools.workbench.call_in_a_worker(stop, _observed, self._work)
        observe(self._seen.setdefault(each, each) for each in observations)
        return result

    def cancel(self, tools: Tools, stop: threading.Event) -> None:
        stop.set()
        tools.workbench.kill_the_worker_of(stop)


class ListFiles(_InAWorker[list[KernelFile]]):
    def __init__(self, folder: str, generation: int, seen: Seen) -> None:
        super().__init__((folder, generation), partial(kernel_files, folder), seen)

    def failed(self, reason: str) -> list[KernelFile]:
        return []


class ReadFile(_InAWorker[FileKernels]):
    def __init__(
        self, entry: KernelFile, around: FolderSettings, generation: int, seen: Seen
    ) -> None:
        """`generation` stands for the settings, which are slow to hash."""
        super().__init__((entry, generation), partial(_read, entry, around), seen)
        self.entry, self.around = entry, around

    def failed(self, reason: str) -> FileKernels:
        return FileKernels(
            self.entry.path, "text", trouble="It could not be read. See ptxfit's log."
        )


def _observed(work: Callable[[], _T]) -> tuple[_T, set[Observation]]:
    with observing() as observations:
        return work(), observations


def _read(entry: KernelFile, around: FolderSettings) -> FileKernels:
    query = partial(without_compiling, entry, around.given, around.folder)
    return _batch(around.ptxas_path).answer(query)


@cache
def _batch(ptxas_path: str | None) -> Batch:
    """It lasts as long as the worker. Its only tool is cuobjdump, for compressed code."""
    with observing():
        ptxas = find_ptxas(ptxas_path, "the setting ptxfit.ptxasPath")
    return Batch(Tools(Workbench(is_guarded=True, is_in_the_background=True), ptxas))
