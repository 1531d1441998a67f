"""What the commands that go into one file's kernels share: their arguments, and their output."""

import argparse
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ptxfit.analysis.descriptions import caveats
from ptxfit.analysis.machine_code import MachineCode
from ptxfit.analysis.names import display_name
from ptxfit.cli.file_flags import add_file_flags
from ptxfit.cli.report_text import finding_line
from ptxfit.cli.terminal import print_lines
from ptxfit.findings import Diagnostic
from ptxfit.survey import Entry, SurveyedKernel
from ptxfit.syntax.program import Definition

if TYPE_CHECKING:
    from ptxfit.cli.files import AnySurvey

Json = dict[str, object]


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE", help="A PTX or CUDA file, or - for stdin.")
    add_file_flags(parser)


def file_fields(path: str, survey: "AnySurvey", kernels: Iterable[Json]) -> Json:
    return {"path": path, "kernels": list(kernels), "diagnostics": survey.diagnostics}


def function_fields(definition: Definition) -> Json:
    name = definition.function.name
    return {"name": name, "display_name": display_name(name), "line": definition.name_span.line}


def entry_fields(entry: Entry) -> Json:
    in_a_header = {"file": entry.file} if entry.file else {}
    return function_fields(entry.kernel.planned.definition) | {"line": entry.line} | in_a_header


def notes_paragraph(
    kernel: SurveyedKernel, code: MachineCode | str | None, worded: Callable[[str], str] = str
) -> str:
    """For `explain`. Text in place of `code` says why there is no machine code."""
    notes = dict.fromkeys(worded(note) for fit in kernel.fits for note in caveats(fit))
    if isinstance(code, str):
        notes[f"Live registers are estimated, as the true counts take machine code. {code}"] = None
    return "\n".join(f"note: {note}" for note in notes)


def print_with_findings(paragraphs: list[str], path: str, findings: Iterable[Diagnostic]) -> None:
    last = "\n".join(finding_line(path, each) for each in findings)
    if text := "\n\n".join(filter(None, [*paragraphs, last])):
        print_lines(text)
