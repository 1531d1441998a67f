"""The requests behind our own clients' pickers of a GPU and a block size."""

import asyncio
from typing import Any

from lsprotocol import types

from ptxfit.findings import Unavailable
from ptxfit.hardware.devices import ARCHITECTURES, PRODUCTS
from ptxfit.hardware.gpus import find_gpu
from ptxfit.hardware.shapes import LARGEST_BLOCK, Shape
from ptxfit.model.gpu_choice import choose_gpus
from ptxfit.render.descriptions import doubt_mark
from ptxfit.settings.reading import read_settings
from ptxfit.settings.values import read_block
from ptxfit.toolchain.native import native_gpus
from ptxfit.wording import byte_size, counted, percent
from ptxfit_server.features.common import Json, named_group, text_in, writer_for
from ptxfit_server.lsp.client import failure
from ptxfit_server.session.server import Server

_BLOCK_SIZES = (32, 64, 96, 128, 192, 256, 384, 512, 640, 768, 1024)


async def gpu_choices(ls: Server, params: Any) -> list[Json]:
    document = ls.documents.get(text_in(params, "uri"))
    snapshot = document and await document.snapshot()
    ptx = snapshot.analysis.ptx if snapshot else None
    code = choose_gpus(ptx.program.units[0], ptx.chosen).code if ptx else None
    rows: list[Json] = []
    for gpu in map(find_gpu, [*(e.name for e in reversed(PRODUCTS)), *reversed(ARCHITECTURES)]):
        sm = gpu.architecture
        shared = byte_size(sm.shared_per_sm)
        facts = [sm.family or "", f"{sm.warps_per_sm} warps", f"{shared} shared"]
        is_product = gpu.name != sm.name
        rows.append(
            {
                "name": gpu.name,
                "description": " · ".join([sm.name, *facts] if is_product else facts),
                "isProduct": is_product,
                "runsTheFile": code is None or gpu.runs(code),
            }
        )
    return rows


async def native_gpu_names(ls: Server, params: Any) -> list[str]:
    """Return the names of this machine's GPUs, or none if it has none that ptxfit knows."""
    found = await asyncio.to_thread(native_gpus)
    return [] if isinstance(found, Unavailable) else [each.name for each in found]


async def save_to_the_project(ls: Server, params: Any) -> str:
    """Write the GPUs into the project's settings, and return the path of that file."""
    from ptxfit.settings.saving import save_gpus  # Nothing else needs its library.

    settings, complaints = read_settings({"gpus": getattr(params, "gpus", None)}, "key")
    if complaints or not settings.gpus:
        raise failure(next(iter(complaints), "Name a GPU."))
    document = ls.documents.get(text_in(params, "uri"))
    folder = document.folder if document else ls.configuration.workspace_folder_of(None)
    if folder is None:
        raise failure("There is no folder to keep ptxfit.toml in. Open the project's folder.")
    names, path = [each.name for each in settings.gpus], document.path if document else None
    if isinstance(saved := await asyncio.to_thread(save_gpus, names, path, folder), Unavailable):
        raise failure(saved.reason)
    await ls.look_at_the_disk()
    return saved


async def pick(ls: Server, params: Any) -> None:
    """Take all the picks at once: one that is left out is cleared."""
    given = {key: getattr(params, key, None) for key in ("gpus", "threads")}
    picks, complaints = read_settings(given, "key")
    if complaints:
        raise failure(complaints[0])
    if picks.block is not None:
        _refuse_what_cannot_launch(picks.block)
    ls.configuration.picks = picks
    ls.reload_settings()


async def block_sizes(ls: Server, params: Any) -> list[Json]:
    _, _, (kernel, *_) = await named_group(ls, params)
    if (required := kernel.resources.bounds.reqntid) is not None:
        bound = kernel.terms.directive(".reqntid")
        raise failure(f"This kernel's {bound} fixes its block size at {required}. Change that.")
    if not kernel.fits:
        return [{"threads": size, "figures": ""} for size in _BLOCK_SIZES]
    fit = kernel.worst_fit
    mark = doubt_mark(fit, fit.result.occupancy) if fit.result.occupancy else ""
    rows: list[Json] = []
    for size in sorted({*_BLOCK_SIZES, fit.demand.threads}):
        occupancy = fit.occupancy_with(fit.demand.registers, size)
        blocks = counted(occupancy.blocks_per_sm, "block")
        figures = f"{mark}{percent(occupancy.ratio)} · {mark}{blocks}/SM on {fit.gpu.name}"
        is_current = size == fit.demand.threads
        if occupancy.blocks_per_sm or is_current:
            rows.append({"threads": size, "figures": figures, "isCurrent": is_current})
    return rows


async def record_block_size(ls: Server, params: Any) -> types.WorkspaceEdit:
    _, snapshot, (kernel, *_) = await named_group(ls, params)
    size = "".join(text_in(params, "threads").split())
    try:
        block = read_block(size)
    except ValueError as error:
        raise failure(f"threads: {error}") from None
    _refuse_what_cannot_launch(block)
    if (most := kernel.resources.bounds.maxntid) is not None and (block.size or 0) > most:
        bound = kernel.terms.directive(".maxntid")
        raise failure(f"This kernel's {bound} allows at most {most} threads. Raise that first.")
    edit = kernel.source.setting_edit(kernel, "threads", size, replaces=True)
    if isinstance(edit, Unavailable):
        raise failure(edit.reason)
    return writer_for(ls, snapshot).write(edit)


def _refuse_what_cannot_launch(block: Shape) -> None:
    most, _, deepest = LARGEST_BLOCK
    if (block.size or 0) > most:
        raise failure(f"No GPU can launch a block of {block.size} threads. The limit is {most}.")
    if (block.z or 0) > deepest:
        raise failure(f"No GPU can launch a block of {block}. The limit for z is {deepest}.")
