"""Where a bad statement ends, so that it costs one problem and nothing around it."""

import re
from collections.abc import Mapping

from ptxfit.syntax.opcodes import OPCODE_NAMES
from ptxfit.syntax.scanning import NAME
from ptxfit.syntax.tokens import Tokens
from ptxfit.syntax.tree import Problem

_STATEMENT_START = re.compile(
    rf"""[ \t]*+(?:
        @ | \.[a-z] | {NAME}[ \t]*+: | [a-z]\w*+(?:\.\w|[ \t]++[\w%$\[{{(.]|[ \t]*+;)
        | \{{(?!\s*+(?:{NAME}|_|[-\d][\w.]*+)[ \t]*+[,}}\n]) | \}}(?!\s*+[,;])
    )""",
    re.VERBOSE | re.ASCII,
)
MODULE_LEVEL_LINE = re.compile(
    r"\n[ \t]*+(?=\.(?:version|target|address_size|file|section|alias|visible|weak|extern|common"
    r"|global|const|shared|entry|func|metadata_section|nv_intermediate_source_section)\b)"
)
_MORE_OF_A_BODY = re.compile(
    rf"""(?:\s*+\.(?:reg|param|local|shared|pragma)\b[^;{{}}]*+;){{0,64}}\s*+
    (?:[@{{] | \.loc(?:_intermediate)?\b | {NAME}\s*+: | (?P<word>[a-z]\w*+)[.;\s])""",
    re.VERBOSE | re.ASCII,
)
_DELIMITER = re.compile(r"[;{}\n]")
_AFTER_A_VECTOR = re.compile(r"\s*+[,;]")
_NAME = re.compile(rf"(?<![\w$%.]){NAME}", re.ASCII)


def end_statement(tokens: Tokens, problems: list[Problem], wanted: str = "';'") -> int:
    """Take the `;` and return the statement's end. One that only lacks it is kept."""
    if tokens.text == ";":
        return tokens.end
    on_new_line = tokens.code.find("\n", tokens.previous_end, tokens.start) >= 0
    follows = (on_new_line or tokens.text == "}") and _STATEMENT_START.match(
        tokens.code, tokens.start
    )
    if not follows and tokens.kind != "end":
        raise tokens.unexpected(wanted)
    problem = tokens.problem_behind("Expected ';' at the end of this statement.")
    problems.append(problem._replace(lacks_a_semicolon=True))
    return tokens.previous_end


def skip_statement(code: str, start: int) -> int:
    """Past its `;`, or up to its block's `}`, or up to a line that starts another statement."""
    open_braces = 0
    for found in _DELIMITER.finditer(code, start):
        delimiter = found[0]
        if delimiter == ";":
            return found.end()
        if delimiter == "\n":
            if _STATEMENT_START.match(code, found.end()):
                return found.start()
        elif delimiter == "{":
            open_braces += 1
        elif open_braces:
            open_braces -= 1
        elif found.start() > start and not _AFTER_A_VECTOR.match(code, found.end()):
            return found.start()
    return len(code)


def is_body_ahead(code: str, position: int) -> bool:
    """Whether what follows can only stand inside a function."""
    more = _MORE_OF_A_BODY.match(code, position)
    return more is not None and (more["word"] is None or more["word"] in OPCODE_NAMES)


def next_module_level_line(code: str, start: int) -> int:
    found = MODULE_LEVEL_LINE.search(code, start)
    return found.start() if found else len(code)


def kept_within(problem: Problem, code: str, start: int, end: int) -> Problem:
    """A half-typed statement trips over the next line; the blame stays with it."""
    if problem.start < end:
        return problem
    last = start + len(code[start:end].rstrip())
    return Problem(start, last, "This statement is unfinished. Complete it, or remove it.")


def names_in(code: str, start: int, end: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_NAME.findall(code, start, end)))


def names_meant(code: str, start: int, end: int) -> tuple[str, ...]:
    """Of a broken declaration. One that has no name yet could mean any, and "" stands for that."""
    return names_in(code, start, end) or ("",)


def is_for_the_preprocessor(statement: str, macros: Mapping[str, str], has_includes: bool) -> bool:
    """Whether a macro may be what makes this statement PTX."""
    if not macros and not has_includes:
        return False
    names = _NAME.findall(statement)
    return any(name in macros or (has_includes and name.isupper()) for name in names)
