"""The output that the commands which go into one file's kernels share."""

import argparse
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

from ptxfit.cli.files import Files, opened_files
from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.cli.formats.report_text import finding_line
from ptxfit.cli.options import WrongCall
from ptxfit.cli.terminal import print_lines
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.fit import Fit
from ptxfit.model.merging import merged_findings
from ptxfit.model.names import display_name
from ptxfit.render.descriptions import caveats

Json = dict[str, object]


class Output(NamedTuple):
    """What a command has to say of a file, in both formats. Only one of them is worked out."""

    paragraphs: Iterable[str]
    for_each_kernel: Iterable[Json]
    codes_left_out: Container[str] = ()
    """The findings that the paragraphs make needless."""


def print_kernels(
    options: argparse.Namespace,
    show: Callable[[FileAnalysis, Files], Output],
    *,
    with_siblings: bool = False,
) -> int:
    """Analyse the chosen kernels, print what `show` makes of them, and return the exit status."""
    as_json: list[Json] = []
    with opened_files(options) as files:
        files.takes_siblings = with_siblings
        for analysis in files.analyses_of_chosen_kernels(options.path):
            paragraphs, for_each_kernel, left_out = show(analysis, files)
            if options.format == "json":
                as_json.append(_file_fields(analysis, for_each_kernel))
                continue
            findings = (each for each in merged_findings(analysis) if each.code not in left_out)
            last = "\n".join(finding_line(analysis.path, each) for each in findings)
            if text := "\n\n".join(filter(None, [*paragraphs, last])):
                print_lines(text)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": as_json})
    return files.status


def refuse_a_log(analysis: FileAnalysis) -> None:
    """Raise WrongCall if the kernels have figures, and no code."""
    if any(not each.terms.shows_bounds for each in analysis.kernels):
        advice = "Give this command the source, the PTX or a binary."
        raise WrongCall(f"{analysis.path} is a build's log, which has no code. {advice}")


def function_fields(name: str, line: int) -> Json:
    return {"name": name, "display_name": display_name(name), "line": line}


def note_lines(fits: Iterable[Fit]) -> list[str]:
    return list(dict.fromkeys(f"note: {note}" for fit in fits for note in caveats(fit)))


def _file_fields(analysis: FileAnalysis, for_each_kernel: Iterable[Json]) -> Json:
    kernels = []
    for kernel, own in zip(analysis.kernels, for_each_kernel, strict=True):
        place: Json = {"file": header} if (header := analysis.header_of(kernel)) else {}
        kernels.append(function_fields(kernel.name, kernel.location.name_span.line) | place | own)
    diagnostics = [each.diagnostic for each in merged_findings(analysis, keeps_errors=True)]
    return {"path": analysis.path, "kernels": kernels, "diagnostics": diagnostics}
