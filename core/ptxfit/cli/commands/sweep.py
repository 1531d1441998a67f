"""Try the launch bounds that would gain a block or end spills, and recommend one."""

import argparse
from collections.abc import Iterator

from ptxfit.cli.file_flags import add_one_file
from ptxfit.cli.files import Files
from ptxfit.cli.formats.narrow_tables import named_table
from ptxfit.cli.formats.per_kernel import Json, Output, note_lines, print_kernels
from ptxfit.cli.options import EXIT_ERROR_IN_FILE, WrongCall, insist_on_ptxas
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.kernel import name_among
from ptxfit.queries.sweep import Outcomes, Sweep, Trial, sweep_query
from ptxfit.render.descriptions import launch_sentence
from ptxfit.render.sweep import conclusions, failures, recommendation, sweep_cells
from ptxfit.wording import printable

_SAID_BY_THE_TABLE = ("low-occupancy", "register-cliff", "spills")
_LONGEST_NAME = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_one_file(parser, "PTX or CUDA")
    parser.epilog = "Only ptxas knows spills, so the register source is always ptxas."


def run(options: argparse.Namespace) -> int:
    insist_on_ptxas(options, "only ptxas knows spills, so sweep always uses it.")
    return print_kernels(options, _output, with_siblings=True)


def _output(analysis: FileAnalysis, files: Files) -> Output:
    if analysis.is_built and analysis.kernels:
        cause = f"The kernels of {analysis.path} are built already, and sweep builds them anew."
        raise WrongCall(f"{cause} Give it their source or their PTX.")
    swept = []
    for chosen in analysis.groups:
        group = [*chosen, *(e for e in analysis.siblings if e.location == chosen[0].location)]
        outcomes: Outcomes = {}
        for each in chosen:
            swept.append(
                [files.answer(sweep_query(group, each, fit, outcomes)) for fit in each.fits]
            )
    if not all(each.fits and all(fit.exact for fit in each.fits) for each in analysis.kernels):
        files.status = max(files.status, EXIT_ERROR_IN_FILE)
    return Output(_paragraphs(analysis, swept), map(_as_json, swept), _SAID_BY_THE_TABLE)


def _as_json(sweeps: list[Sweep]) -> Json:
    """Programs may apply any of `bounds` as an attribute, so the rows with a pragma stand apart."""
    trials = [(trial, each) for each in sweeps for trial in each.trials]
    return {
        "results": [each.fit.result for each in sweeps],
        "bounds": [_row(*each) for each in trials if not each[0].bound.spills_to_shared],
        "shared_spilling": [_row(*each) for each in trials if each[0].bound.spills_to_shared],
        "advice": [
            each.refusal.reason if each.refusal else recommendation(each) for each in sweeps
        ],
    }


def _row(trial: Trial, sweep: Sweep) -> Json:
    losses = (
        {"kernel": each.name, "before": each.before.result, "after": each.after.result}
        for each in trial.losses
    )
    return {
        "gpu": sweep.fit.gpu.name,
        "directive": trial.bound.directive,
        "cuda": trial.bound.cuda,
        "result": trial.fit and trial.fit.result,
        "failure": trial.failure,
        "recommended": trial is sweep.recommended,
        "losses": list(losses),
    }


def _table_of(sweep: Sweep) -> list[str]:
    (first, *headings), rows = sweep_cells(sweep)
    bounds = [each[first] for each in rows]
    return named_table(first, lambda length: bounds, headings, [[each] for each in rows])[0]


def _paragraphs(analysis: FileAnalysis, swept: list[list[Sweep]]) -> Iterator[str]:
    for each in (each for sweeps in swept for each in sweeps):
        name = printable(name_among(each.kernel, each.group, _LONGEST_NAME))
        heading = f"{name} on {each.fit.gpu.name}, {launch_sentence(each.fit)}"
        remarks = [each.refusal.reason] if each.refusal else [*failures(each), *conclusions(each)]
        yield "\n".join([heading, *_table_of(each), *remarks, *note_lines([each.fit])])
    if analysis.ptx is not None and any(each.trials for sweeps in swept for each in sweeps):
        yield "The figures are for this PTX. nvcc may write other PTX under a bound."
