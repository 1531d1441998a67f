"""Decides what fails: the findings, less what the baselines accept, with their regressions."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext

from ptxfit.baseline.entries import Baseline, root_of
from ptxfit.baseline.gate.complaints import Complaints
from ptxfit.baseline.gate.entry import source_of
from ptxfit.baseline.gate.holding import BaselineComparison, GateRun, first_of_the_files
from ptxfit.baseline.gate.notes import notes_on, notes_on_the_estimator
from ptxfit.baseline.gate.outcome import JudgedFinding, Outcome
from ptxfit.baseline.storage import NOT_RECORDED, BadBaseline, locked
from ptxfit.files import shown_path
from ptxfit.findings import Finding
from ptxfit.grouping import grouped
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.kernel import current
from ptxfit.model.merging import merged_findings
from ptxfit.rules import RULES


def to_check(analysis: FileAnalysis, complaints: Complaints) -> Iterator[FileAnalysis]:
    """Yield what the gate keeps of a file. Of a JIT kernel, that is each of its newest variants."""
    groups = [current(group) for group in analysis.groups]
    for kernel, *_ in groups:
        if kernel.why_stale is not None:
            complaints.caution(
                f"{kernel.name} is checked as it was compiled, though its source file has changed "
                "since. Run it with an empty TRITON_CACHE_DIR for the present text alone."
            )
    newest = tuple(kernel for group in groups for kernel in group)
    return analysis._replace(kernels=newest).without_code().by_variant()


def judge(files: Sequence[FileAnalysis], run: GateRun, complaints: Complaints) -> Outcome:
    outcome = Outcome(complaints.failures, cautions=complaints.cautions)
    left = {id(each): each.findings for each in files}
    has_kernels = any(each.fits for file in files for each in file.kernels)
    for path, own in _by_baseline(files, run, complaints).items():
        try:
            with locked(path) if run.is_updating else nullcontext():
                comparison = _held_against(path, own, run, complaints, outcome, has_kernels)
        except BadBaseline as error:
            if str(error) not in complaints.failures:
                complaints.fail(str(error))
            continue
        for entry in comparison.entries:
            for file, findings, accepted in entry.findings():
                left[id(file)] = findings
                outcome.accepted += accepted
    outcome.notes += notes_on_the_estimator(outcome.changes, run.is_updating)
    outcome.files = [each._replace(findings=left[id(each)]) for each in files]
    outcome.findings = list(_judged(outcome.files, run, complaints))
    if not (has_kernels or outcome.failures or outcome.failing):
        is_unable = any(file.kernels for file in files)
        cause = "No known GPU can run these kernels" if is_unable else "No kernel was found"
        tell = complaints.mention if run.allows_empty else complaints.fail
        tell(f"{cause}, so nothing was checked.")
    return outcome


def _by_baseline(
    files: Sequence[FileAnalysis], run: GateRun, complaints: Complaints
) -> dict[str, list[FileAnalysis]]:
    """Return the files of each baseline: those of several projects have several."""
    groups = grouped((each.chosen.settings.baseline, each) for each in files)
    if (loose := groups.get(None)) and run.is_updating:
        which = first_of_the_files([str(each.path) for each in loose])
        complaints.fail(
            f"There is no baseline to update for {which}. Name one with --baseline, "
            "or as `baseline` in ptxfit.toml."
        )
    return {path: own for path, own in groups.items() if path is not None}


def _held_against(
    path: str,
    files: Sequence[FileAnalysis],
    run: GateRun,
    complaints: Complaints,
    outcome: Outcome,
    has_kernels: bool,
) -> BaselineComparison:
    """Compare files with their baseline, and update that if asked to. Raises BadBaseline."""
    baseline = Baseline(path, root_of(path, os.curdir, map(source_of, files)))
    if not (baseline.exists or run.is_updating):
        raise BadBaseline(path, NOT_RECORDED)
    comparison = BaselineComparison(baseline, files, run, complaints)
    if baseline.exists:
        outcome.baselines.append(shown_path(path))
        outcome.changes += comparison.changes()
        outcome.notes += notes_on(comparison, run.is_updating)
    if run.is_updating and (has_kernels or baseline.exists):
        return _updated(comparison, complaints, outcome)
    for fault in comparison.faults():
        complaints.fail(fault)
    return comparison


def _updated(
    comparison: BaselineComparison, complaints: Complaints, outcome: Outcome
) -> BaselineComparison:
    """Update the baseline, and compare with the new one: what it could not accept still fails."""
    try:
        outcome.updates.append(comparison.update())
        return comparison.again()
    except BadBaseline as error:
        complaints.fail(str(error))
        return comparison


def _judged(
    files: Sequence[FileAnalysis], run: GateRun, complaints: Complaints
) -> Iterator[JudgedFinding]:
    told: set[object] = set()
    for file in files:
        with complaints.working_on(file):
            fails = _judge_of(file, run)
            for each in merged_findings(file, is_urgent=fails):
                # A header's finding comes with each file that includes it.
                path = each.file or file.path
                news = each.message if each.is_of_the_setup else (path, each.diagnostic)
                if news not in told:
                    told.add(news)
                    yield JudgedFinding(file, each, fails(each))


def _judge_of(file: FileAnalysis, run: GateRun) -> Callable[[Finding], bool]:
    settings = {each.name: each.chosen.settings for each in file.kernels}

    def fails(finding: Finding) -> bool:
        own = settings.get(finding.kernel or "", file.chosen.settings)
        can_fail = RULES[finding.code].fails_check(finding, own)
        if file.only_advises and finding.severity != "error":
            can_fail &= finding.code in (*own.enable, "regression")
        return can_fail and finding.severity in run.failing_levels

    return fails
