"""GitHub's workflow commands, which become annotations on a pull request."""

from ptxfit.baseline.gate.outcome import JudgedFinding, Outcome
from ptxfit.cli.formats.gate.change_text import change_lines
from ptxfit.cli.formats.gate.repository import in_the_repository
from ptxfit.cli.terminal import print_lines
from ptxfit.wording import printable

_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def print_outcome(outcome: Outcome) -> None:
    for each in outcome.failures:
        _command("error", each, {"title": "ptxfit"})
    for finding in outcome.failing_first:
        _annotate(finding)
    for each in (*outcome.cautions, *outcome.notes):
        _command("warning", each, {"title": "ptxfit"})
    print_lines(*change_lines(outcome), *map(printable, outcome.updates), outcome.summary)


def _annotate(judged: JudgedFinding) -> None:
    (path, span), severity = judged.place, judged.finding.severity
    properties: dict[str, object] = {}
    if path != "-":
        last = span.end_line - (span.end_line > span.line and span.end_column == 1)
        properties = {"file": in_the_repository(path), "line": span.line, "endLine": last}
        # GitHub takes columns only within one line.
        if span.end_line == span.line:
            properties |= {"col": span.column, "endColumn": span.end_column}
    properties["title"] = f"ptxfit {judged.finding.code}"
    level = severity if severity in ("error", "warning") else "notice"
    _command(level, judged.message_with_kernel, properties)


def _command(level: str, message: str, properties: dict[str, object]) -> None:
    pairs = (f"{key}={str(value).translate(_IN_A_PROPERTY)}" for key, value in properties.items())
    print_lines(f"::{level} {','.join(pairs)}::{printable(message).translate(_IN_A_MESSAGE)}")
