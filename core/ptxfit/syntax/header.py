"""A function's header: its name, parameters and tuning directives."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from ptxfit.hardware.shapes import Shape
from ptxfit.syntax.declarations import read_parameter, skip_attribute
from ptxfit.syntax.directives import skip_language, skip_pragma
from ptxfit.syntax.expressions import read_count
from ptxfit.syntax.recovery import names_meant
from ptxfit.syntax.scanning import LINKAGES
from ptxfit.syntax.tokens import Malformed, Tokens
from ptxfit.syntax.tree import Bounds, Directive, Problem, Variable

FUNCTION_START = re.compile(
    r"(?:\.(?:visible|weak|extern|common)\s*+){0,2}\.(?:entry|func)(?![\w$])", re.ASCII
)

_BOUNDS = (".maxntid", ".reqntid", ".minnctapersm", ".maxnreg")
_CLUSTER = (".reqnctapercluster", ".maxclusterrank", ".explicitcluster", ".blocksareclusters")
_NO_EFFECT = (
    ".maxnctapersm",
    ".abi_preserve",
    ".abi_preserve_control",
    ".noreturn",
    ".minperctamemory",
    ".local_maxnreg",
)
_WITHOUT_NUMBER = (".explicitcluster", ".blocksareclusters", ".noreturn")
_TUNING = (*_BOUNDS, *_CLUSTER, *_NO_EFFECT)
_AFTER_PARAMETERS = frozenset(
    (*_TUNING, *LINKAGES, ".language", ".func", ".entry", "{", "}", ";", "")
)
_BODY_AHEAD = re.compile(r"[^;{}=]{0,4096}+\{")


@dataclass(slots=True)
class Header:
    start: int
    is_kernel: bool = False
    is_visible: bool = False
    name: str = ""
    name_start: int = 0
    end: int = 0
    results: int = 0
    parameters: list[Variable] = field(default_factory=list)
    damaged_names: list[str] = field(default_factory=list)
    bounds: Bounds = field(default_factory=Bounds)
    directives: list[Directive] = field(default_factory=list)
    problem: Problem | None = None
    """The first alone: the rest tend to follow from it."""

    def note(self, problem: Problem) -> None:
        self.problem = self.problem or problem


def read_header(tokens: Tokens) -> Header:
    """Reads as much as makes sense, and stops at the body or the end of a prototype."""
    header = Header(tokens.start)
    while tokens.text in LINKAGES:
        header.is_visible |= tokens.advance() == ".visible"
    header.is_kernel = tokens.advance() == ".entry"
    try:
        if tokens.text == ".attribute":
            skip_attribute(tokens)
        if tokens.text == "(" and not header.is_kernel:
            _read_parameters(tokens, header)
            header.results = len(header.parameters)
        header.name_start = tokens.start
        header.name = tokens.expect_kind("name", "the function's name")
    except Malformed as malformed:
        header.note(malformed.problem)
    if tokens.text in ("(", ".param"):
        _read_parameters(tokens, header)
    _read_tuning(tokens, header)
    header.end = tokens.previous_end
    return header


def _read_parameters(tokens: Tokens, header: Header) -> None:
    if not tokens.take("("):
        header.note(tokens.unexpected("'('").problem)
    while not tokens.take(")"):
        start = tokens.start
        try:
            if tokens.code.startswith("...", start):  # Variadic, up to PTX 5.
                tokens.skip_to(start + 3)
            else:
                header.parameters.append(read_parameter(tokens))
            if tokens.text != ")":
                tokens.expect(",", "',' or ')'")
                if tokens.text == ")":
                    raise tokens.unexpected("a parameter after the ','")
        except Malformed as malformed:
            header.note(malformed.problem)
            while tokens.text not in _AFTER_PARAMETERS and tokens.text != ")":
                if tokens.text in (".param", ".reg") and tokens.start > start:
                    break
                tokens.advance()
            header.damaged_names += names_meant(tokens.code, start, tokens.start)
            if tokens.text in _AFTER_PARAMETERS:
                return


def _read_tuning(tokens: Tokens, header: Header) -> None:
    while tokens.text not in ("{", ""):
        start = tokens.start
        try:
            if tokens.text in _TUNING:
                _read_tuning_directive(tokens, header)
            elif tokens.text == ".language":
                skip_language(tokens)
            elif tokens.text == ".pragma":
                problems: list[Problem] = []
                tokens.skip_to(skip_pragma(tokens, problems))
                for problem in problems:
                    header.note(problem)
            elif not _is_debris_before_body(tokens, header):
                return
            elif tokens.kind == "directive":
                raise tokens.unknown_directive()
            else:
                raise tokens.unexpected("'{'")
        except Malformed as malformed:
            header.note(malformed.problem)
            if tokens.start == start:
                tokens.advance()


def _is_debris_before_body(tokens: Tokens, header: Header) -> bool:
    """False where a prototype ends, which in old PTX takes no semicolon."""
    if tokens.text in LINKAGES or tokens.text in (".func", ".entry", ".section"):
        return False
    body = _BODY_AHEAD.match(tokens.code, tokens.start + (tokens.text == ";"))
    if body is None or (tokens.text == ";" and body[0].strip() != "{"):
        return False
    return header.is_kernel or ".func" not in body[0]


def _read_tuning_directive(tokens: Tokens, header: Header) -> None:
    start = tokens.start
    directive = tokens.advance()
    numbers = []
    if directive not in _WITHOUT_NUMBER:
        numbers.append(read_count(tokens, f"a number after {directive}"))
        while len(numbers) < 3 and tokens.take(","):
            numbers.append(read_count(tokens, f"a number after {directive}"))
    if directive in _CLUSTER:
        is_explicit = header.bounds.explicitcluster or directive == ".explicitcluster"
        header.bounds = header.bounds._replace(clustered=True, explicitcluster=is_explicit)
        if directive == ".blocksareclusters":
            header.bounds = header.bounds._replace(blocksareclusters=True)
        if directive == ".reqnctapercluster":
            header.bounds = header.bounds._replace(cluster=Shape.of(*numbers))
    elif directive in _BOUNDS:
        value = math.prod(numbers)
        if value == 0:
            message = f"{directive} cannot be 0. Give 1 or more, or remove it."
            raise Malformed(Problem(start, tokens.previous_end, message))
        stated: dict[str, Any] = {directive[1:]: value}
        stated |= {"block": Shape.of(*numbers)} if directive == ".reqntid" else {}
        header.bounds = header.bounds._replace(**stated)
        header.directives.append(Directive(directive, value, start, tokens.previous_end))
