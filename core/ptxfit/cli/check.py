"""Show the findings alone, and fail on them; with a baseline, on what is new or worse."""

import argparse
from importlib import import_module

from ptxfit.cli.file_flags import add_many_files
from ptxfit.cli.files import opened_files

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
    from ptxfit.cli.gate.checked import checked_files
    from ptxfit.cli.gate.judging import judge

    with opened_files(options) as files:
        checked = list(checked_files(files, options.paths))
    levels = _LEVELS[: _LEVELS.index(options.fail_on) + 1]
    outcome = judge(checked, files, options, levels)
    import_module(f"ptxfit.cli.gate.as_{options.format}").print_outcome(outcome)
    return outcome.status
