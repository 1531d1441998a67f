"""The requests behind our own clients' views and pickers. `protocol.ts` has their shapes."""

from typing import Any

from pygls.exceptions import JsonRpcInvalidParams

from ptxfit.analysis import descriptions
from ptxfit.analysis.edits import with_setting_replaced
from ptxfit.analysis.names import display_name, short_name
from ptxfit.analysis.sweep_text import failures, sweep_table
from ptxfit.analysis.targets import choose_gpus
from ptxfit.hardware.devices import ARCHITECTURES, PRODUCTS
from ptxfit.hardware.gpus import find_gpu
from ptxfit.settings.reading import read_settings
from ptxfit.settings.values import read_threads
from ptxfit.survey import SurveyedKernel
from ptxfit.wording import byte_size, counted, listed, percent, quoted
from ptxfit_server.client import failure
from ptxfit_server.document import Snapshot
from ptxfit_server.listing_command import list_kernel
from ptxfit_server.requests import add_handler
from ptxfit_server.server import Server
from ptxfit_server.sweep_command import sweep_kernel

Json = dict[str, object]

_BLOCK_SIZES = (32, 64, 96, 128, 192, 256, 384, 512, 640, 768, 1024)


def register(server: Server) -> None:
    add_handler(server, "ptxfit/kernels", _kernels)
    add_handler(server, "ptxfit/gpus", _gpus)
    add_handler(server, "ptxfit/pick", _pick)
    add_handler(server, "ptxfit/blockSizes", _block_sizes)
    add_handler(server, "ptxfit/recordBlockSize", _record_block_size)
    add_handler(server, "ptxfit/sweep", _sweep)
    add_handler(server, "ptxfit/machineCode", _machine_code)


async def _kernels(ls: Server, params: Any) -> Json | None:
    if (snapshot := await ls.snapshot_of(_text(params, "uri"))) is None:
        return None
    plan, kernels = snapshot.survey.plan, snapshot.survey.kernels
    choices = [each.planned.gpus for each in kernels]
    choices = choices or [choose_gpus(plan.program.units[0], plan.chosen)]
    gpus = (gpu.name for each in choices for gpu in (*each.able, *each.unable))
    sources = {fit.result.registers.source for each in kernels for fit in each.fits}
    return {
        "gpus": list(dict.fromkeys(gpus)),
        "gpuSource": descriptions.SOURCES[choices[0].source],
        "registerSources": sorted(sources),
        "whyNotExact": snapshot.why_not_exact,
        "kernels": [_kernel_row(*each, snapshot) for each in snapshot.kernels_by_id.items()],
    }


def _kernel_row(kernel_id: str, kernel: SurveyedKernel, snapshot: Snapshot) -> Json:
    definition = kernel.planned.definition
    row: Json = {
        "name": kernel_id,
        "shortName": short_name(kernel.planned.name),
        "displayName": display_name(kernel.planned.name),
        "range": snapshot.text.range(definition.span),
        "nameRange": snapshot.text.range(definition.name_span),
    }
    if not kernel.fits:
        unable = [gpu.name for gpu in kernel.planned.gpus.unable] or ["Known GPUs"]
        return row | {"figures": f"{listed(unable)} cannot run {kernel.planned.gpus.code}"}
    fit = kernel.fits_worst_first[0]
    registers, occupancy = fit.result.registers, fit.result.occupancy
    blocks, share, limiters = descriptions.outcome_cells(fit)
    regs = descriptions.register_phrase(registers)
    if occupancy is None:
        return row | {"figures": f"{regs} · {limiters}"}
    noun = "block" if occupancy.blocks_per_sm == 1 else "blocks"
    return row | {
        "ratio": occupancy.ratio,
        "meetsTarget": fit.meets_target(occupancy),
        "share": share,
        "figures": f"{regs} · {blocks} {noun}/SM",
        "limit": f"On {fit.gpu.name}, limited by {limiters}",
    }


async def _gpus(ls: Server, params: Any) -> list[Json]:
    snapshot = await ls.snapshot_of(_text(params, "uri"))
    plan = None if snapshot is None else snapshot.survey.plan
    code = None if plan is None else choose_gpus(plan.program.units[0], plan.chosen).code
    names = [*(each.name for each in reversed(PRODUCTS)), *reversed(ARCHITECTURES)]
    rows: list[Json] = []
    for gpu in map(find_gpu, names):
        sm = gpu.architecture
        facts = [sm.name] * (gpu.name != sm.name) + [sm.family or ""]
        facts += (f"{sm.warps_per_sm} warps", f"{byte_size(sm.shared_per_sm)} shared")
        rows.append(
            {
                "name": gpu.name,
                "description": " · ".join(facts),
                "isProduct": gpu.name != sm.name,
                "runsTheFile": code is None or gpu.runs(code),
            }
        )
    return rows


