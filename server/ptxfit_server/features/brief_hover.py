"""The hover on a kernel in an editor that has the kernel panel. It has to fit VS Code's box."""

import json
from collections.abc import Iterator
from math import ceil
from urllib.parse import quote

from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import KernelGroup, current
from ptxfit.model.machine_code import code_at_hand
from ptxfit.queries.live_registers import peak_line
from ptxfit.render.descriptions import unable_sentence
from ptxfit.render.labels import label_of
from ptxfit.render.tables import line_phrase
from ptxfit.rules.advice import next_step, to_gain_a_block
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import counted
from ptxfit_server.features.chart import TALLEST_CHART, chart_image
from ptxfit_server.features.common import DETAILS_COMMAND
from ptxfit_server.features.kernel_hover import headline, kernel_paragraphs, text_chart
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.scheduling.sweeps import Sweeps
from ptxfit_server.session.snapshot import Snapshot, meets

# In pixels, as VS Code lays a hover out: the findings first, and a row of their actions last.
_BOX, _LINE, _PADDING, _ACTIONS = 250, 19, 8, 23
_LOWEST_CHART = 54
# In characters. Findings are in the editor's own font, which is wider, and end in their code.
_LINE_OF_TEXT, _LINE_OF_A_FINDING, _AFTER_A_FINDING = 115, 84, 10
_NAMING_OTHER_GPUS = 28


def on_a_kernel(
    group: KernelGroup, snapshot: Snapshot, sweeps: Sweeps, markup: Markup, results: JobResults
) -> list[str]:
    """Return the hover on a kernel's name or hint: brief, if the editor has a home for the rest."""
    if markup.has_a_panel:
        return _brief_paragraphs(group, snapshot, markup, results)
    return list(kernel_paragraphs(group, sweeps, markup))


def _brief_paragraphs(
    group: KernelGroup, snapshot: Snapshot, markup: Markup, results: JobResults
) -> list[str]:
    """Return the headline, the charts, one line on what to change, and a link."""
    kernel = current(group)[0]
    link = _link(group, snapshot, markup)
    if not kernel.fits:
        return [f"{unable_sentence(kernel.gpus)} {link}"]
    fit = kernel.worst_fit
    line = kernel.location.name_span.line
    above = [e for e in snapshot.analysis.findings if meets(e.span, range(line, line + 1))]
    is_warned = any(each.code in ("low-occupancy", "register-cliff") for each in above)
    advice = _advice(group, fit, is_warned, results)
    if (occupancy := fit.result.occupancy) is None:
        return [f"{markup.plain(advice)} {link}"]
    doubts = ", ".join(_doubts(group))
    is_low = any(each.code == "low-occupancy" for each in above)
    first = headline(fit, occupancy, markup, is_warned=is_low)
    first += f" ({markup.plain(doubts)})" if doubts else ""
    last = f"{markup.plain(advice)} {link}"
    if not markup.shows_images:
        return [first, text_chart(fit, markup), last]
    own_lines = (len(first.replace("*", "")), len(advice) + len(_link_text(group)) + 1)
    room = _BOX - _height_of(above) - 2 * _PADDING
    room -= _LINE * sum(ceil(each / _LINE_OF_TEXT) for each in own_lines)
    chart = chart_image(fit, min(room, TALLEST_CHART)) if room >= _LOWEST_CHART else ""
    return [markup.lines(filter(None, [first, chart, last]))]


def _doubts(group: KernelGroup) -> Iterator[str]:
    label = label_of(group)
    return filter(None, [*label.doubts[:1], label.assumption])


def _advice(group: KernelGroup, fit: Fit, is_warned: bool, results: JobResults) -> str:
    """A warning says how much has to go, so under one this says where to start."""
    kernel, occupancy = current(group)[0], fit.result.occupancy
    can_gain = occupancy is not None and 0 < occupancy.ratio < 1 and not fit.shares_out_registers
    is_news = can_gain and not (is_warned or fit.spilled or kernel.variant)
    if is_news and occupancy and (gain := to_gain_a_block(fit, occupancy)):
        return gain
    peak = None if kernel.why_stale else peak_line(kernel, code_at_hand(kernel, results))
    return next_step(fit, line_phrase(peak, kernel.file) if peak else None)


def _link(group: KernelGroup, snapshot: Snapshot, markup: Markup) -> str:
    if not markup.shows_images:
        return f"{_link_text(group)}: {markup.code(':PtxfitDetails')}"
    arguments = quote(json.dumps([snapshot.uri, snapshot.id_of(group)]), safe="")
    return markup.link(
        _link_text(group), f'command:{DETAILS_COMMAND}?{arguments} "Open the kernel panel"'
    )


def _link_text(group: KernelGroup) -> str:
    kernel = group[0]
    counts = {
        "variant" if kernel.variant else "instance": len(group),
        "GPU": len(kernel.fits),
    }
    several = [counted(count, noun) for noun, count in counts.items() if count > 1]
    return f"Details of {' on '.join(several)}" if several else "Details"


def _height_of(findings: list[Finding]) -> int:
    """The extension shows one finding for the GPUs that have the like of it."""
    lengths: dict[object, int] = {}
    for each in findings:
        key = (each.code, each.severity) if each.gpu and each.severity != "error" else each
        own = len(each.message) + len(each.code) + _AFTER_A_FINDING
        lengths[key] = lengths[key] + _NAMING_OTHER_GPUS if key in lengths else own
    rows = (_PADDING + _LINE * ceil(each / _LINE_OF_A_FINDING) for each in lengths.values())
    return sum(rows) + _ACTIONS if findings else 0
