"""GitHub's workflow commands, which become annotations on a pull request."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ptxfit.baseline.gate.outcome import JudgedFinding, Outcome
from ptxfit.cli.formats.gate.change_text import change_lines
from ptxfit.cli.formats.gate.repository import in_the_repository
from ptxfit.cli.terminal import leading_path, print_lines
from ptxfit.wording import counted, listed, printable

# GitHub drops a step's further annotations, and does not say so.
_MOST_OF_A_LEVEL = 10
_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class _Annotation(NamedTuple):
    level: str
    message: str
    properties: dict[str, object]

    @property
    def command(self) -> str:
        pairs = (f"{key}={_as_a_property(str(each))}" for key, each in self.properties.items())
        message = printable(self.message).translate(_IN_A_MESSAGE)
        return f"::{self.level} {','.join(pairs)}::{message}"

    @property
    def log_line(self) -> str:
        place = [str(self.properties[key]) for key in ("file", "line") if key in self.properties]
        start = leading_path(":".join(place)) if place else "ptxfit"
        return f"{start}: {self.level}: {printable(self.message)} [{self.properties['title']}]"


def print_outcome(outcome: Outcome) -> None:
    annotations = list(_gravest_first(outcome))
    totals = Counter(each.level for each in annotations)
    room = dict.fromkeys(totals, _MOST_OF_A_LEVEL)
    if any(each > _MOST_OF_A_LEVEL for each in totals.values()):
        room["notice"] = _MOST_OF_A_LEVEL - 1  # One more says what is left out.
    left_out = []
    for each in annotations:
        room[each.level] -= 1
        if room[each.level] < 0:
            left_out.append(each)
        else:
            print_lines(each.command)
    if left_out:
        print_lines(_notice_of(left_out).command, *(each.log_line for each in left_out))
    print_lines(*change_lines(outcome), *map(printable, outcome.updates), outcome.summary)


def _gravest_first(outcome: Outcome) -> Iterator[_Annotation]:
    findings = outcome.gravest_first
    yield from (_of_the_run("error", each) for each in outcome.failures)
    yield from (_of_a_finding(each) for each in findings if each.fails)
    yield from (_of_the_run("warning", each) for each in (*outcome.cautions, *outcome.notes))
    yield from (_of_a_finding(each) for each in findings if not each.fails)


def _notice_of(left_out: list[_Annotation]) -> _Annotation:
    counts = Counter(each.level for each in left_out)
    which = listed([counted(count, f"more {level}") for level, count in counts.items()])
    return _of_the_run(
        "notice",
        f"Left out of the annotations: {which}. GitHub shows {_MOST_OF_A_LEVEL} of a kind for each "
        "step, and this step's log has the rest.",
    )


def _of_the_run(level: str, message: str) -> _Annotation:
    return _Annotation(level, message, {"title": "ptxfit"})


def _of_a_finding(judged: JudgedFinding) -> _Annotation:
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
    return _Annotation(level, judged.message_with_kernel, properties)


def _as_a_property(text: str) -> str:
    """Spell control characters out. Every kind of space stays, or a path would miss its file."""
    runs = groupby(text.translate(_IN_A_PROPERTY), lambda char: unicodedata.category(char) == "Zs")
    return "".join("".join(run) if is_space else printable("".join(run)) for is_space, run in runs)
