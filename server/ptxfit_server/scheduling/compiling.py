"""Compiles a file that is not open, as if it were, when the user asks for its figures."""

import asyncio
from typing import NamedTuple

from ptxfit.files import Observation, observing, read_or_nothing
from ptxfit.inputs import CUDA, PTX
from ptxfit.inputs.base import InEditor, InputFile
from ptxfit.inputs.workspace.rows import FileKernels, rows_of
from ptxfit.toolchain.tools import Workbench
from ptxfit_server.scheduling.job_queue import Pools
from ptxfit_server.scheduling.live import LiveAnalysis, Subject
from ptxfit_server.scheduling.workspace_jobs import FolderSettings

_LARGEST_FILE = 2**28


class Measured(NamedTuple):
    """Figures of ptxfit's own compile, and the files that they hold for."""

    kernels: FileKernels
    observations: frozenset[Observation]


async def compile_file(
    path: str, around: FolderSettings, pools: Pools, workbench: Workbench
) -> Measured:
    kind = PTX if path.lower().endswith(PTX.endings) else CUDA
    with observing() as own:
        text = await asyncio.to_thread(read_or_nothing, path, _LARGEST_FILE)
    editor = InEditor(kind.languages[0], path, around.consent, lambda: {path: text})

    async def describe() -> Subject:
        file = InputFile(path, text, around.given, around.folder, editor=editor)
        return Subject(file, around.ptxas_path)

    live = LiveAnalysis(
        lambda file: kind.load()(file), describe, pools, workbench, lambda: None, lambda *_: None
    )
    try:
        await live.settle(lambda _: None)
        analysis, observations = (
            live.analysis,
            frozenset(own.union(*live.queue.observations.values())),
        )
    finally:
        live.close()
    if analysis is None:
        failed = FileKernels(path, "text", trouble="It could not be compiled. See ptxfit's log.")
        return Measured(failed, observations)
    rows = await asyncio.to_thread(rows_of, analysis.kernels, analysis.findings, path)
    trouble = "" if rows else analysis.failure or analysis.remark or ""
    return Measured(
        FileKernels(path, "text" if trouble else "compiled", rows, trouble=trouble), observations
    )
