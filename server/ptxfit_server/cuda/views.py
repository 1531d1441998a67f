"""What one open file shows of the compiles that have kernels in it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptxfit.analysis.fit import Fit
from ptxfit.cuda.text import CudaText
from ptxfit.findings import Diagnostic, Span, Verdict
from ptxfit.source.cuda_lines import LineFigures, figures_by_line
from ptxfit.source.cuda_plan import CudaPlan
from ptxfit.source.cuda_survey import CudaKernel, worst_first
from ptxfit.source.cuda_sweep import SourceBound
from ptxfit.survey import SurveyedKernel
from ptxfit.wording import counted
from ptxfit_server.cuda.translation import Translation


class Shown(NamedTuple):
    """A kernel, with the instances of every open file. The rest is of the worst's compile."""

    kernel: CudaKernel
    plan: CudaPlan
    translation: Translation
    is_stale: bool

    @property
    def worst(self) -> SurveyedKernel:
        return self.kernel.instances[0]

    @property
    def fit(self) -> Fit:
        return self.worst.fits_worst_first[0]

    @property
    def line_figures(self) -> LineFigures:
        """Kept, since every scroll and hover asks for those of every kernel."""
        code, known = self.translation.listings.at_hand(self.worst), self.translation.line_figures
        if (key := (self.worst.planned.name, self.fit.gpu.name, code is None)) not in known:
            known[key] = figures_by_line(self.plan, self.worst.planned, code)
        return known[key]

    @property
    def source(self) -> CudaText:
        """Of the file that defines it."""
        return self.plan.texts.of(self.kernel.home.path)

    @property
    def span(self) -> Span:
        _, name, head = self.kernel.home
        return name if head is None else self.source.span(head.start, head.end)

    @property
    def head_span(self) -> Span:
        _, name, head = self.kernel.home
        return name if head is None else self.source.span(head.start, head.body)

    def edit_of(self, bound: SourceBound) -> tuple[Span, str]:
        return self.source.span(bound.start, bound.end), bound.text

    def has(self, name: str) -> bool:
        return any(each.planned.name == name for each in self.kernel.instances)


def shown_in(path: str, translations: Iterable[Translation]) -> list[Shown]:
    """In the order of the file."""
    by_place: dict[Span, list[Shown]] = {}
    for translation in translations:
        survey, is_stale = translation.figures[:2]
        for kernel in survey.definitions if survey else ():
            if survey and kernel.home.path == path:
                shown = Shown(kernel, survey.plan, translation, is_stale)
                by_place.setdefault(kernel.home.span, []).append(shown)
    return [_joined(by_place[span]) for span in sorted(by_place)]


def findings_in(
    path: str, text: CudaText, shown: list[Shown], translations: Sequence[Translation]
) -> list[Diagnostic]:
    ranks = {each.planned.name: at for own in shown for at, each in enumerate(own.kernel.instances)}
    found: dict[Diagnostic, None] = {}
    for translation in translations:
        survey, is_stale, failure, _ = translation.figures
        for each in survey.diagnostics if survey else ():
            if (each.file or translation.source) == path:
                here = _marked_stale(each) if is_stale and each.kernel else each.in_file(None)
                found[here] = None
        own = [each for each in shown if each.translation is translation]
        if failure and (own or (translation.source == path and text.kernels and not shown)):
            first = own[0].kernel.home.span if own else text.span(*text.kernels[0][2:4])
            found[_failure(failure, is_stale, bool(own)).at(first, None, None)] = None
    return list(_once_for_a_template(sorted(found, key=lambda d: ranks.get(d.kernel or "", 0))))


def _joined(parts: list[Shown]) -> Shown:
    """Stale figures give way to any that are not."""
    parts = [each for each in parts if not each.is_stale] or parts
    worst = max(parts, key=lambda each: each.fit.badness)
    ranked = worst_first([each for part in (worst, *parts) for each in part.kernel.instances])
    instances: dict[str, SurveyedKernel] = {}
    for each in ranked:
        instances.setdefault(each.planned.name, each)
    return worst._replace(kernel=worst.kernel._replace(instances=list(instances.values())))


def _marked_stale(finding: Diagnostic) -> Diagnostic:
    """No error may rest on older text."""
    severity = "warning" if finding.severity == "error" else finding.severity
    return replace(finding, severity=severity, message=f"Stale: {finding.message}", file=None)


def _failure(failure: str, is_stale: bool, has_figures: bool) -> Verdict:
    if is_stale:
        failure = f"{'The figures are stale' if has_figures else 'There are no figures'}: {failure}"
    return Verdict("not-exact", "information", failure)


def _once_for_a_template(findings: list[Diagnostic]) -> Iterator[Diagnostic]:
    """The first instance with a kind of finding speaks for the others."""
    kinds: dict[object, list[Diagnostic]] = {}
    for each in findings:
        kind = each.line, each.column, each.code, each.severity, each.gpu
        kinds.setdefault(kind, []).append(each)
    for alike in kinds.values():
        first = alike[0].kernel
        others = len({each.kernel for each in alike} - {first, None}) if first else 0
        for each in alike:
            if each.kernel == first and others:
                more = f" The hover lists {counted(others, 'more instance')} like it."
                yield replace(each, message=each.message + more)
            elif not others or each.kernel is None:
                yield each
