"""Picks the messages of ptxas and nvlink out of a build's log, whatever stands around them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.syntax.piece import LINE_END

_COLOUR = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]")
_START = re.compile(
    r"(?P<tool>ptxas|nvlink)(?:\.exe)?(?: [^;\n]{1,300}, line [0-9]++;)? "
    r"(?P<level>info|warning|error|fatal) *+: "
    r"|(?<![0-9])(?=[0-9]{1,12} bytes stack frame, )"
)
# Dates, times, seconds since the start, and how far make or ninja has come.
_VARIES = re.compile(r"[0-9]++(?:[-:.,/T][0-9]++)+Z?|[0-9]++%|\s++")
# Visual Studio names the project, or its task, at the end of a line.
_TRAILER = re.compile(r" (?:\[[^\[\]]*+\]|\(TaskId:[0-9]++\))\Z")
_LONGEST_PREFIX = 200


class Message(NamedTuple):
    line: int
    stream: str
    """What tells its writer from others that run at the same time, if anything does."""
    tool: str
    level: str
    text: str


def messages_in(log: str) -> Iterator[Message]:
    """A kernel's stack frame is on a line of its own, which has neither a tool nor a level."""
    # A log that was copied from a web page has spaces that do not break.
    for number, raw in enumerate(LINE_END.split(log.replace("\xa0", " ")), 1):
        if "ptxas" not in raw and "nvlink" not in raw and "stack frame" not in raw:
            continue
        line = _COLOUR.sub("", raw)
        if not (starts := list(_START.finditer(line))):
            continue
        stream = _VARIES.sub("", line[: starts[0].start()][:_LONGEST_PREFIX])
        ends = [*(each.start() for each in starts[1:]), len(line)]
        for start, end in zip(starts, ends, strict=True):
            text = _TRAILER.sub("", line[start.end() : end].strip()).rstrip()
            yield Message(number, stream, start["tool"] or "", start["level"] or "", text)
