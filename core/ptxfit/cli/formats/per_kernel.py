"""The output that the commands which go into one file's kernels share."""

from collections.abc import Iterable

from ptxfit.cli.formats.report_text import finding_line
from ptxfit.cli.terminal import print_lines
from ptxfit.findings import Finding
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import display_name
from ptxfit.render.descriptions import caveats

Json = dict[str, object]


def file_fields(analysis: FileAnalysis, kernels: Iterable[Json]) -> Json:
    diagnostics = [each.diagnostic for each in analysis.findings]
    return {"path": analysis.path, "kernels": list(kernels), "diagnostics": diagnostics}


def function_fields(name: str, line: int) -> Json:
    return {"name": name, "display_name": display_name(name), "line": line}


def kernel_fields(analysis: FileAnalysis, kernel: AnalyzedKernel) -> Json:
    fields = function_fields(kernel.name, kernel.location.name_span.line)
    return fields | {"file": header} if (header := analysis.header_of(kernel)) else fields


def note_lines(fits: Iterable[Fit]) -> list[str]:
    return [
        f"note: {each}" for each in dict.fromkeys(note for fit in fits for note in caveats(fit))
    ]


def print_with_findings(
    paragraphs: Iterable[str], path: str | None, findings: Iterable[Finding]
) -> None:
    last = "\n".join(finding_line(path, each) for each in findings)
    if text := "\n\n".join(filter(None, [*paragraphs, last])):
        print_lines(text)
