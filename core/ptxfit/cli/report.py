"""Show every kernel's registers and occupancy, and the findings."""

import argparse

from ptxfit.analysis.names import matches, no_such_kernel
from ptxfit.cli.as_json import SCHEMA, print_json
from ptxfit.cli.inputs import Unreadable, read_sources
from ptxfit.cli.options import (
    EXIT_DONE,
    EXIT_ERROR_IN_FILE,
    EXIT_WRONG_CALL,
    add_setting_flags,
    settings_from,
)
from ptxfit.cli.report_text import TextReport
from ptxfit.cli.terminal import complain
from ptxfit.report import Report, report_of
from ptxfit.settings.layers import Layer
from ptxfit.survey import survey_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="A file, a folder, or - for stdin."
    )
    parser.add_argument(
        "--kernel",
        action="append",
        metavar="NAME",
        help="Only these kernels: a name or a glob, mangled or not. Repeatable.",
    )
    add_setting_flags(parser)


def run(options: argparse.Namespace) -> int:
    settings, complaints = settings_from(options)
    for complaint in complaints:
        complain(complaint)
    if complaints:
        return EXIT_WRONG_CALL
    patterns: list[str] = options.kernel or []
    layers = [Layer("argument", settings, is_for_one_kernel=bool(patterns))]

    def is_wanted(name: str) -> bool:
        return not patterns or any(matches(name, pattern) for pattern in patterns)

    status = EXIT_DONE
    reports: list[Report] = []
    names: list[str] = []
    text = TextReport()
    for source in read_sources(options.paths):
        if isinstance(source, Unreadable):
            complain(f"{source.path}: {source.reason}")
            status = EXIT_WRONG_CALL
            continue
        survey = survey_text(source.text, layers, is_wanted)
        names += (kernel.function.name for kernel in survey.program.kernels)
        if any(each.severity == "error" for each in survey.diagnostics):
            status = max(status, EXIT_ERROR_IN_FILE)
        if options.format == "json":
            reports.append(report_of(survey, source.path))
        elif survey.kernels or survey.diagnostics or not patterns:
            text.print_file(source.path, survey)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": reports})
    else:
        text.print_legend()
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            complain(no_such_kernel(pattern, names))
            status = EXIT_WRONG_CALL
    return status
