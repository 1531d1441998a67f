"""Show the findings alone, and fail on them; with a baseline, on what is new or worse."""

import argparse
from importlib import import_module

from ptxfit.cli.file_flags import add_many_files
from ptxfit.cli.files import opened_files
from ptxfit.model.analysis import FileAnalysis

FORMATS = ("text", "json", "github", "sarif", "markdown")
_LEVELS = ("error", "warning", "information")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_many_files(parser)
    parser.add_argument(
        "--fail-on",
        choices=_LEVELS,
        default="warning",
        help="The mildest finding that fails. Default: warning. low-occupancy counts only where "
        "a target is set.",
    )
    parser.add_argument(
        "--update-baseline",
        action="store_true",
        help="Record these files' figures and findings in the baseline, as accepted.",
    )
    parser.add_argument(
        "--allow-empty",
        action="store_true",
        help="Pass even if the files have no kernel, as a hook on changed files must.",
    )


def run(options: argparse.Namespace) -> int:
    # The other commands should not wait for these.
    from ptxfit.baseline.gate.holding import GateRun
    from ptxfit.baseline.gate.judging import judge, to_check
    from ptxfit.cli.formats.gate import status_of

    checked: list[FileAnalysis] = []
    with opened_files(options) as files:
        files.is_a_gate = True
        for each in files.analyses(options.paths):
            with files.working_on(each):
                checked += to_check(each, files)
    asked = GateRun(
        options.paths,
        is_a_build=options.compile_commands is not None and not options.paths,
        is_filtered=bool(files.patterns),
        passed_over=files.passed_over,
        is_updating=options.update_baseline,
        allows_empty=options.allow_empty,
        failing_levels=_LEVELS[: _LEVELS.index(options.fail_on) + 1],
    )
    outcome = judge(checked, asked, files)
    outcome.piped = files.piped
    import_module(f"ptxfit.cli.formats.gate.as_{options.format}").print_outcome(outcome)
    return status_of(outcome)
