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
from ptxfit.source.cuda_words import in_cuda_words
from ptxfit.survey import SurveyedKernel
from ptxfit.wording import byte_size, counted, listed, percent, quoted
from ptxfit_server.client import failure, takes_versions
from ptxfit_server.fixes import EditWriter
from ptxfit_server.listing_command import list_kernel
from ptxfit_server.requests import add_handler, sweep_in
from ptxfit_server.server import Server
from ptxfit_server.source_file import Overview, SourceKernel
from ptxfit_server.text import Text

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
    if (overview := await _overview(ls, uri := _text(params, "uri"))) is None:
        return None
    kernels, text = [each.worst for each in overview.kernels], ls.files[uri].text
    choices = [each.planned.gpus for each in kernels]
    if not choices and (snapshot := await ls.snapshot_of(uri)) is not None:
        plan = snapshot.survey.plan
        choices = [choose_gpus(plan.program.units[0], plan.chosen)]
    gpus = (gpu.name for each in choices for gpu in (*each.able, *each.unable))
    sources = {fit.result.registers.source for each in kernels for fit in each.fits}
    return {
        "gpus": list(dict.fromkeys(gpus)),
        "gpuSource": descriptions.SOURCES[choices[0].source] if choices else "",
        "registerSources": sorted(sources),
        "whyNotExact": overview.remark,
        "isStale": overview.is_stale,
        "kernels": [_kernel_row(each, text) for each in overview.kernels],
    }


async def _overview(ls: Server, uri: str) -> Overview | None:
    if (source := ls.sources.get(uri)) is not None:
        overview = await source.overview()
        return overview if uri in ls.sources else None
    if (snapshot := await ls.snapshot_of(uri)) is None:
        return None
    kernels = [
        SourceKernel(key, each, each.planned.definition.name_span, each.planned.definition.span)
        for key, each in snapshot.kernels_by_id.items()
    ]
    return Overview(kernels, remark=snapshot.why_not_exact)


def _kernel_row(listed_as: SourceKernel, text: Text) -> Json:
    kernel_id, kernel, name_span, span = listed_as
    row: Json = {
        "name": kernel_id,
        "shortName": short_name(kernel.planned.name),
        "displayName": display_name(kernel.planned.name),
        "range": text.range(span),
        "nameRange": text.range(name_span),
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
    kernel = await _named_kernel(ls, params)
    if (required := kernel.planned.resources.bounds.reqntid) is not None:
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
    kernel = await _named_kernel(ls, params)
    size = "".join(_text(params, "threads").split())
    try:
        read_threads(size)
    except ValueError as error:
        raise failure(f"threads: {error}") from None
    if (source := ls.sources.get(params.uri)) is not None:
        edit = await source.record_block_size(params.kernel, size, takes_versions(ls))
        if isinstance(edit, str):
            raise failure(edit)
        return edit
    document, definition = ls.documents[params.uri], kernel.planned.definition
    writer = EditWriter(params.uri, document.text, document.version, takes_versions(ls))
    return writer.write(definition, with_setting_replaced(definition, "threads", size))


async def _sweep(ls: Server, params: Any) -> Json:
    if _text(params, "uri") not in ls.sources:
        await _named_kernel(ls, params)
    if isinstance(swept := await sweep_in(ls, params.uri, _text(params, "kernel")), str):
        raise failure(swept)
    tables = []
    for sweep, own in zip(swept.sweeps, swept.edits, strict=True):
        headings, *cells = sweep_table(sweep, swept.in_source)[0]
        edits = [None, *(trial.fit and edit for trial, edit in zip(sweep.trials, own, strict=True))]
        caption = f"{sweep.fit.gpu.name}, {descriptions.launch_sentence(sweep.fit)}"
        tables.append(
            {
                "caption": in_cuda_words(caption) if swept.in_source else caption,
                "headings": headings,
                "rows": [{"cells": a, "edit": b} for a, b in zip(cells, edits, strict=True)],
                "failures": failures(sweep, swept.in_source),
            }
        )
    return {"kernel": short_name(swept.name), "version": swept.version, "tables": tables}


async def _machine_code(ls: Server, params: Any) -> Json:
    await _named_kernel(ls, params)
    if (document := ls.documents.get(params.uri)) is None:
        raise failure("Machine code goes by lines of PTX. Show this file's PTX, and ask there.")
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


async def _named_kernel(ls: Server, params: Any) -> SurveyedKernel:
    name = _text(params, "kernel")
    overview = await _overview(ls, _text(params, "uri"))
    for each in overview.kernels if overview else ():
        if each.id == name:
            return each.worst
    raise failure(f"This file has no kernel {quoted(name)}.")


def _text(params: Any, key: str) -> str:
    if not isinstance(value := getattr(params, key, None), str):
        raise JsonRpcInvalidParams(f"Expected a string for {key}.")
    return value
