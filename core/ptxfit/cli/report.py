"""Show every kernel's registers and occupancy, and the findings."""

import argparse

from ptxfit.cli.as_json import SCHEMA, print_json
from ptxfit.cli.files import add_file_flags, opened_files
from ptxfit.cli.report_text import TextReport
from ptxfit.report import report_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="A file, a folder, or - for stdin."
    )
    add_file_flags(parser)


def run(options: argparse.Namespace) -> int:
    with opened_files(options) as files:
        surveys = files.surveys(options.paths)
        if options.format == "json":
            reports = [report_of(survey, path) for path, survey in surveys]
            print_json({"schema": SCHEMA, "files": reports})
        else:
            text = TextReport()
            for path, survey in surveys:
                if survey.kernels or survey.diagnostics or not files.patterns:
                    text.print_file(path, survey)
            text.print_legend()
    return files.status
