"""`ptxas`: its own messages, at their lines, unless another rule already says them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from ptxfit.findings import Finding, Span
from ptxfit.grouping import grouped
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.ptx import Build
from ptxfit.rules.not_exact import is_only_for_a_newer_gpu, own_target_number, refusal_in
from ptxfit.rules.rule import Rule, RuleContext
from ptxfit.syntax.program import Definition, Program
from ptxfit.syntax.tree import Function
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.ptxas import PtxasResult
from ptxfit.toolchain.ptxas_log import CITED_LINE, NO_COUNT_AT_ENTRY, SERIALIZED, Message

_OF_THE_TEXT = ("syntax-error", "unknown-name", "unknown-instruction")
_ALREADY_SAID = {"syntax-error": "Parsing error", "cannot-launch": "too much shared data"}
# `ignored-directive` says these in its own words, and more.
_OF_A_BOUND = re.compile(
    r"adjusting per thread register count|Too (?:many maxnreg|big maxrregcount)"
    rf"|minnctapersm(?: and \.\w+)? (?:is|will be) ignored|{NO_COUNT_AT_ENTRY}"
)
# Where the pipeline is serialized, `wgmma-serialized` stands for all of these.
_OF_WGMMA = re.compile(r"are serialized due to|warpgroup\.\w++ is injected")
_FOR_THE_LINKER = "Unresolved extern variable"
_ON_NEWER_GPUS = re.compile(r"results on sm_([0-9]+) and later")
_OF_THE_MODULE = re.compile(r"File uses too much|disabling ABI")
_UNKNOWN_SYMBOL = re.compile(r"Unknown symbol '([^']+)'")
_FUNCTION_NAME = re.compile(r"(?:entry function|function|entry) '?([\w$]+)", re.IGNORECASE)


def answered(builds: Iterable[Build], results: JobResults) -> Iterator[tuple[Build, PtxasResult]]:
    for build in builds:
        if build.job is not None and (answer := results.peek(build.job)) is not None:
            yield build, answer


def _check(context: RuleContext) -> Iterator[Finding]:
    ptx, told = context.ptx, set[Finding]()
    messages = _Messages(ptx.program, context.earlier)
    groups = [(kernel, kernel.builds) for kernel in ptx.kernels]
    for kernel, builds in [*groups, *((None, (check,)) for check in ptx.checks)]:
        answers = list(answered(builds, context.results))
        gpus = grouped(
            (finding, build.gpu.name)
            for build, answer in answers
            for finding in dict.fromkeys(messages.of(build, answer, kernel))
        )
        # A callee's message comes with each of its callers.
        for each in [each for each in gpus if each not in told]:
            told.add(each)
            yield each.for_gpus(gpus[each], len(answers))


class _Messages:
    def __init__(self, program: Program, shown: Iterable[Finding]) -> None:
        """`shown` are the other rules' findings."""
        self._program = program
        self._shown = list(shown)

    def of(
        self, build: Build, answer: PtxasResult, kernel: AnalyzedKernel | None
    ) -> Iterator[Finding]:
        """Yield ptxas's messages at their places. `kernel` is the one that was built, if any."""
        if not answer.log.messages or refusal_in(build, answer) is not None:
            return
        assert build.excerpt is not None
        messages = answer.log.messages
        if kernel is not None and any(SERIALIZED.search(each.text) for each in messages):
            messages = tuple(each for each in messages if not _OF_WGMMA.search(each.text))
        placed = [
            (message, span)
            for message in map(_at_its_line, messages)
            if not _is_noise(message, build) and (span := self._place(message, build, kernel))
        ]
        if answer.log.is_cut_short:  # Then the messages that explain the others are missing.
            placed = [each for each in placed if "unknown-name" not in self._codes_at(each[1])]
        # One unknown name makes ptxas find fault with every line that has it.
        explained = {span.line for message, span in placed if self._is_said(message, span)}
        unexplained = {span.line for message, span in placed if "call prototype" in message.text}
        with_unknown_names = {span.line for e, span in placed if _UNKNOWN_SYMBOL.match(e.text)}
        for message, span in placed:
            if message.line is None and self._is_said(message, span):
                continue
            if message.line is not None and span.line in explained - unexplained:
                continue
            if "call prototype" in message.text and span.line in with_unknown_names:
                continue
            owner = self._program.function_at(span)
            name = owner.function.name if owner and owner.function.is_kernel else None
            yield _finding(message).at(span, name)

    def _place(self, message: Message, build: Build, kernel: AnalyzedKernel | None) -> Span | None:
        """Return where a message belongs, or None if it is about another kernel of the build."""
        assert build.excerpt is not None
        unit = build.excerpt.unit
        if message.line is not None and (span := build.excerpt.span_of(message.line)):
            owner = self._program.function_at(span)
            # ptxas finds fault with a function's directives at its closing brace.
            is_at_end = owner is not None and owner.span[2:] == span[2:]
            return owner.name_span if owner and is_at_end and "directive" in message.text else span
        for name in _FUNCTION_NAME.findall(message.text):
            if (function := unit.functions.get(name)) is not None:
                return self._definitions[function].name_span
        if kernel is None or _OF_THE_MODULE.search(message.text):
            return unit.target_span
        if "setmaxnreg" in message.text and kernel.resources.setmaxnreg is None:
            return None
        return kernel.definition.name_span

    def _is_said(self, message: Message, span: Span) -> bool:
        codes = self._codes_at(span)
        if "unknown-name" in codes and _UNKNOWN_SYMBOL.match(message.text):
            return True
        if message.line is not None and span.line in self._faulty_lines:
            return True
        return any(words in message.text for code, words in _ALREADY_SAID.items() if code in codes)

    def _codes_at(self, span: Span) -> set[str]:
        return self._codes_by_owner.get(self._program.function_at(span), set())

    @cached_property
    def _definitions(self) -> dict[Function, Definition]:
        return {each.function: each for each in self._program.definitions}

    @cached_property
    def _faulty_lines(self) -> set[int]:
        errors = (each for each in self._shown if each.severity == "error")
        return {each.span.line for each in errors if each.code in _OF_THE_TEXT}

    @cached_property
    def _codes_by_owner(self) -> dict[Definition | None, set[str]]:
        codes: dict[Definition | None, set[str]] = {}
        for each in self._shown:
            codes.setdefault(self._program.function_at(each.span), set()).add(each.code)
        return codes


def _at_its_line(message: Message) -> Message:
    """A line in a message's text is one of the excerpt's, which the user has never seen."""
    if (cited := CITED_LINE.search(message.text)) is None:
        return message
    return message._replace(line=int(cited[1]), text=message.text.replace(cited[0], " here"))


def _is_noise(message: Message, build: Build) -> bool:
    if message.severity == "error":
        return is_only_for_a_newer_gpu(message.text, build)
    if found := _ON_NEWER_GPUS.search(message.text):
        return int(found[1]) > own_target_number(build)
    return _FOR_THE_LINKER in message.text or bool(_OF_A_BOUND.search(message.text))


def _finding(message: Message) -> Finding:
    if "'setmaxnreg' ignored" not in message.text:
        return Finding("ptxas", message.severity, message.text)
    cause = message.text.partition("'setmaxnreg' ignored")[2].rstrip(".")
    remedy = "Build one optimised module with no external call, and leave each warp enough."
    return Finding("ignored-directive", "warning", f"ptxas drops setmaxnreg{cause}. {remedy}")


RULE = Rule("ptxas", "ptxas reports an error or a warning.", check_ptx=_check)
