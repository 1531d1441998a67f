"""What an editor shows in one CUDA file, of all the compiles that have kernels in it."""

import os
from collections.abc import Iterator, Sequence

from ptxfit.findings import Finding, Span
from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.text import CudaText
from ptxfit.model.analysis import FileAnalysis, LaunchLine
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup, current, worst_first
from ptxfit.model.merging import merged_findings
from ptxfit.rules.launch_faults import faults_of
from ptxfit.wording import printable

_NO_INSTANCE = (
    "ptxfit has no figures for this kernel: it has no instance in the files that were compiled, "
    "or an #if leaves it out."
)
_NOT_COMPILED = "This file has no kernel, or is C++ that no build compiles as CUDA."


def view_of(own: FileAnalysis, related: Sequence[FileAnalysis], text: CudaText) -> FileAnalysis:
    """Return the kernels and findings in the file of `own`, whose text is `text`."""
    kernels = (each for analysis in related for each in analysis.kernels)
    here = (each for each in kernels if each.location.file == own.real_path)
    by_place = grouped((each.location.name_span, each) for each in here)
    groups = [instances_once(by_place[span]) for span in sorted(by_place)]
    ranks = {each.name: rank for group in groups for rank, each in enumerate(group)}
    found = dict.fromkeys(_findings(own, related, groups, text))
    ranked = sorted(found, key=lambda each: ranks.get(each.kernel or "", 0))
    view = own._replace(
        kernels=tuple(each for group in groups for each in group),
        findings=tuple(ranked),
        launch_lines=tuple(_launch_lines(own.real_path, related)),
    )
    view = view._replace(findings=merged_findings(view))
    if own.is_compiled and not own.is_stale:
        view = view._replace(
            without_figures=tuple((each, _NO_INSTANCE) for each in _names_in(text))
        )
    if not own.is_compiled and not groups:
        return view._replace(remark=own.remark or _NOT_COMPILED)
    compiling = "nvcc is compiling it." if own.is_stale and not own.has_failed else None
    return view._replace(remark=view.why_not_exact or compiling)


def instances_once(instances: KernelGroup) -> KernelGroup:
    """Return each instance once, the worst first. Stale figures give way to any that are not."""
    by_name: dict[str, AnalyzedKernel] = {}
    for each in (ranked := worst_first(current(instances))):
        by_name.setdefault(each.name, each._replace(location=ranked[0].location))
    return list(by_name.values())


def _names_in(text: CudaText) -> list[Span]:
    return [text.span(head.name_start, head.name_end) for head in text.kernels]


def _launch_lines(path: str | None, related: Sequence[FileAnalysis]) -> Iterator[LaunchLine]:
    # Several compiles may have the same launch. Figures of the present text go first.
    kernels = sorted((k for each in related for k in each.kernels), key=lambda k: bool(k.why_stale))
    by_line: dict[int, dict[object, tuple[AnalyzedKernel, Fit]]] = {}
    for kernel in (each for each in kernels if each.resources.host.launches):
        for fit in (each for own in kernel.fits for each in own.per_launch):
            for file, line in fit.launched_at:
                if file == path:
                    by_line.setdefault(line, {}).setdefault((fit.written, fit.gpu), (kernel, fit))
    for line, own in sorted(by_line.items()):
        yield LaunchLine(line, sorted(own.values(), key=_badness, reverse=True))


def _badness(launch: tuple[AnalyzedKernel, Fit]) -> tuple[bool, tuple[float, int, int]]:
    return any(faults_of(launch[1])), launch[1].badness


def _findings(
    own: FileAnalysis, related: Sequence[FileAnalysis], groups: list[KernelGroup], text: CudaText
) -> Iterator[Finding]:
    for analysis in related:
        for each in analysis.findings:
            calls = [line for file, line in each.calls if file == own.real_path]
            if (each.file or analysis.real_path) == own.real_path:
                here = each._replace(file=None)
            elif calls:
                name = printable(os.path.basename(each.file or analysis.real_path or ""))
                where = f"That is at {name}:{each.span.line}." if each.is_placed else ""
                here = each._replace(file=None, span=text.span_of_line(calls[0]), postscript=where)
            else:
                continue
            yield _marked_stale(here) if analysis.is_stale and each.kernel else here
        if (failure := analysis.failure) is None:
            continue
        sources = {each.source for each in analysis.kernels}
        if places := [first.location.name_span for first, *_ in groups if first.source in sources]:
            state = "The figures are stale"
        elif analysis is own and not groups:
            places, state = _names_in(text), "There are no figures"
        file, line = analysis.failure_place or (None, None)
        if any(each.code == "nvcc" and each.span == line for each in analysis.findings):
            continue  # An error there says it.
        if line is not None and file == own.real_path:
            places, state = [line], "The figures are stale" if groups else "There are no figures"
        for place in places[:1]:
            finding = Finding("not-exact", "information", failure, place)
            yield finding.labelled(state) if analysis.is_stale else finding


def _marked_stale(finding: Finding) -> Finding:
    """No error may rest on older text."""
    severity = "warning" if finding.severity == "error" else finding.severity
    return finding._replace(severity=severity).labelled("Stale")
