"""Show every kernel's registers and occupancy, and the findings."""

import argparse
from collections.abc import Iterable

from ptxfit.cli.file_flags import add_many_files
from ptxfit.cli.files import Files, opened_files
from ptxfit.cli.formats.report_text import TextReport
from ptxfit.model.analysis import FileAnalysis
from ptxfit.queries.ranking import ORDERS, in_that_order, worst_kernels
from ptxfit.wording import quoted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_many_files(parser)
    parser.add_argument(
        "--sort",
        choices=ORDERS,
        help="Put the worst kernels of all files first. Default with --top: occupancy.",
    )
    parser.add_argument("--top", type=_count, metavar="N", help="Show only the N worst kernels.")


def run(options: argparse.Namespace) -> int:
    with opened_files(options) as files:
        files.tells_of_guesses = False
        analyses = files.analyses(options.paths, beside_baselines=True)
        if options.sort or options.top:
            _print_the_worst(analyses, options, files)
        elif options.format == "json":
            _print_as_json((own for each in analyses for own in each.by_variant()), files)
        else:
            text = TextReport()
            for each in analyses:
                with files.working_on(each):
                    if each.is_jit:
                        for group in each.groups:
                            text.print_variants(group)
                    elif each.kernels or each.findings or not (files.patterns or each.has_failed):
                        text.print_file(each)
            text.print_the_end()
    return files.status


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {quoted(text)}")
    return int(text)


def _print_the_worst(
    analyses: Iterable[FileAnalysis], options: argparse.Namespace, files: Files
) -> None:
    figures = [own for each in analyses for own in each.without_code().by_variant()]
    order = options.sort or "occupancy"
    ranked = worst_kernels(figures, order, options.top)
    if options.format == "json":
        _print_as_json(in_that_order(figures, ranked), files)
    else:
        text = TextReport()
        text.print_the_worst(figures, ranked, order)
        text.print_the_end()


def _print_as_json(analyses: Iterable[FileAnalysis], files: Files) -> None:
    from ptxfit.cli.formats.as_json import SCHEMA, fields_of, print_json  # Text need not wait.
    from ptxfit.report import report_of

    reports = []
    for each in analyses:
        with files.working_on(each):
            triton = {"triton": each.variant.compilation} if each.variant else {}
            reports.append(fields_of(report_of(each)) | triton)
    print_json({"schema": SCHEMA, "files": reports})
