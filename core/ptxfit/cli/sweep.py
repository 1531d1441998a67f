"""Try each launch bound that would gain a block, and show what it spills."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ptxfit.analysis.descriptions import caveats, launch_sentence
from ptxfit.analysis.names import bare_name
from ptxfit.analysis.sweep import Bound, Named, Sweep, bounds_to_try, trial_of
from ptxfit.analysis.sweep_text import failures, sweep_table, why_no_bounds
from ptxfit.cli.as_json import SCHEMA, print_json
from ptxfit.cli.files import Files, check_choice, opened_files
from ptxfit.cli.options import EXIT_ERROR_IN_FILE, WrongCall
from ptxfit.cli.per_kernel import (
    Json,
    add_file_arguments,
    entry_fields,
    file_fields,
    print_with_findings,
)
from ptxfit.survey import Entry, Survey, SurveyedKernel
from ptxfit.wording import printable, table

if TYPE_CHECKING:
    from ptxfit.cli.files import AnySurvey

_Tables = list[tuple[Sweep[Named], str]]
"""A kernel's sweep on each GPU, and what to say if that has no bound."""

# The table says what these would.
_SAID_BY_THE_TABLE = ("low-occupancy", "register-cliff", "spills")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.epilog = "Only ptxas knows spills, so the register source is always ptxas."


def run(options: argparse.Namespace) -> int:
    if options.register_source not in (None, "auto", "ptxas"):
        raise WrongCall("--register-source: only ptxas knows spills, so sweep always uses it.")
    options.register_source = "ptxas"
    swept: list[Json] = []
    with opened_files(options) as files:
        for path, survey in files.surveys([options.path]):
            check_choice(path, survey, files)
            tables = list(_tables(survey, files))
            files.progress.clear()
            if not all(own and all(each.fit.exact for each, _ in own) for own in tables):
                files.status = max(files.status, EXIT_ERROR_IN_FILE)
            pairs = list(zip(survey.entries, tables, strict=True))
            if options.format == "json":
                swept.append(file_fields(path, survey, [_as_json(*each) for each in pairs]))
            else:
                _print(path, survey, pairs)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": swept})
    return files.status


def _tables(survey: "AnySurvey", files: Files) -> Iterator[_Tables]:
    if isinstance(survey, Survey):
        for kernel in survey.kernels:
            yield [(each, why_no_bounds(each.fit)) for each in _sweeps(kernel, files)]
        return
    from ptxfit.source.cuda_sweep import why_no_source_bounds

    plan, sweep = survey.plan, files.cuda.builder.sweep
    for own in survey.definitions:
        for instance in own.instances:
            files.progress.say("nvcc: compiling under each bound")
            yield [
                (sweep(plan, own, instance, fit), why_no_source_bounds(plan, own, fit))
                for fit in instance.fits
            ]


def _sweeps(kernel: SurveyedKernel, files: Files) -> list[Sweep[Bound]]:
    planned = kernel.planned
    builds = [
        (build, fit, bounds_to_try(planned, build, fit))
        for build, fit in zip(planned.builds, kernel.fits, strict=True)
    ]
    files.batch.start(bound.job for _, _, bounds in builds for bound in bounds)
    answer_to = files.batch.answer_to
    return [
        Sweep(fit, [trial_of(planned, build, bound, answer_to(bound.job)) for bound in bounds])
        for build, fit, bounds in builds
    ]


def _as_json(entry: Entry, tables: _Tables) -> Json:
    return entry_fields(entry) | {
        "results": [each.fit.result for each, _ in tables],
        "bounds": [
            {
                "gpu": each.fit.gpu.name,
                "directive": trial.bound.directive,
                "cuda": trial.bound.cuda,
                "result": trial.fit and trial.fit.result,
                "failure": trial.failure,
            }
            for each, _ in tables
            for trial in each.trials
        ],
    }


def _print(path: str, survey: "AnySurvey", kernels: list[tuple[Entry, _Tables]]) -> None:
    paragraphs, in_source = [], not isinstance(survey, Survey)
    for entry, tables in kernels:
        for each, why_none in tables:
            name = printable(bare_name(entry.kernel.planned.name, True))
            lines = [f"{name} on {each.fit.gpu.name}, {survey.worded(launch_sentence(each.fit))}"]
            lines.append(table(*sweep_table(each, in_source)))
            lines += failures(each, in_source) if each.trials else [why_none]
            lines += (f"note: {survey.worded(note)}" for note in caveats(each.fit))
            paragraphs.append("\n".join(lines))
    if not in_source and any(each.trials for _, tables in kernels for each, _ in tables):
        paragraphs.append("The figures are for this PTX. nvcc may write other PTX under a bound.")
    findings = [each for each in survey.diagnostics if each.code not in _SAID_BY_THE_TABLE]
    print_with_findings(paragraphs, path, findings)
