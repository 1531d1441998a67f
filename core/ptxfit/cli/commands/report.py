"""Show every kernel's registers and occupancy, and the findings."""

import argparse

from ptxfit.cli.file_flags import add_many_files
from ptxfit.cli.files import opened_files
from ptxfit.cli.formats.as_json import SCHEMA, fields_of, print_json
from ptxfit.cli.formats.report_text import TextReport
from ptxfit.model.analysis import FileAnalysis
from ptxfit.report import report_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_many_files(parser)


def run(options: argparse.Namespace) -> int:
    with opened_files(options) as files:
        analyses = files.analyses(options.paths, beside_baselines=True)
        if options.format == "json":
            reports = [_as_json(own) for each in analyses for own in each.by_variant()]
            print_json({"schema": SCHEMA, "files": reports})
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


def _as_json(analysis: FileAnalysis) -> object:
    fields, variant = fields_of(report_of(analysis)), analysis.variant
    return fields if variant is None else fields | {"triton": variant.compilation}
