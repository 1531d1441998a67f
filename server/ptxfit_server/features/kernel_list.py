"""The list of a file's kernels, for our own clients' views. `protocol.ts` has its shape."""

import asyncio
from collections.abc import Iterator
from typing import Any

from ptxfit.model.gpu_choice import choose_gpus
from ptxfit.model.instance_names import short_names
from ptxfit.model.kernel import AnalyzedKernel, FixedLocation
from ptxfit.model.names import display_name
from ptxfit.model.terms import PTX_TERMS
from ptxfit.render import descriptions
from ptxfit.wording import listed
from ptxfit_server.features.common import Json, text_in
from ptxfit_server.lsp.text import Text
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot


async def kernel_list(ls: Server, params: Any) -> object:
    document = ls.documents.get(text_in(params, "uri"))
    if document is None or (snapshot := await document.snapshot()) is None:
        return None
    return await asyncio.to_thread(lambda: ls.protocol.prepared(_overview(snapshot)))


def _overview(snapshot: Snapshot) -> Json:
    analysis, worst = snapshot.analysis, {key: own[0] for key, own in snapshot.groups_by_id.items()}
    for span, groups in analysis.included:
        here = FixedLocation(analysis.real_path, span, span, span)
        worst |= {first.name: first._replace(location=here) for first, *_ in groups}
    choices = [each.gpus for each in worst.values()]
    if not choices and analysis.ptx is not None:
        choices = [choose_gpus(analysis.ptx.program.units[0], analysis.chosen)]
    gpus = (gpu.name for each in choices for gpu in (*each.able, *each.unable))
    sources = {fit.result.registers.source for each in worst.values() for fit in each.fits}
    names = short_names(each.name for each in (*analysis.kernels, *worst.values()))
    return {
        "gpus": list(dict.fromkeys(gpus)),
        "gpuSource": descriptions.source_name(choices[0].source, PTX_TERMS) if choices else "",
        "registerSources": sorted(sources),
        "whyNotExact": analysis.remark or analysis.why_not_exact,
        "isStale": any(each.why_stale is not None for each in worst.values()),
        "caveat": next((each for kernel in worst.values() for each in _caveats(kernel)), None),
        "kernels": [_row(key, e, names[e.name], snapshot.text) for key, e in worst.items()],
    }


def _caveats(kernel: AnalyzedKernel) -> Iterator[str]:
    for exact in filter(None, (fit.exact for fit in kernel.fits)):
        if exact.is_doubted or exact.missing_callee:
            yield "not exact"
    yield from kernel.marks


def _row(kernel_id: str, kernel: AnalyzedKernel, short_name: str, text: Text) -> Json:
    place = kernel.location
    row: Json = {
        "name": kernel_id,
        "shortName": short_name,
        "displayName": display_name(kernel.name),
        "range": text.range(place.name_span if kernel.variant else place.span),
        "nameRange": text.range(place.name_span),
    }
    if not kernel.fits:
        unable = [gpu.name for gpu in kernel.gpus.unable] or ["Known GPUs"]
        return row | {"figures": f"{listed(unable)} cannot run {kernel.gpus.code}"}
    fit = kernel.worst_fit
    registers, occupancy = fit.result.registers, fit.result.occupancy
    blocks, share, limiters = descriptions.outcome_cells(fit)
    regs = " · ".join([descriptions.register_phrase(registers), *kernel.marks])
    variant = f" · {kernel.variant.name}" if kernel.variant else ""
    if occupancy is None:
        return row | {"figures": f"{regs} · {limiters}{variant}"}
    noun = "block" if occupancy.blocks_per_sm == 1 else "blocks"
    return row | {
        "ratio": occupancy.ratio,
        "meetsTarget": fit.meets_target(occupancy),
        "share": share,
        "figures": f"{regs} · {blocks} {noun}/SM{variant}",
        "limit": f"On {fit.gpu.name}, limited by {limiters}",
    }
