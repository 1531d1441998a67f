"""The directives that declare no variable and start no function. Each begins at its keyword."""

import re

from ptxfit.syntax.expressions import read_count
from ptxfit.syntax.recovery import MODULE_LEVEL_LINE, end_statement, next_module_level_line
from ptxfit.syntax.tokens import Malformed, Tokens
from ptxfit.syntax.tree import Alias, Problem, TargetDirective, Version

_VERSION = re.compile(r"(\d{1,4})\.(\d{1,4})")
_ARCHITECTURE = re.compile(r"(?:sm|compute)_\d\d\d?[af]?")
_TARGET_OPTIONS = ("debug", "map_f64_to_f32", "texmode_unified", "texmode_independent")
_SECTION_START = re.compile(r"\s*+[\w.$]++\s*+\{")
_MARK_OF_A_SECTION = re.compile(rf'[{{}}]|"[^"\n]*+"|(?P<outside>{MODULE_LEVEL_LINE.pattern})')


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
    skip_source_position(tokens)
    while tokens.take(","):
        if tokens.text == "inlined_at":
            skip_source_position(tokens)
            continue
        tokens.expect("function_name", "'function_name' or 'inlined_at'")
        if not tokens.take(".debug_str"):
            tokens.expect_kind("name", "a label")
        if tokens.take("+"):
            tokens.expect_kind("number", "an offset")


def skip_source_position(tokens: Tokens) -> None:
    """Skip a keyword and the file, line and column that follow it."""
    tokens.advance()
    for wanted in ("a file's number", "a line", "a column"):
        tokens.expect_kind("number", wanted)


def skip_language(tokens: Tokens) -> None:
    while True:
        tokens.advance()
        if tokens.kind not in ("string", "number"):
            raise tokens.unexpected("a language's name in quotes, or its number")
        tokens.advance()
        if tokens.text != ",":
            return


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
    return closing + 1 if closing >= 0 else _unclosed_section(code, opening.end(), problems)


def skip_nested_section(tokens: Tokens, problems: list[Problem]) -> int:
    """Skip a section that has no name and holds braces of its own. ptxas checks its contents."""
    tokens.advance()
    if tokens.text != "{":
        raise tokens.unexpected("'{'")
    code, depth = tokens.code, 1
    for mark in _MARK_OF_A_SECTION.finditer(code, tokens.end):
        if mark["outside"]:
            break
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.end()
    return _unclosed_section(code, tokens.end, problems)


def _unclosed_section(code: str, after_brace: int, problems: list[Problem]) -> int:
    """Report the section's brace, and return where to read on."""
    message = "This section never ends. Close it with '}'."
    problems.append(Problem(after_brace - 1, after_brace, message))
    return next_module_level_line(code, after_brace)
