"""Holds a survey against a baseline, which gives it changes and regressions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from ptxfit.analysis.fit import Fit
from ptxfit.baseline.change import Change
from ptxfit.baseline.entries import Baseline, open_baseline
from ptxfit.baseline.identity import stable_name
from ptxfit.baseline.pairing import Measured, Pairing, pair_up
from ptxfit.baseline.records import FileRecords, Record
from ptxfit.baseline.storage import BadBaseline, fault_of
from ptxfit.findings import Diagnostic, Span
from ptxfit.rules import verdicts_on
from ptxfit.rules.regression import regression
from ptxfit.survey import Survey
from ptxfit.toolchain.ptxas import AnswerTo

if TYPE_CHECKING:
    from ptxfit.source.cuda_survey import CudaSurvey

_SurveyT = TypeVar("_SurveyT", bound="Survey | CudaSurvey")


class Subject(NamedTuple):
    """A kernel, without the text that it came from."""

    name: str
    stable_name: str
    span: Span
    file: str | None
    fits: tuple[Fit, ...]


class Compared(NamedTuple):
    key: str
    """Of the entry that it was held against."""
    recorded: FileRecords
    changes: list[tuple[Change, ...]]
    """For each subject, one for each fit."""
    pairing: Pairing


def subjects_of(survey: "Survey | CudaSurvey", variant: str = "") -> list[Subject]:
    """`variant` tells the builds of a Triton kernel apart."""
    return [
        Subject(planned.name, stable_name(planned.name) + variant, span, file, fits)
        for (planned, fits, _), span, file in survey.entries
    ]


def compare(
    baseline: Baseline,
    key: str,
    subjects: Sequence[Subject],
    others: Iterable[str] = (),
    is_whole: bool = True,
    moved_here: Mapping[str, list[Record]] = MappingProxyType({}),
) -> Compared:
    """`subjects` are all of one file, and `others` the names of its further kernels."""
    present = {*(each.stable_name for each in subjects), *map(stable_name, others)}
    key = baseline.recorded_as(key, present)
    recorded = baseline.files.get(key, FileRecords())
    measured = [Measured(each.stable_name, fit) for each in subjects for fit in each.fits]
    pairing = pair_up({**moved_here, **recorded.kernels}, measured, present, is_whole)
    changes = iter(pairing.changes)
    return Compared(
        key, recorded, [tuple(next(changes) for _ in s.fits) for s in subjects], pairing
    )


def regressions(subject: Subject, changes: Sequence[Change]) -> Iterator[Diagnostic]:
    fits = {fit.gpu.name: fit for fit in subject.fits}
    for change in changes:
        fit = fits[change.gpu]
        if "regression" not in fit.chosen.settings.ignore and (verdict := regression(change, fit)):
            yield verdict.at(subject.span, subject.name, fit.gpu.name).in_file(subject.file)


def due_to_the_estimator(
    findings: Sequence[Diagnostic], subject: Subject, changes: Sequence[Change]
) -> Iterator[Diagnostic]:
    """Yield the findings that the kernel would not have, or not as warnings, at its recorded count.

    Only where another estimator made the record.
    """
    for fit, change in zip(subject.fits, changes, strict=True):
        if change.recounted is not None:
            kinds = {(each.code, each.severity) for each in verdicts_on(fit)}
            for each in verdicts_on(change.recounted):
                kinds -= {(each.code, each.severity), (each.code, "information")}
            own = (each for each in findings if each.gpu in (None, change.gpu))
            yield from (each for each in own if (each.code, each.severity) in kinds)


def with_baseline(
    survey: _SurveyT, path: str | None, folder: str, answer_to: AnswerTo | None = None
) -> _SurveyT:
    """Against the baseline that its settings name. One that is not written yet is no fault.

    With `answer_to`, an estimate that stands in while ptxas is at work is left alone.
    """
    if (named := survey.plan.chosen.settings.baseline) is None:
        return survey
    try:
        baseline = open_baseline(named, folder, [path])
    except BadBaseline as error:
        if "invalid-setting" in survey.plan.chosen.settings.ignore:
            return survey
        complaint = Diagnostic("invalid-setting", "warning", 1, 1, 2, 1, str(error))
        return cast(_SurveyT, survey._replace(diagnostics=[complaint, *survey.diagnostics]))
    if not baseline.exists:
        return survey
    subjects = subjects_of(survey)
    changes = compare(baseline, baseline.key_of(path), subjects, survey.kernel_names).changes
    for at, kernel in enumerate(survey.kernels if answer_to else ()):
        builds = kernel.planned.builds
        waiting = {b.gpu.name for b in builds if answer_to and b.job and answer_to(b.job) is None}
        changes[at] = tuple(each for each in changes[at] if each.gpu not in waiting)
    found = (each for pair in zip(subjects, changes, strict=True) for each in regressions(*pair))
    diagnostics = in_order([*survey.diagnostics, *found])
    return cast(_SurveyT, survey.with_changes(changes)._replace(diagnostics=diagnostics))


def variants_with_baseline(
    variants: Sequence[tuple[str, Survey]], path: str | None, folder: str
) -> list[Survey]:
    """One Triton kernel's, each with its configuration. They get changes, and no findings."""
    surveys = [survey for _, survey in variants]
    if (named := surveys[0].plan.chosen.settings.baseline) is None or fault_of(named):
        return surveys
    baseline = open_baseline(named, folder, [path])
    subjects = [each for name, survey in variants for each in subjects_of(survey, name)]
    changes = iter(compare(baseline, baseline.key_of(path), subjects).changes)
    return [each.with_changes([next(changes) for _ in each.kernels]) for each in surveys]


def in_order(findings: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(findings, key=lambda each: (each.file or "", each.line, each.column))
