"""Reads what `ptxas -v` prints."""

import re
from itertools import chain
from typing import NamedTuple

from ptxfit.findings import Severity
from ptxfit.hardware.gpus import Target
from ptxfit.wording import clipped

# The driver provides these, and ptxas knows it.
SYSTEM_CALLS = ("vprintf", "vfprintf", "malloc", "free", "__assertfail")
NO_COUNT_AT_ENTRY = "unable to determine register count at entry"
SERIALIZED = re.compile(r"instructions are serialized due to (.+?) (?:in|for) the function")
CITED_LINE = re.compile(r" (?:in around|at) line ([0-9]{1,9})")
"""A line that a message names in its text, and not before it."""

_MOST_MESSAGES = 100
_LONGEST_MESSAGE = 400
MOST_REGISTERS = 255
_FIRST_TO_COUNT_THE_RESERVE, _RESERVE = 90, 1024
# The first word is the program's file name, and the place's file is a name of ptxas's choosing.
_MESSAGE = re.compile(
    r"\S++(?: [^;]{1,300}, line ([0-9]{1,9});)? (info|warning|error|fatal) *+: (.*)"
)
_SEVERITIES: dict[str, Severity] = {"info": "information", "warning": "warning"}
_ENTRY = re.compile(r"Compiling entry function '([^']++)'")
_PROPERTIES = re.compile(r"Function properties for (\S++)")
_NUMBER = "(?<![0-9])([0-9]{1,12})"
FRAME = re.compile(
    rf"\s*+{_NUMBER} bytes stack frame, {_NUMBER} bytes spill stores, {_NUMBER} bytes spill loads"
)
USED = re.compile(rf"Used {_NUMBER} registers")
_CLAUSE = re.compile(
    r"(?:[Uu]sed )?[0-9]++ (?:registers|barriers|textures|surfaces|samplers"
    r"|bytes (?:cumulative stack size|smem|lmem|cmem\[[0-9]++\]))"
)
_ROUTINE = re.compile(r"[0-9]++ bytes gmem|Compile time|Overriding |Ptx assembly aborted")


class Frame(NamedTuple):
    function: str
    stack: int
    spill_stores: int
    spill_loads: int


class Figures(NamedTuple):
    registers: int
    shared: int | None
    """None if the line has words that ptxfit does not know, and none on shared memory."""
    barriers: int | None
    """Older versions do not say."""
    frame: Frame
    whole_stack: int
    """With its callees'."""
    has_abi: bool
    """Without, ptxas gives one sum for local data and spills, and that is `whole_stack`."""
    callees: tuple[Frame, ...] = ()
    hides_spills: bool = False
    """They are from a cubin that has a stack, and does not say what for."""
    hides_stack: bool = False
    """They are from a log that lacks the line on the stack and the spills."""

    @property
    def tells_spills(self) -> bool:
        return self.has_abi and not self.hides_spills


class Message(NamedTuple):
    severity: Severity
    line: int | None
    text: str

    def is_about(self, function: str) -> bool:
        """Return whether it names the function. A long name may have been cut short."""
        named = re.search(r"function '([\w$]++)(\.\.\.)?", self.text)
        return named is not None and (
            function.startswith(named[1]) if named[2] else function == named[1]
        )


class Log(NamedTuple):
    figures: tuple[Figures, ...] = ()
    messages: tuple[Message, ...] = ()
    callees: tuple[Frame, ...] = ()
    """Of all the module's functions."""

    @property
    def is_cut_short(self) -> bool:
        return len(self.messages) >= 2 * _MOST_MESSAGES

    @property
    def errors(self) -> list[Message]:
        return [each for each in self.messages if each.severity == "error"]


def read_log(output: str) -> Log:
    """Lines that it does not know are skipped. A kernel with any figure missing has none."""
    figures: list[Figures] = []
    callees: list[list[Frame]] = [[]]  # Those ahead of any kernel, then those after each.
    messages: dict[Message, None] = {}
    entry = function = ""
    own_frame: Frame | None = None
    for line in output.splitlines():
        if function and (found := FRAME.match(line)):
            frame, function = Frame(function, *map(int, found.groups())), ""
            if frame.function == entry:
                own_frame = frame
            else:
                callees[-1].append(frame)
        if not (message := _MESSAGE.match(line)):
            continue
        place, level, text = message[1], message[2], message[3].strip()
        if found := _ENTRY.match(text):
            entry, own_frame = found[1], None
        elif found := _PROPERTIES.match(text):
            function = found[1]
        elif found := USED.match(text):
            has_abi = not any("disabling ABI" in each.text for each in messages)
            if entry and not has_abi:
                own_frame = own_frame or Frame(entry, 0, 0, 0)
            if own_frame is not None and 0 < int(found[1]) <= MOST_REGISTERS:
                figures.append(figures_of(int(found[1]), text, own_frame, has_abi))
                callees.append([])
            entry, own_frame = "", None
        elif not _ROUTINE.match(text):
            severity = _SEVERITIES.get(level, "error")
            if len(messages) < _MOST_MESSAGES * (2 if severity == "error" else 1):
                text = clipped(text, _LONGEST_MESSAGE)
                messages[Message(severity, int(place) if place else None, text)] = None
    figures = [
        each._replace(callees=tuple(f)) for each, f in zip(figures, callees[1:], strict=True)
    ]
    return Log(tuple(figures), tuple(messages), tuple(chain.from_iterable(callees)))


def without_the_reserve(shared: int, target: Target) -> int:
    """From sm_90 on, cubins and nvlink count the shared memory that the driver reserves."""
    return max(shared - _RESERVE, 0) if target.number >= _FIRST_TO_COUNT_THE_RESERVE else shared


def figures_of(registers: int, summary: str, frame: Frame, has_abi: bool) -> Figures:
    def number_before(words: str) -> int | None:
        found = re.search(f"{_NUMBER} {words}", summary)
        return int(found[1]) if found else None

    whole_stack = number_before("bytes cumulative stack") or number_before("bytes lmem")
    is_known = all(_CLAUSE.fullmatch(each.strip()) for each in summary.split(","))
    shared = number_before("bytes smem") or (0 if is_known else None)
    return Figures(
        registers, shared, number_before("barriers"), frame, whole_stack or frame.stack, has_abi
    )
