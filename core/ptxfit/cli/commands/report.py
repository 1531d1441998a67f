"""Show every kernel's registers and occupancy, and the findings."""

import argparse
from collections.abc import Iterable

from ptxfit.cli.file_flags import add_many_files
from ptxfit.cli.files import opened_files
from ptxfit.cli.formats.report_text import TextReport
from ptxfit.model.analysis import FileAnalysis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_many_files(parser)


def run(options: argparse.Namespace) -> int:
    with opened_files(options) as files:
        files.tells_of_guesses = False
        analyses = files.analyses(options.paths, beside_baselines=True)
        if options.format == "json":
            _print_as_json(own for each in analyses for own in each.by_variant())
        else:
            text = TextReport()
            for each in analyses:
                if each.is_jit:
                    for group in each.groups:
                        text.print_variants(group)
                elif each.kernels or each.findings or not (files.patterns or each.has_failed):
                    text.print_file(each)
            text.print_legend()
    return files.status


def _print_as_json(analyses: Iterable[FileAnalysis]) -> None:
    from ptxfit.cli.formats.as_json import SCHEMA, fields_of, print_json  # Text need not wait.
    from ptxfit.report import report_of

    reports = [
        fields_of(report_of(each)) | ({"triton": each.variant.compilation} if each.variant else {})
        for each in analyses
    ]
    print_json({"schema": SCHEMA, "files": reports})
