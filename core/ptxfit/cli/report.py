"""Show every kernel's registers and occupancy, and the findings."""

import argparse

from ptxfit.cli.as_json import SCHEMA, fields_of, print_json
from ptxfit.cli.file_flags import add_many_files
from ptxfit.cli.files import opened_files
from ptxfit.cli.report_text import TextReport
from ptxfit.report import beside_its_baseline, report_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_many_files(parser)


def run(options: argparse.Namespace) -> int:
    with opened_files(options) as files:
        surveys = (
            (path, beside_its_baseline(survey, path))
            for path, survey in files.surveys(options.paths)
        )
        if options.format == "json":
            reports: list[object] = [report_of(survey, path) for path, survey in surveys]
            reports += (
                fields_of(report_of(survey, variant.path)) | {"triton": compilation}
                for variants in files.variants()
                for variant, survey, compilation, _ in variants
            )
            print_json({"schema": SCHEMA, "files": reports})
        else:
            text = TextReport()
            for path, survey in surveys:
                if (
                    survey.kernels
                    or survey.diagnostics
                    or not (files.patterns or survey.has_failed)
                ):
                    text.print_file(path, survey)
            for variants in files.variants():
                from ptxfit.cli.triton_files import print_variants

                print_variants(variants, text)
            text.print_legend()
    return files.status
