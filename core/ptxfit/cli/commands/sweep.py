"""Try each launch bound that would gain a block, and show what it spills."""

import argparse
from collections.abc import Iterator

from ptxfit.cli.file_flags import add_one_file
from ptxfit.cli.files import opened_files
from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.cli.formats.per_kernel import (
    Json,
    file_fields,
    kernel_fields,
    note_lines,
    print_with_findings,
)
from ptxfit.cli.options import EXIT_ERROR_IN_FILE, WrongCall
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name
from ptxfit.queries.sweep import Sweep, sweep_query
from ptxfit.render.descriptions import launch_sentence
from ptxfit.render.sweep import failures, sweep_table
from ptxfit.wording import printable, table

_Swept = list[tuple[AnalyzedKernel, list[Sweep]]]

_SAID_BY_THE_TABLE = ("low-occupancy", "register-cliff", "spills")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_one_file(parser)
    parser.epilog = "Only ptxas knows spills, so the register source is always ptxas."


def run(options: argparse.Namespace) -> int:
    if options.register_source not in (None, "auto", "ptxas"):
        raise WrongCall("--register-source: only ptxas knows spills, so sweep always uses it.")
    options.register_source = "ptxas"
    as_json: list[Json] = []
    with opened_files(options) as files:
        for analysis in files.analyses_of_chosen_kernels(options.path):
            swept = [
                (kernel, [files.answer(sweep_query(group, kernel, fit)) for fit in kernel.fits])
                for group in analysis.groups
                for kernel in group
            ]
            if not all(each.fits and all(f.exact for f in each.fits) for each in analysis.kernels):
                files.status = max(files.status, EXIT_ERROR_IN_FILE)
            if options.format == "json":
                as_json.append(file_fields(analysis, (_as_json(analysis, *each) for each in swept)))
            else:
                findings = [
                    each for each in analysis.findings if each.code not in _SAID_BY_THE_TABLE
                ]
                print_with_findings(_paragraphs(analysis, swept), analysis.path, findings)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": as_json})
    return files.status


def _as_json(analysis: FileAnalysis, kernel: AnalyzedKernel, sweeps: list[Sweep]) -> Json:
    return kernel_fields(analysis, kernel) | {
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


def _paragraphs(analysis: FileAnalysis, swept: _Swept) -> Iterator[str]:
    for kernel, sweeps in swept:
        for each in sweeps:
            name = printable(bare_name(kernel.name, True))
            heading = f"{name} on {each.fit.gpu.name}, {launch_sentence(each.fit)}"
            remarks = [each.refusal.reason] if each.refusal else failures(each)
            yield "\n".join([heading, table(*sweep_table(each)), *remarks, *note_lines([each.fit])])
    if analysis.ptx is not None and any(each.trials for _, sweeps in swept for each in sweeps):
        yield "The figures are for this PTX. nvcc may write other PTX under a bound."
