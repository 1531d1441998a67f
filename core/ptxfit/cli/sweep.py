"""Try each launch bound that would gain a block, and show what it spills."""

import argparse

from ptxfit.analysis.descriptions import caveats, launch_sentence
from ptxfit.analysis.names import bare_name
from ptxfit.analysis.plan import PlannedKernel
from ptxfit.analysis.sweep import Sweep, bounds_to_try, trial_of
from ptxfit.analysis.sweep_text import failures, sweep_table, why_no_bounds
from ptxfit.cli.as_json import SCHEMA, print_json
from ptxfit.cli.files import Files, check_choice, opened_files
from ptxfit.cli.options import EXIT_ERROR_IN_FILE, WrongCall
from ptxfit.cli.per_kernel import (
    Json,
    add_file_arguments,
    file_fields,
    function_fields,
    print_with_findings,
)
from ptxfit.survey import Survey, SurveyedKernel
from ptxfit.wording import printable, table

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
            sweeps = [(kernel.planned, _sweeps(kernel, files)) for kernel in survey.kernels]
            files.progress.clear()
            if not all(own and all(each.fit.exact for each in own) for _, own in sweeps):
                files.status = max(files.status, EXIT_ERROR_IN_FILE)
            if options.format == "json":
                kernels = [_as_json(*each) for each in sweeps]
                swept.append(file_fields(path, survey, kernels))
            else:
                _print(path, survey, sweeps)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": swept})
    return files.status


def _sweeps(kernel: SurveyedKernel, files: Files) -> list[Sweep]:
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


def _as_json(kernel: PlannedKernel, sweeps: list[Sweep]) -> Json:
    return function_fields(kernel.definition) | {
        "results": [each.fit.result for each in sweeps],
        "bounds": [
            {
                "gpu": each.fit.gpu.name,
                "directive": trial.bound.directive,
                "cuda": trial.bound.cuda,
                "result": trial.fit and trial.fit.result,
                "failure": trial.failure,
            }
            for each in sweeps
            for trial in each.trials
        ],
    }


def _print(path: str, survey: Survey, kernels: list[tuple[PlannedKernel, list[Sweep]]]) -> None:
    paragraphs = []
    for kernel, sweeps in kernels:
        for each in sweeps:
            name = printable(bare_name(kernel.name, True))
            lines = [f"{name} on {each.fit.gpu.name}, {launch_sentence(each.fit)}"]
            lines.append(table(*sweep_table(each)))
            lines += failures(each) if each.trials else [why_no_bounds(each.fit)]
            lines += (f"note: {note}" for note in caveats(each.fit))
            paragraphs.append("\n".join(lines))
    if any(each.trials for _, sweeps in kernels for each in sweeps):
        paragraphs.append("The figures are for this PTX. nvcc may write other PTX under a bound.")
    findings = [each for each in survey.diagnostics if each.code not in _SAID_BY_THE_TABLE]
    print_with_findings(paragraphs, path, findings)
