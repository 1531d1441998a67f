"""Reads each kernel's figures from a log. One whose lines cannot be told apart gets none."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from ptxfit.hardware.gpus import Target, parse_target
from ptxfit.inputs.log.messages import Message, messages_in
from ptxfit.inputs.log.waiting import Question, Waiting
from ptxfit.toolchain.nvlink import LinkedKernel, linked_kernel_in
from ptxfit.toolchain.ptxas_log import FRAME, MOST_REGISTERS, USED, Figures, Frame, figures_of

_ENTRY = re.compile(r"Compiling entry function '([^'\s]++)' for '(\w++)'")
_PROPERTIES = re.compile(r"Function properties for '?([^'\s]++)")
_LINKED_TARGET = re.compile(r"\(target: (\w++)\)")
_ANSWER, _TARGET = attrgetter("answer"), attrgetter("subject.target")


class LoggedKernel(NamedTuple):
    target: Target
    figures: Figures
    line: int


class BuildLog(NamedTuple):
    kernels: list[LoggedKernel]
    unread: list[tuple[str, int]]
    """The name and line of each kernel that has no sure figures. A name may be empty."""
    errors: list[Message]
    is_linked: bool
    has_a_function_apart: bool
    """Whether ptxas built a function by itself, as it does for -rdc and -G."""


class _Entry(NamedTuple):
    name: str
    target: Target | None
    line: int


@dataclass(eq=False)
class _Function:
    name: str
    frame: Question[None, tuple[int, ...]] | None = None
    summary: "Question[_Function, str] | None" = None
    callees: "list[_Function]" = field(default_factory=list)


def read_build_log(text: str) -> BuildLog:
    reader = _Reader()
    for message in messages_in(text):
        reader.take(message)
    return reader.log()


class _Reader:
    def __init__(self) -> None:
        self._entries: list[Question[_Entry, _Function]] = []
        self._announced = defaultdict[str, Waiting[_Entry, _Function]](Waiting)
        self._frames = Waiting[None, tuple[int, ...]]()
        self._summaries = Waiting[_Function, str]()
        self._link_summaries = Waiting[Message, str]()
        self._linked: list[Question[Message, str]] = []
        self._last_kernel: dict[str, _Function] = {}
        """By stream, the kernel that a function which is listed next belongs to."""
        self._without_properties: dict[Question[_Entry, _Function], None] = {}
        self._unread: list[tuple[str, int]] = []
        self._errors: list[Message] = []
        self._untimed_kernels = 0
        self._has_a_function_apart = False

    def take(self, message: Message) -> None:
        line, stream, tool, level, text = message
        if level in ("error", "fatal"):
            self._errors.append(message)
        elif tool == "nvlink":
            self._take_of_the_link(message)
        elif found := FRAME.match(text):
            self._frames.answer(tuple(map(int, found.groups())), stream)
        elif found := _ENTRY.match(text):
            entry = _Entry(found[1], parse_target(found[2]), line)
            self._entries.append(question := self._announced[entry.name].ask(entry, stream))
            self._without_properties[question] = None
            self._untimed_kernels += 1
            self._last_kernel.pop(stream, None)
        elif found := _PROPERTIES.match(text):
            self._take_a_function(_Function(found[1], self._frames.ask(None, stream)), stream)
        elif USED.match(text):
            self._take_a_summary(message)
        elif text.startswith("Compile time"):
            self._take_a_time(stream)
        else:
            self._last_kernel.pop(stream, None)

    def _take_a_time(self, stream: str) -> None:
        """A function with a time of its own is no kernel's copy."""
        self._has_a_function_apart |= not self._untimed_kernels
        self._untimed_kernels = max(self._untimed_kernels - 1, 0)
        if (kernel := self._last_kernel.get(stream)) and kernel.callees:
            kernel.callees.pop()

    def _take_a_function(self, function: _Function, stream: str) -> None:
        if entry := self._announced[function.name].answer(function, stream):
            del self._without_properties[entry]
            function.summary = self._summaries.ask(function, stream)
        elif kernel := self._last_kernel.get(stream):
            kernel.callees.append(function)

    def _take_a_summary(self, message: Message) -> None:
        # A log that was filtered may lack the lines between a kernel's first and this.
        if not self._summaries and len(self._without_properties) == 1:
            (entry,) = self._without_properties
            self._take_a_function(_Function(entry.subject.name), message.stream)
        if (summary := self._summaries.answer(message.text, message.stream)) is None:
            self._unread += [] if self._without_properties else [("", message.line)]
            return
        self._last_kernel[message.stream] = kernel = summary.subject
        if kernel.frame is not None and len(summary.rivals) == 1:
            self._frames.withdraw(kernel.frame)

    def _take_of_the_link(self, message: Message) -> None:
        if found := _PROPERTIES.match(message.text):
            named = message._replace(text=found[1])
            self._linked.append(self._link_summaries.ask(named, message.stream))
        elif message.text.startswith("used "):
            self._link_summaries.answer(message.text, message.stream)

    def log(self) -> BuildLog:
        figures = {each: self._figures_of(each.answer) for each in self._entries}
        kernels, unread = list[LoggedKernel](), list(self._unread)
        figures_of_an_entry = figures.__getitem__
        for each, own in figures.items():
            (name, target, line), waiting = each.subject, self._announced[each.subject.name]
            is_sure = waiting.agree_on(each, _TARGET) or waiting.agree_on(each, figures_of_an_entry)
            if own and target and is_sure:
                kernels.append(LoggedKernel(target, own, line))
            else:
                unread.append((name, line))
        kernels = self._after_the_link(kernels, unread)
        return BuildLog(
            kernels, unread, self._errors, bool(self._linked), self._has_a_function_apart
        )

    def _figures_of(self, kernel: _Function | None) -> Figures | None:
        if kernel is None or kernel.summary is None or (text := kernel.summary.answer) is None:
            return None
        if not self._summaries.agree_on(kernel.summary, _ANSWER):
            return None
        used, frame = USED.match(text), self._frame_of(kernel)
        if used is None or not 0 < int(used[1]) <= MOST_REGISTERS:
            return None
        figures = figures_of(int(used[1]), text, frame or Frame(kernel.name, 0, 0, 0), True)
        if figures.shared is None:  # The line was cut short.
            return None
        callees = filter(None, map(self._frame_of, kernel.callees if figures.whole_stack else ()))
        is_untold = frame is None
        return figures._replace(callees=(*callees,), hides_spills=is_untold, hides_stack=is_untold)

    def _frame_of(self, function: _Function) -> Frame | None:
        own = function.frame
        if own is None or own.answer is None or not self._frames.agree_on(own, _ANSWER):
            return None
        return Frame(function.name, *own.answer)

    def _after_the_link(
        self, kernels: list[LoggedKernel], unread: list[tuple[str, int]]
    ) -> list[LoggedKernel]:
        """nvlink's figures take in a kernel's callees, and so replace those of ptxas."""
        by_name = defaultdict[str, dict[Target, LoggedKernel]](dict)
        for each in kernels:
            by_name[each.figures.frame.function][each.target] = each
        linked: dict[tuple[str, Target], list[LoggedKernel]] = {}
        for question in self._linked:
            name, line, text = question.subject.text, question.subject.line, question.answer or ""
            named = _LINKED_TARGET.search(text)
            targets = [parse_target(named[1])] if named else [*by_name[name]]
            target = targets[0] if len(targets) == 1 else None
            own = linked_kernel_in(text, target) if target else None
            if target and own and self._link_summaries.agree_on(question, _ANSWER):
                before = by_name[name].get(target)
                figures = _with_the_link(before and before.figures, name, own)
                linked.setdefault((name, target), []).append(LoggedKernel(target, figures, line))
            else:
                unread.append((name, line))
        kept = (
            each for each in kernels if (each.figures.frame.function, each.target) not in linked
        )
        return [*kept, *(each for own in linked.values() for each in own)]


def _with_the_link(before: Figures | None, name: str, linked: LinkedKernel) -> Figures:
    frame = (before.frame if before else Frame(name, 0, 0, 0))._replace(stack=linked.stack)
    hides_spills = linked.stack > (before.frame.stack if before and before.tells_spills else 0)
    registers, barriers, stack, shared = linked
    return Figures(registers, shared, barriers, frame, stack, True, hides_spills=hides_spills)
