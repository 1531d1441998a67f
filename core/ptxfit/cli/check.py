"""Show the findings alone, and fail on them."""

import argparse
from collections.abc import Iterator
from itertools import chain

from ptxfit.cli.as_json import SCHEMA, print_json
from ptxfit.cli.files import Files, add_many_files, opened_files
from ptxfit.cli.options import EXIT_ERROR_IN_FILE, EXIT_WRONG_CALL
from ptxfit.cli.report_text import TextReport
from ptxfit.cli.terminal import complain
from ptxfit.findings import Diagnostic
from ptxfit.report import report_of
from ptxfit.survey import Entry, Survey
from ptxfit.wording import counted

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


def run(options: argparse.Namespace) -> int:
    levels = _LEVELS[: _LEVELS.index(options.fail_on) + 1]
    text, reports, kernels, failing = TextReport(), [], 0, 0
    with opened_files(options) as files:
        for path, survey in chain(files.surveys(options.paths), _of_triton(files)):
            entries = survey.entries
            kernels += len(entries)
            failing += sum(
                _counts(each, entries) for each in survey.diagnostics if each.severity in levels
            )
            if options.format == "json":
                reports.append(report_of(survey, path))
            else:
                for each in survey.diagnostics:
                    text.print_finding(path, each)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": reports})
    elif kernels:
        print(f"{counted(kernels, 'kernel')} checked, {counted(failing, 'finding')} to mend.")
    if not (kernels or failing or files.status):
        complain("No kernel was found, so nothing was checked.")
        return EXIT_WRONG_CALL
    return max(files.status, EXIT_ERROR_IN_FILE * bool(failing))


def _of_triton(files: Files) -> Iterator[tuple[str, Survey]]:
    for variants in files.variants():
        from ptxfit.cli.triton_files import current

        yield from ((each.variant.path, each.survey) for each in current(variants))


def _counts(finding: Diagnostic, entries: list[Entry]) -> bool:
    """The default target is ours, and no project's gate."""
    own = (each.kernel.planned for each in entries if each.kernel.planned.name == finding.kernel)
    return finding.code != "low-occupancy" or any(
        each.chosen.settings.target_occupancy is not None for each in own
    )
