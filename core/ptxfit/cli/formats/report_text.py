"""`ptxfit report` as a table per file, then its findings as a compiler would print them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from ptxfit.cli.formats.kernel_table import table_of
from ptxfit.cli.formats.summary_text import Summary
from ptxfit.cli.formats.variants_text import is_told_of_a_variant, title_of, variant_lines
from ptxfit.cli.terminal import leading_path, print_lines
from ptxfit.files import shown_path
from ptxfit.findings import NOWHERE, Finding
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import KernelGroup
from ptxfit.model.merging import merged_findings
from ptxfit.model.names import short_name
from ptxfit.queries.ranking import Ranked, in_that_order
from ptxfit.render.descriptions import bound_mark, caveats
from ptxfit.render.launches import launch_line
from ptxfit.wording import counted, listed_up_to, printable

_MOST_LINES = 5
_LEGEND = {
    "~": "~ rests on an estimate of the registers, which `ptxfit explain` gives with its range.",
    "?": "? is assumed or unknown; give it with --threads or --dynamic-shared.",
    "≤": "≤ is an upper bound.",
    "≥": "≥ is a stack that recursion or alloca can grow.",
    "lower bound": "≥ before registers is a lower bound, as a callee is missing.",
    "doubt": "~ before ptxas's registers says that the build's may differ; a finding says why.",
}


class TextReport:
    def __init__(self) -> None:
        self._marks: set[str] = set()
        self._is_first = True
        self._told: set[str] = set()
        self._summary = Summary()

    def print_file(self, analysis: FileAnalysis) -> None:
        kernels = analysis.kernels
        lines, names = table_of(kernels)
        ending = "" if kernels else _why_no_table(analysis)
        self._start_section(leading_path(analysis.path or "") + ending, kernels)
        if kernels:
            print_lines(*lines)
        if analysis.flags is not None and (kernels or not analysis.has_failed):
            print_lines(f"note: {' '.join(analysis.flags.sentences)}")
        _print_notes([Ranked(analysis, each) for each in kernels], names)
        self._print_findings_of(analysis, dict(zip((e.name for e in kernels), names, strict=True)))

    def print_the_worst(
        self, files: Sequence[FileAnalysis], ranked: Sequence[Ranked], order: str
    ) -> None:
        """Print one table of these kernels, and then their findings."""
        kernels, total = [each.kernel for each in ranked], sum(len(e.kernels) for e in files)
        lines, names = table_of(kernels, _file_labels(ranked) if files[1:] else ())
        which = counted(total, "kernel")
        which = f"The worst {len(kernels)} of {which}" if len(kernels) < total else which
        if kernels or not all(each.has_failed for each in files):
            print_lines(f"{which}, by {order}", *(lines if kernels else ()))
        self._note_marks(kernels)
        for file in files:
            self._summary.add(file.kernels)
            if file.flags is not None and file.flags.source == "guessed":
                print_lines(f"note: {printable(file.path or '')}: {' '.join(file.flags.sentences)}")
        _print_notes(ranked, names)
        shown = dict(zip((each.name for each in kernels), names, strict=True))
        by_file = sorted(ranked, key=lambda each: each.file.path or "")
        for each in in_that_order(files, by_file):
            self._print_findings_of(each, shown)

    def print_variants(self, group: KernelGroup) -> None:
        self._start_section(title_of(group), group)
        print_lines(*variant_lines(group))
        for variant in filter(None, (each.variant for each in group)):
            self._print_findings(variant.path, filter(is_told_of_a_variant, variant.findings))

    def print_the_end(self) -> None:
        if lines := [line for mark, line in _LEGEND.items() if mark in self._marks]:
            print_lines("", *lines)
        if lines := list(self._summary.lines()):
            print_lines(*lines)

    def _start_section(self, title: str, kernels: KernelGroup) -> None:
        print_lines(title if self._is_first else f"\n{title}")
        self._is_first = False
        self._note_marks(kernels)
        self._summary.add(kernels)

    def _note_marks(self, kernels: KernelGroup) -> None:
        fits = {fit for each in kernels for fit in each.fits}
        self._marks.update(mark for fit in fits for mark in _marks(fit))

    def _print_findings_of(self, analysis: FileAnalysis, names: Mapping[str, str]) -> None:
        """Where no line of source shows a finding's kernel, its name in the table does."""
        findings = merged_findings(analysis)
        if analysis.is_built:
            findings = tuple(
                each.labelled(names.get(each.kernel) or printable(short_name(each.kernel)))
                if each.kernel and not each.subject
                else each
                for each in findings
            )
        self._print_findings(analysis.path, findings)

    def _print_findings(self, path: str | None, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.message not in self._told:
                print_lines(finding_line(path, finding))
            if finding.is_of_the_setup:
                self._told.add(finding.message)


def finding_line(path: str | None, finding: Finding) -> str:
    file = shown_path(finding.file) if finding.file else path or ""
    line = "" if finding.span is NOWHERE else f":{finding.span.line}:{finding.span.column}"
    return f"{leading_path(file)}{line}: {finding.severity}: {finding.message} [{finding.code}]"


def _why_no_table(analysis: FileAnalysis) -> str:
    if analysis.is_built and analysis.findings:
        return ": no figures"
    return ": not compiled" if analysis.has_failed else ": no kernels"


def _file_labels(ranked: Sequence[Ranked]) -> list[str]:
    """Return each kernel's file by its name alone, unless two files share that."""
    paths = {each.file.path or "" for each in ranked}
    is_plain = len(set(map(os.path.basename, paths))) == len(paths)
    return [os.path.basename(e.file.path or "") if is_plain else e.file.path or "" for e in ranked]


def _print_notes(kernels: Sequence[Ranked], names: Sequence[str]) -> None:
    notes, caveats_of = dict[str, dict[str, None]](), cache(caveats)
    for (file, kernel), name in zip(kernels, names, strict=True):
        for note in (note for fit in kernel.fits for note in caveats_of(fit)):
            notes.setdefault(note, {})[name] = None
        for fit in (each for each in kernel.fits[:1] if len(each.per_launch) > 1):
            notes.setdefault(_on_its_launches(fit, file.real_path), {})[name] = None
    for note, (first, *others) in notes.items():
        print_lines(f"note: {first}{f' and {len(others)} more' if others else ''}: {note}")


def _on_its_launches(fit: Fit, file: str | None) -> str:
    lines = list(dict.fromkeys(launch_line(each, file) for each in fit.per_launch))
    noun = "" if not lines[0].isdigit() else "line " if len(lines) == 1 else "lines "
    where = noun + listed_up_to(_MOST_LINES, lines)
    return f"Its figures are for the worst of {len(fit.per_launch)} launches, at {where}."


def _marks(fit: Fit) -> Iterator[str]:
    result, launch = fit.result, fit.result.launch
    if result.registers.source == "estimated":
        yield "~"
    if launch.threads_source == "assumed" or launch.dynamic_shared is None:
        yield "?"
    if result.occupancy is not None:
        yield bound_mark(result.occupancy)
    if fit.exact is not None and fit.exact.is_doubted:
        yield "doubt"
    elif fit.exact is not None and fit.exact.missing_callee:
        yield "lower bound"
    if fit.exact is not None and fit.exact.stack_may_grow:
        yield "≥"
