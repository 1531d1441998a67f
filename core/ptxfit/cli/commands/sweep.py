"""Try each launch bound that would gain a block, and show what it spills."""

import argparse
from collections.abc import Iterator

from ptxfit.cli.file_flags import add_one_file
from ptxfit.cli.files import Files
from ptxfit.cli.formats.per_kernel import Json, Output, note_lines, print_kernels
from ptxfit.cli.options import EXIT_ERROR_IN_FILE, insist_on_ptxas
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.names import bare_name
from ptxfit.queries.sweep import Sweep, sweep_query
from ptxfit.render.descriptions import launch_sentence
from ptxfit.render.sweep import failures, sweep_table
from ptxfit.wording import printable, table

_SAID_BY_THE_TABLE = ("low-occupancy", "register-cliff", "spills")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_one_file(parser)
    parser.epilog = "Only ptxas knows spills, so the register source is always ptxas."


def run(options: argparse.Namespace) -> int:
    insist_on_ptxas(options, "only ptxas knows spills, so sweep always uses it.")
    return print_kernels(options, _output)


def _output(analysis: FileAnalysis, files: Files) -> Output:
    kernels = ((group, kernel) for group in analysis.groups for kernel in group)
    swept = [[files.answer(sweep_query(g, each, fit)) for fit in each.fits] for g, each in kernels]
    if not all(each.fits and all(fit.exact for fit in each.fits) for each in analysis.kernels):
        files.status = max(files.status, EXIT_ERROR_IN_FILE)
    return Output(_paragraphs(analysis, swept), map(_as_json, swept), _SAID_BY_THE_TABLE)


def _as_json(sweeps: list[Sweep]) -> Json:
    return {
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


def _paragraphs(analysis: FileAnalysis, swept: list[list[Sweep]]) -> Iterator[str]:
    for kernel, sweeps in zip(analysis.kernels, swept, strict=True):
        for each in sweeps:
            name = printable(bare_name(kernel.name, True))
            heading = f"{name} on {each.fit.gpu.name}, {launch_sentence(each.fit)}"
            remarks = [each.refusal.reason] if each.refusal else failures(each)
            yield "\n".join([heading, table(*sweep_table(each)), *remarks, *note_lines([each.fit])])
    if analysis.ptx is not None and any(each.trials for sweeps in swept for each in sweeps):
        yield "The figures are for this PTX. nvcc may write other PTX under a bound."
