"""The directives that declare no variable and start no function. Each begins at its keyword."""

import re

from ptxfit.syntax.expressions import read_count
from ptxfit.syntax.recovery import end_statement, next_module_level_line
from ptxfit.syntax.tokens import Malformed, Tokens
from ptxfit.syntax.tree import Alias, Problem, TargetDirective, Version

_VERSION = re.compile(r"(\d{1,4})\.(\d{1,4})")
_ARCHITECTURE = re.compile(r"(?:sm|compute)_\d\d\d?[af]?")
_TARGET_OPTIONS = ("debug", "map_f64_to_f32", "texmode_unified", "texmode_independent")
_SECTION_START = re.compile(r"\s*+[\w.$]++\s*+\{")


def read_version(tokens: Tokens) -> Version:
    tokens.advance()
    found = _VERSION.fullmatch(tokens.text)
    if found is None:
        raise tokens.unexpected("a version, such as 8.0")
    tokens.advance()
    return Version(int(found[1]), int(found[2]))


def read_target(tokens: Tokens) -> TargetDirective | None:
    """None where it gives options alone."""
    architecture: tuple[str, int] | None = None
    debug = False
    while True:
        tokens.advance()
        if _ARCHITECTURE.fullmatch(tokens.text):
            architecture = (tokens.text, tokens.start)
        elif tokens.text not in _TARGET_OPTIONS:
            problem = tokens.unexpected("a target, such as sm_80").problem
            if architecture is None or tokens.kind != "name":
                raise Malformed(problem)
        debug |= tokens.advance() == "debug"
        if tokens.text != ",":
            return None if architecture is None else TargetDirective(*architecture, debug)


def skip_address_size(tokens: Tokens) -> None:
    tokens.advance()
    if not (tokens.take("32") or tokens.take("64")):
        raise tokens.unexpected("32 or 64")


def skip_file(tokens: Tokens) -> None:
    tokens.advance()
    tokens.expect_kind("number", "the file's number")
    tokens.expect_kind("string", "the file's name in quotes")
    if tokens.kind == "string":  # Older LLVM gives the folder, then the name.
        tokens.advance()
    while tokens.take(","):
        read_count(tokens, "the file's time or size")


def skip_loc(tokens: Tokens) -> None:
    _skip_source_position(tokens)
    while tokens.take(","):
        if tokens.text == "inlined_at":
            _skip_source_position(tokens)
            continue
        tokens.expect("function_name", "'function_name' or 'inlined_at'")
        if not tokens.take(".debug_str"):
            tokens.expect_kind("name", "a label")
        if tokens.take("+"):
            tokens.expect_kind("number", "an offset")


def _skip_source_position(tokens: Tokens) -> None:
    tokens.advance()
    for wanted in ("a file's number", "a line", "a column"):
        tokens.expect_kind("number", wanted)


def skip_pragma(tokens: Tokens, problems: list[Problem]) -> int:
    while True:
        tokens.advance()
        tokens.expect_kind("string", "the pragma in quotes")
        if tokens.text != ",":
            return end_statement(tokens, problems)


def read_alias(tokens: Tokens, problems: list[Problem]) -> tuple[Alias, int]:
    tokens.advance()
    name = tokens.expect_kind("name", "the alias")
    tokens.expect(",")
    function = tokens.expect_kind("name", "a function")
    return Alias(name, function), end_statement(tokens, problems)


def skip_section(tokens: Tokens, problems: list[Problem]) -> int:
    """Debug data has no bearing on any figure, and can be most of a file."""
    code = tokens.code
    opening = _SECTION_START.match(code, tokens.end)
    if opening is None:
        tokens.advance()
        raise tokens.unexpected("a section's name and '{'")
    closing = code.find("}", opening.end())
    if closing < 0:
        message = "This section never ends. Close it with '}'."
        problems.append(Problem(opening.end() - 1, opening.end(), message))
        return next_module_level_line(code, opening.end())
    return closing + 1
