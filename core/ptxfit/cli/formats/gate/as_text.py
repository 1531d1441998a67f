"""As a compiler prints its findings, each with its line."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby

from ptxfit.baseline.gate.outcome import JudgedFinding, Outcome
from ptxfit.cli.formats.gate.change_text import change_lines
from ptxfit.cli.formats.report_text import finding_line
from ptxfit.cli.terminal import leading_path, print_lines
from ptxfit.files import read_or_nothing
from ptxfit.findings import NOWHERE, Finding
from ptxfit.wording import printable

_WIDEST, _LEAD = 100, 30
_LARGEST_FILE = 2**30


def print_outcome(outcome: Outcome) -> None:
    for (path, kernel), of_a_kernel in groupby(
        outcome.findings, lambda f: (f.file.path or "", f.kernel)
    ):
        if kernel is not None:
            print_lines(f"{leading_path(path)}: In kernel '{kernel}':")
        for _, at_one_place in groupby(of_a_kernel, _place_of):
            findings = [each.finding for each in at_one_place]
            print_lines(*(finding_line(path, each) for each in findings))
            for line in _excerpt(findings[0].file or path, findings[0], outcome.piped):
                print_lines(line)
    notes = (f"note: {printable(each)}" for each in outcome.notes)
    print_lines(*change_lines(outcome), *notes, *map(printable, outcome.updates), outcome.summary)


def _place_of(judged: JudgedFinding) -> object:
    each = judged.finding
    return each.file, each.span[:2], each.is_of_the_setup


def _excerpt(path: str, finding: Finding, texts: Mapping[str, str]) -> Iterator[str]:
    if finding.is_of_the_setup or (span := finding.span) is NOWHERE:
        return
    if span.line > len(lines := _lines_of(path, texts.get(path))):
        return
    line, start = lines[span.line - 1].rstrip(), span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line)
    first = max(start - _LEAD, 0) if len(line) > _WIDEST else 0
    last = first + _WIDEST

    def shown(stop: int) -> str:
        return ("..." if first else "") + printable(line[first:stop].replace("\t", "    "))

    indent = len(shown(start))
    marks = "^".ljust(len(shown(min(end, last))) - indent, "~")
    gutter = f"{span.line:5}"
    yield f"{gutter} | {shown(last)}{'...' if len(line) > last else ''}"
    yield f"{'':{len(gutter)}} | {'':{indent}}{marks}"


@lru_cache(maxsize=4)
def _lines_of(path: str, text: str | None) -> list[str]:
    text = read_or_nothing(path, _LARGEST_FILE) if text is None else text
    return re.split(r"\r\n?|\n", text) if text else []
