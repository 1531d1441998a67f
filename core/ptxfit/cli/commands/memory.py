"""Show each access to shared and global memory, and what it costs a warp."""

import argparse
from collections.abc import Iterator
from functools import partial

from ptxfit.cli.file_flags import USUAL_CACHES, add_file_flags
from ptxfit.cli.files import Files, opened_files
from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.cli.formats.memory import general_notes, kernel_json, kernel_text
from ptxfit.cli.formats.report_text import finding_line
from ptxfit.cli.patterns import one_path
from ptxfit.cli.terminal import print_lines
from ptxfit.findings import Unavailable
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.memory import KernelMemory, shapes_of
from ptxfit.model.merging import merged_findings
from ptxfit.rules import ON_MEMORY
from ptxfit.toolchain.jobs import JobResults


def add_arguments(parser: argparse.ArgumentParser) -> None:
    summary = "PTX, CUDA, or Python with Triton or CUDA in it; - for stdin."
    parser.add_argument("path", type=one_path, metavar="FILE", help=summary)
    add_file_flags(parser)
    summary = f"Where a Python file's Triton kernels are. Default: {USUAL_CACHES}."
    parser.add_argument("--triton-cache", metavar="DIR", help=summary)


def run(options: argparse.Namespace) -> int:
    # The table says all that these rules would.
    options.ignore = [*(options.ignore or ()), *(each.code for each in ON_MEMORY)]
    as_json, notes, has_kernels = [], dict[str, None](), False
    with opened_files(options) as files:
        for analysis in files.analyses([options.path]):
            for kernel, memory in _memories(analysis, files):
                if options.format == "json":
                    as_json.append(kernel_json(analysis, kernel, memory))
                else:
                    print_lines(
                        ("\n" if has_kernels else "") + kernel_text(analysis, kernel, memory)
                    )
                    notes |= dict.fromkeys(general_notes(kernel, memory))
                has_kernels = True
            for each in merged_findings(analysis):
                if each.severity == "error" or each.code == "invalid-setting":
                    files.mention(finding_line(analysis.path, each))
        if not (has_kernels or files.status or files.patterns):
            files.fail(f"{options.path} has no kernels.")
    if options.format == "json":
        print_json({"schema": SCHEMA, "kernels": as_json})
    elif notes:
        print_lines("", *(f"note: {each}" for each in notes))
    return files.status


def _memories(
    analysis: FileAnalysis, files: Files
) -> Iterator[tuple[AnalyzedKernel, KernelMemory]]:
    def of(kernel: AnalyzedKernel, results: JobResults) -> list[KernelMemory] | Unavailable:
        if not kernel.fits:
            return Unavailable(f"No GPU that was chosen can run {kernel.name}. Give --gpu.")
        return kernel.source.memory(kernel, shapes_of(kernel.worst_fit), results)

    queries = [partial(of, each) for each in analysis.kernels]
    answers = files.answer(lambda results: results.side_by_side(queries))
    for reason in dict.fromkeys(each.reason for each in answers if isinstance(each, Unavailable)):
        files.fail(f"{analysis.path}: {reason}")
    for kernel, answer in zip(analysis.kernels, answers, strict=True):
        yield from () if isinstance(answer, Unavailable) else ((kernel, each) for each in answer)
