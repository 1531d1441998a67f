"""Decides what fails: the findings, less what the baselines accept, with their regressions."""

import argparse
import os
from collections.abc import Collection, Iterator, Sequence

from ptxfit.baseline.entries import open_baseline
from ptxfit.baseline.storage import BadBaseline, fault_of
from ptxfit.cli.files import Files
from ptxfit.cli.gate.checked import Checked
from ptxfit.cli.gate.holding import BaselineComparison, Run
from ptxfit.cli.gate.notes import notes_on, notes_on_the_estimator
from ptxfit.cli.gate.outcome import Finding, Outcome
from ptxfit.cli.report_text import is_of_the_setup
from ptxfit.cli.terminal import complain, shown_path
from ptxfit.findings import Diagnostic
from ptxfit.wording import counted

_NO_KERNEL = "No kernel was found, so nothing was checked."


def judge(
    checked: list[Checked], files: Files, options: argparse.Namespace, levels: Collection[str]
) -> Outcome:
    outcome = Outcome(files.piped, files.failures, cautions=files.cautions)
    left = {id(each): list(each.report.diagnostics) for each in checked}
    has_kernels = any(each.fits for file in checked for each in file.subjects)
    for held in _held(checked, files, options):
        if held.baseline.exists:
            outcome.baselines.append(shown_path(held.baseline.path))
            outcome.changes += held.changes()
            outcome.notes += notes_on(held, options.update_baseline)
        if options.update_baseline and (has_kernels or held.baseline.exists):
            held = _updated(held, files, outcome)
        else:
            for fault in held.faults(files.passed_over):
                files.fail(fault)
        for entry in held.entries:
            for file, findings, accepted in entry.findings():
                left[id(file)] = findings
                outcome.accepted += accepted
    outcome.notes += notes_on_the_estimator(outcome.changes, options.update_baseline)
    outcome.files = [(each, left[id(each)]) for each in checked]
    outcome.findings = list(_findings(outcome, levels))
    if not (has_kernels or outcome.status):
        unable = any(file.subjects for file in checked)
        message = (
            "No known GPU can run these kernels, so nothing was checked." if unable else _NO_KERNEL
        )
        (complain if options.allow_empty else files.fail)(message)
    return outcome


def _held(
    checked: Sequence[Checked], files: Files, options: argparse.Namespace
) -> Iterator[BaselineComparison]:
    """The files of several projects have several baselines."""
    groups: dict[str | None, list[Checked]] = {}
    for each in checked:
        groups.setdefault(each.baseline, []).append(each)
    if (loose := groups.pop(None, None)) and options.update_baseline:
        more = f" and {counted(len(loose) - 1, 'more file')}" * (len(loose) > 1)
        files.fail(
            f"There is no baseline to update for {loose[0].path}{more}. Name one with --baseline, "
            "or as `baseline` in ptxfit.toml."
        )
    is_a_build = files.is_a_build(options.paths)
    run = Run(options.paths, is_a_build, bool(files.patterns), bool(files.failures))
    for path, own in groups.items():
        if path is None:
            continue
        if fault := fault_of(path, must_exist=not options.update_baseline):
            if fault not in files.failures:
                files.fail(fault)
        else:
            baseline = open_baseline(path, os.curdir, (each.source for each in own))
            yield BaselineComparison(baseline, own, run)


def _updated(held: BaselineComparison, files: Files, outcome: Outcome) -> BaselineComparison:
    """Against the new baseline, so that what it could not accept still fails."""
    try:
        if sentence := held.update(files.fail):
            outcome.updates.append(sentence)
        return held.again()
    except BadBaseline as error:
        files.fail(str(error))
        return held


def _findings(outcome: Outcome, levels: Collection[str]) -> Iterator[Finding]:
    told: set[object] = set()
    for file, diagnostics in outcome.files:
        fits = ((each.name, fit) for each in file.subjects for fit in each.fits)
        # The default target is ours, and no project's gate.
        with_a_target = {
            name for name, fit in fits if fit.chosen.settings.target_occupancy is not None
        }
        for each in diagnostics:
            if (news := _news_in(file, each)) not in told:
                told.add(news)
                counts = each.code != "low-occupancy" or each.kernel in with_a_target
                yield Finding(file, each, counts and each.severity in levels)


def _news_in(file: Checked, finding: Diagnostic) -> object:
    """A header's finding comes with each file that includes it."""
    return finding.message if is_of_the_setup(finding) else (finding.file or file.path, finding)
