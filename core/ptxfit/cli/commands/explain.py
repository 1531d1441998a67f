"""Show where the register peak is, and which values hold it."""

import argparse
from functools import partial

from ptxfit.cli.file_flags import add_one_file
from ptxfit.cli.files import Files
from ptxfit.cli.formats.explanation_json import explanation_json
from ptxfit.cli.formats.explanation_text import explanation_paragraphs
from ptxfit.cli.formats.per_kernel import Output, print_kernels
from ptxfit.model.analysis import FileAnalysis
from ptxfit.queries.peak import explain_by_its_text, explain_kernels

add_arguments = add_one_file


def run(options: argparse.Namespace) -> int:
    return print_kernels(options, _output)


def _output(analysis: FileAnalysis, files: Files) -> Output:
    explained = files.answer(partial(explain_kernels, analysis.kernels))
    paragraphs = (text for each in explained for text in explanation_paragraphs(each))
    of_texts = (files.answer(partial(explain_by_its_text, each.kernel)) for each in explained)
    return Output(paragraphs, map(explanation_json, explained, of_texts))
