"""A summary of one file, for a status bar and for pickers. `protocol.ts` has its shape."""

import asyncio
from collections.abc import Iterator
from typing import Any

from ptxfit.model.gpu_choice import choose_gpus
from ptxfit.model.instance_names import short_names
from ptxfit.model.kernel import AnalyzedKernel, FixedLocation
from ptxfit.model.terms import PTX_TERMS
from ptxfit.render import descriptions
from ptxfit.render.labels import label_of
from ptxfit.wording import counted, listed_up_to
from ptxfit_server.features.common import Json, text_in
from ptxfit_server.lsp.text import Text
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

_MOST_REASONS = 3


async def file_summary(ls: Server, params: Any) -> object:
    document = ls.documents.get(text_in(params, "uri"))
    if document is None or (snapshot := await document.snapshot()) is None:
        return None
    picked = ls.configuration.picks.threads
    return await asyncio.to_thread(lambda: ls.protocol.prepared(_overview(snapshot, picked)))


def _overview(snapshot: Snapshot, picked_threads: int | None) -> Json:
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
        "gpuOrigin": choices[0].source if choices else None,
        "threads": picked_threads and _use_of_the_pick(picked_threads, list(worst.values())),
        "registerSources": sorted(sources),
        "whyNotExact": analysis.remark or analysis.why_not_exact,
        "isStale": any(each.why_stale is not None for each in worst.values()),
        "caveat": next((each for kernel in worst.values() for each in _caveats(kernel)), None),
        "kernels": [_row(key, e, names[e.name], snapshot.text) for key, e in worst.items()],
    }


def _use_of_the_pick(threads: int, kernels: list[AnalyzedKernel]) -> Json:
    """A size for all kernels gives way to a kernel's own bound, launch or setting."""
    fits = [each.worst_fit for each in kernels if each.fits]
    if not (others := [each for each in fits if each.demand.threads != threads]):
        return {"text": counted(threads, "thread")}
    reasons = dict.fromkeys(descriptions.launch_sentence(each) for each in others)
    whose = "This file keeps" if len(others) == len(fits) else "The others keep"
    why = f"You picked {threads} threads. {whose} {listed_up_to(_MOST_REASONS, [*reasons])}."
    if len(others) < len(fits):
        share = f"{len(fits) - len(others)} of {len(fits)} kernels"
        return {"text": f"{threads} threads for {share}", "why": why}
    return {"text": f"{threads} threads (overridden here)", "why": why}


def _caveats(kernel: AnalyzedKernel) -> Iterator[str]:
    for exact in filter(None, (fit.exact for fit in kernel.fits)):
        if exact.is_doubted or exact.missing_callee:
            yield "not exact"
    yield from kernel.marks


def _row(kernel_id: str, kernel: AnalyzedKernel, short_name: str, text: Text) -> Json:
    place = kernel.location
    return {
        "name": kernel_id,
        "shortName": short_name,
        "range": text.range(place.span),
        "nameRange": text.range(place.name_span),
        "figures": " · ".join(label_of([kernel]).for_a_hint),
    }
