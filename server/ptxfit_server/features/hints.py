"""Inlay hints: the figures beside each kernel, its peak and its spills."""

import math
from collections.abc import Iterator
from itertools import islice

from lsprotocol import types

from ptxfit.findings import Finding
from ptxfit.model.analysis import LaunchLine
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup
from ptxfit.model.machine_code import code_at_hand, is_quick_to_list
from ptxfit.model.names import short_name
from ptxfit.model.ptx import Build
from ptxfit.queries.lines import figures_by_line
from ptxfit.render.labels import included_parts, label_of
from ptxfit.render.launches import launch_parts
from ptxfit.render.machine_code import spill_phrase
from ptxfit.render.peak import live_phrase
from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.features.accesses import access_labels
from ptxfit_server.features.common import line_hint, shows_spills
from ptxfit_server.features.ptx.hints import ptx_hints
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

_FIRST_SCREEN = 100
# Neovim asks for the hints of the whole file. The other kernels' machine code waits for a hover.
_MOST_LISTED_AT_ONCE = 8
# With fewer registers a kernel has no peak that is worth two more tools' runs after each edit.
_FEWEST_WORTH_LISTING = 17


async def inlay_hints(ls: Server, params: types.InlayHintParams) -> object:
    if (document := ls.documents.get(params.text_document.uri)) is None:
        return []
    lines = range(params.range.start.line + 1, params.range.end.line + 2)
    # Neovim asks for the whole file, and asks again once that has been read.
    is_first_look = ls.looks.is_neovim and document.is_being_opened
    snapshot = await document.snapshot_of(lines[:_FIRST_SCREEN] if is_first_look else lines)
    if snapshot is None:
        return []

    def answer(results: JobResults) -> tuple[object, list[tuple[AnalyzedKernel, Build]]]:
        groups = snapshot.groups_in(lines)
        make = _source_hints if snapshot.analysis.ptx is None else ptx_hints
        hints = ls.protocol.prepared(make(snapshot, groups, lines, results, ls.looks.lenses))
        return hints, list(_in_need_of_machine_code(snapshot, groups))

    hints, in_need = await document.live.ask(answer)
    if in_need and document.version == snapshot.version:
        document.code.follow(in_need)
    return hints


def _in_need_of_machine_code(
    snapshot: Snapshot, groups: list[KernelGroup]
) -> Iterator[tuple[AnalyzedKernel, Build]]:
    """Yield the builds of the kernels whose lines are to show live registers or spills."""
    built = (each for each, *_ in groups if _has_lines(each) and each.worst_fit.exact)
    fewest = {"all": 0, "peaks": _FEWEST_WORTH_LISTING, "off": math.inf}[snapshot.pressure_hints]
    in_need = (e for e in built if e.worst_fit.result.registers.count >= fewest or shows_spills(e))
    for kernel in islice(in_need, _MOST_LISTED_AT_ONCE):
        if is_quick_to_list(build := kernel.build_of(kernel.worst_fit)):
            yield kernel, build


def _has_lines(kernel: AnalyzedKernel) -> bool:
    """Return whether it has figures for the lines of the present text."""
    return bool(kernel.fits) and kernel.variant is None and kernel.why_stale is None


def _source_hints(
    snapshot: Snapshot,
    groups: list[KernelGroup],
    lines: range,
    results: JobResults,
    has_lenses: bool,
) -> list[types.InlayHint]:
    labels = {each[0].location.name_span.line: list[str]() for each in groups}
    heads, failing = set(labels), {e.kernel for e in _launch_errors(snapshot) if e.calls}
    for group in groups:
        label = label_of(group)
        if any(each.name in failing for each in group):
            label = label._replace(doubts=("cannot launch", *label.doubts))
        labels[group[0].location.name_span.line] += label.for_a_hint if has_lenses else label.whole
    for span, included in snapshot.analysis.included:
        labels.setdefault(span.line, []).extend(included_parts(included, is_short=has_lenses))
    for launches in snapshot.analysis.launch_lines:
        if launches.line in lines and launches.line not in heads:
            labels.setdefault(launches.line, []).extend(_launch_label(launches, snapshot))
    for line, words in access_labels(snapshot, lines):
        labels.setdefault(line, []).append(words)
    # A kernel's lines can be in a function that it inlines, anywhere in the file.
    for kernel in (each for each, *_ in snapshot.analysis.groups if _has_lines(each)):
        for line, words in _line_labels(snapshot, kernel, results):
            if line not in heads or line == kernel.location.name_span.line:
                labels.setdefault(line, []).append(words)
    with_figures = heads | {span.line for span, _ in snapshot.analysis.included}
    data, text = {"uri": snapshot.uri, "version": snapshot.version}, snapshot.text
    return [
        line_hint(
            text,
            line,
            " · ".join(dict.fromkeys(labels[line])),
            data,
            is_of_a_kernel=line in with_figures,
        )
        for line in sorted(labels)
        if line in lines and line <= len(text.lines)
    ]


def _launch_errors(snapshot: Snapshot) -> Iterator[Finding]:
    errors = (each for each in snapshot.analysis.findings if each.severity == "error")
    return (each for each in errors if each.code == "cannot-launch")


def _launch_label(line: LaunchLine, snapshot: Snapshot) -> Iterator[str]:
    place = snapshot.analysis.real_path, line.line
    if any(place in each.calls for each in _launch_errors(snapshot)):
        yield "cannot launch"
    kernel = line.launches[0][0]
    if kernel.why_stale is not None:
        yield "stale"
    elif kernel.resources.host.is_pending:
        yield "reading launches"
    yield from launch_parts([fit for _, fit in line.launches])


def _line_labels(
    snapshot: Snapshot, kernel: AnalyzedKernel, results: JobResults
) -> Iterator[tuple[int, str]]:
    figures = figures_by_line(kernel, code_at_hand(kernel, results))
    wanted = snapshot.pressure_hints
    own = range(kernel.location.span.line, kernel.location.span.end_line + 1)
    for at in sorted({*figures.live, *figures.spills}, key=lambda at: at.line):
        parts = []
        if at == figures.peak and wanted != "off":
            parts.append(f"peak: {live_phrase(figures, at, kernel.worst_fit, ' live')}")
        elif wanted == "all" and at.line in own and at in figures.live:
            parts.append(live_phrase(figures, at, kernel.worst_fit, " live"))
        if at in figures.spills and shows_spills(kernel):
            parts.append(spill_phrase(figures.spills[at]))
        if parts and at.file == kernel.location.file:
            whose = "" if at.line in own else f" for {short_name(kernel.name)}"
            yield at.line, " · ".join(parts) + whose
