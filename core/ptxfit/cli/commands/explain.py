"""Show where the register peak is, and which values hold it."""

import argparse
from functools import partial

from ptxfit.cli.file_flags import add_one_file
from ptxfit.cli.files import opened_files
from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.cli.formats.explanation_json import explanation_json
from ptxfit.cli.formats.explanation_text import explanation_paragraphs
from ptxfit.cli.formats.per_kernel import Json, file_fields, kernel_fields, print_with_findings
from ptxfit.queries.explanation import explain_kernels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_one_file(parser)


def run(options: argparse.Namespace) -> int:
    as_json: list[Json] = []
    with opened_files(options) as files:
        for analysis in files.analyses_of_chosen_kernels(options.path):
            explained = files.answer(partial(explain_kernels, analysis.kernels))
            if options.format == "json":
                kernels = (
                    kernel_fields(analysis, e.kernel) | explanation_json(e) for e in explained
                )
                as_json.append(file_fields(analysis, kernels))
            else:
                paragraphs = (text for each in explained for text in explanation_paragraphs(each))
                print_with_findings(paragraphs, analysis.path, analysis.findings)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": as_json})
    return files.status