async def _pick(ls: Server, params: Any) -> None:
    """All the picks at once: one that is left out is cleared."""
    given = {key: getattr(params, key, None) for key in ("gpus", "threads")}
    picks, complaints = read_settings(given, "key")
    if complaints:
        raise failure(complaints[0])
    ls.picks = picks
    ls.reload_settings()


async def _block_sizes(ls: Server, params: Any) -> list[Json]:
    _, kernel = await _named_kernel(ls, params)
    if (required := kernel.planned.needs.bounds.reqntid) is not None:
        raise failure(f"This kernel's .reqntid fixes its block size at {required}. Change that.")
    if not kernel.fits:
        return [{"threads": size, "figures": ""} for size in _BLOCK_SIZES]
    fit = kernel.fits_worst_first[0]
    mark = descriptions.doubt_mark(fit, fit.result.occupancy) if fit.result.occupancy else ""
    rows: list[Json] = []
    for size in sorted({*_BLOCK_SIZES, fit.demand.threads}):
        occupancy = fit.occupancy_with(fit.demand.registers, size)
        blocks = counted(occupancy.blocks_per_sm, "block")
        figures = f"{mark}{percent(occupancy.ratio)} · {mark}{blocks}/SM on {fit.gpu.name}"
        is_current = size == fit.demand.threads
        if occupancy.blocks_per_sm or is_current:
            rows.append({"threads": size, "figures": figures, "isCurrent": is_current})
    return rows


async def _record_block_size(ls: Server, params: Any) -> object:
    snapshot, kernel = await _named_kernel(ls, params)
    size = "".join(_text(params, "threads").split())
    try:
        read_threads(size)
    except ValueError as error:
        raise failure(f"threads: {error}") from None
    definition = kernel.planned.definition
    edit = with_setting_replaced(definition, "threads", size)
    return ls.writer(params.uri, snapshot).write(definition, edit)


async def _sweep(ls: Server, params: Any) -> Json:
    await _named_kernel(ls, params)
    if isinstance(swept := await sweep_kernel(ls.documents[params.uri], params.kernel), str):
        raise failure(swept)
    writer, definition = ls.writer(params.uri, swept.snapshot), swept.kernel.planned.definition
    tables = []
    for sweep in swept.sweeps:
        headings, *cells = sweep_table(sweep)[0]
        edits = [None, *(t.fit and writer.write(definition, t.bound.edit) for t in sweep.trials)]
        tables.append(
            {
                "caption": f"{sweep.fit.gpu.name}, {descriptions.launch_sentence(sweep.fit)}",
                "headings": headings,
                "rows": [{"cells": a, "edit": b} for a, b in zip(cells, edits, strict=True)],
                "failures": failures(sweep),
            }
        )
    name = short_name(swept.kernel.planned.name)
    return {"kernel": name, "version": swept.snapshot.version, "tables": tables}


async def _machine_code(ls: Server, params: Any) -> Json:
    await _named_kernel(ls, params)
    document = ls.documents[params.uri]
    if not getattr(params, "isRefresh", False):
        document.try_again()
    listed = await list_kernel(document, params.kernel, getattr(params, "gpu", None))
    if isinstance(listed, str):
        raise failure(listed)
    return {
        "version": listed.version,
        "title": listed.title,
        "text": listed.text,
        "lines": [0 if row.line is None else row.line for row in listed.rows],
    }


async def _named_kernel(ls: Server, params: Any) -> tuple[Snapshot, SurveyedKernel]:
    name = _text(params, "kernel")
    snapshot = await ls.snapshot_of(_text(params, "uri"))
    if snapshot is None or (kernel := snapshot.kernel(name)) is None:
        raise failure(f"This file has no kernel {quoted(name)}.")
    return snapshot, kernel


def _text(params: Any, key: str) -> str:
    if not isinstance(value := getattr(params, key, None), str):
        raise JsonRpcInvalidParams(f"Expected a string for {key}.")
    return value
