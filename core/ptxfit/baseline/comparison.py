"""Holds a file's kernels against a baseline, which gives them changes and regressions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ptxfit.baseline.entries import Baseline, root_of
from ptxfit.baseline.identity import stable_name
from ptxfit.baseline.pairing import Measured, Pairing, pair_up
from ptxfit.baseline.storage import BadBaseline
from ptxfit.findings import Finding, Unavailable, in_order, settings_complaint
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.kernel import AnalyzedKernel, current
from ptxfit.model.records import FileRecords, Record
from ptxfit.rules import RULES, findings_on_a_fit
from ptxfit.rules.regression import regression
from ptxfit.toolchain.jobs import JobResults, SharedRead


class Compared(NamedTuple):
    key: str
    """The key of the entry that the kernels were held against."""
    recorded: FileRecords
    kernels: list[AnalyzedKernel]
    """The kernels, each with a change for each of its fits."""
    pairing: Pairing


def recorded_name(kernel: AnalyzedKernel) -> str:
    return stable_name(kernel.name) + (kernel.variant.configuration if kernel.variant else "")


def compare(
    baseline: Baseline,
    key: str,
    kernels: Sequence[AnalyzedKernel],
    others: Iterable[str] = (),
    is_whole: bool = True,
    moved_here: Mapping[str, list[Record]] = MappingProxyType({}),
) -> Compared:
    """Compare the kernels of one file. `others` are the names of its further kernels."""
    present = {*map(recorded_name, kernels), *map(stable_name, others)}
    key = baseline.recorded_as(key, present)
    recorded = baseline.files.get(key, FileRecords())
    measured = [Measured(recorded_name(each), fit) for each in kernels for fit in each.fits]
    pairing = pair_up({**moved_here, **recorded.kernels}, measured, present, is_whole)
    changes = iter(pairing.changes)
    changed = [each._replace(changes=tuple(next(changes) for _ in each.fits)) for each in kernels]
    return Compared(key, recorded, changed, pairing)


def regressions(kernel: AnalyzedKernel, header: str | None) -> Iterator[Finding]:
    """Yield the findings on a kernel's changes. `header` is its file, if it is in a header."""
    for fit in kernel.fits if RULES["regression"].is_on(kernel.chosen.settings) else ():
        if (change := kernel.change_of(fit)) and (finding := regression(change, fit)):
            placed = finding.at(kernel.location.name_span, kernel.name, fit.gpu.name)
            yield placed._replace(file=header)


def due_to_the_estimator(findings: Sequence[Finding], kernel: AnalyzedKernel) -> Iterator[Finding]:
    """Yield the findings that the kernel would not have, or not as warnings, at its recorded count.

    That is only where another estimator made the record.
    """
    for fit, change in zip(kernel.fits, kernel.changes, strict=True):
        if change.recounted is not None:
            kinds = {(each.code, each.severity) for each in findings_on_a_fit(fit)}
            for each in findings_on_a_fit(change.recounted):
                kinds -= {(each.code, each.severity), (each.code, "information")}
            own = (each for each in findings if each.gpu in (None, change.gpu))
            yield from (each for each in own if (each.code, each.severity) in kinds)


def with_baseline(analysis: FileAnalysis, folder: str, results: JobResults) -> FileAnalysis:
    """Compare a file with the baseline that its settings name. Raises NotYet.

    `folder` is where the user is at work. A baseline that is not written yet is no fault.
    """
    settings = analysis.chosen.settings
    root = results.read(root_of, path := settings.baseline or "", folder, (analysis.path,))
    baseline = results.need(SharedRead(_opened, path, root))
    if isinstance(baseline, Unavailable):
        if analysis.is_jit or not RULES["invalid-setting"].is_on(settings):
            return analysis
        return analysis._replace(findings=(settings_complaint(baseline.reason), *analysis.findings))
    if not baseline.exists:
        return analysis
    key = baseline.key_of(analysis.path)
    if analysis.is_jit:  # An autotuner tries poor variants on purpose, so these get no findings.
        return analysis._replace(kernels=tuple(_compared_variants(analysis, baseline, key)))
    compared = compare(baseline, key, analysis.kernels, analysis.kernel_names).kernels
    kernels = tuple(_without_those_pending(each, results) for each in compared)
    worse = (found for each in kernels for found in regressions(each, analysis.header_of(each)))
    return analysis._replace(kernels=kernels, findings=in_order([*analysis.findings, *worse]))


def _opened(path: str, root: str) -> Baseline | Unavailable:
    try:
        return Baseline(path, root)
    except BadBaseline as error:
        return Unavailable(str(error))


def _compared_variants(
    file: FileAnalysis, baseline: Baseline, key: str
) -> Iterator[AnalyzedKernel]:
    for group in file.groups:
        # Stale variants would take the records of those that replace them.
        newest = current(group)
        compared = dict(zip(map(id, newest), compare(baseline, key, newest).kernels, strict=True))
        yield from (compared.get(id(each), each) for each in group)


def _without_those_pending(kernel: AnalyzedKernel, results: JobResults) -> AnalyzedKernel:
    """An estimate that stands in while ptxas is at work is not compared."""
    waiting = {each.gpu.name for each in kernel.builds if each.job and results.is_missing(each.job)}
    return kernel._replace(changes=tuple(e for e in kernel.changes if e.gpu not in waiting))
