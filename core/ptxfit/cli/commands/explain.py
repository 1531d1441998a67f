"""Show where the register peak is, and which values hold it."""

import argparse
from functools import partial

from ptxfit.cli.file_flags import add_one_file
from ptxfit.cli.files import Files
from ptxfit.cli.formats.built_explanation import built_json, built_paragraphs
from ptxfit.cli.formats.explanation_json import explanation_json
from ptxfit.cli.formats.explanation_text import explanation_paragraphs
from ptxfit.cli.formats.per_kernel import Output, print_kernels, refuse_a_log
from ptxfit.findings import Unavailable
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.machine_code import listed_codes
from ptxfit.queries.peak import explain_by_its_text, explain_kernels
from ptxfit.render.machine_code import no_machine_code

add_arguments = add_one_file


def run(options: argparse.Namespace) -> int:
    return print_kernels(options, _output)


def _output(analysis: FileAnalysis, files: Files) -> Output:
    if analysis.is_built:
        return _of_a_binary(analysis, files)
    explained = files.answer(partial(explain_kernels, analysis.kernels))
    paragraphs = (text for each in explained for text in explanation_paragraphs(each))
    of_texts = (files.answer(partial(explain_by_its_text, each.kernel)) for each in explained)
    return Output(paragraphs, map(explanation_json, explained, of_texts))


def _of_a_binary(analysis: FileAnalysis, files: Files) -> Output:
    refuse_a_log(analysis)
    listed = files.answer(partial(listed_codes, analysis.kernels, only_worst=True))
    codes = [(kernel, code) for kernel, ((_, code),) in zip(analysis.kernels, listed, strict=True)]
    for kernel, code in codes:
        if isinstance(code, Unavailable):
            files.fail(no_machine_code(kernel.name, code))
    paragraphs = (text for each in codes for text in built_paragraphs(*each))
    return Output(paragraphs, (built_json(*each) for each in codes))
