"""Variables and parameters: `.shared .align 4 .b8 tile[64][16];`, `.reg .f64 a<2>, b<2>;`."""

import re
from functools import lru_cache
from typing import NamedTuple

from ptxfit.syntax.expressions import read_count
from ptxfit.syntax.limits import LARGEST_RANGE
from ptxfit.syntax.recovery import end_statement, names_in
from ptxfit.syntax.scanning import LINKAGES, NAME
from ptxfit.syntax.tokens import Malformed, Tokens
from ptxfit.syntax.tree import Problem, Variable

SPACES = (".reg", ".param", ".local", ".shared", ".global", ".const", ".tex", ".surf", ".sreg")
DECLARATION_STARTS = frozenset((*SPACES, *LINKAGES, ".align"))

_LANES = {".v2": 2, ".v4": 4, ".v8": 8}
_TYPE_BYTES = {
    **{f".{kind}{bits}": bits // 8 for kind in "bsu" for bits in (8, 16, 32, 64)},
    ".b128": 16,
    ".f16": 2,
    ".f16x2": 4,
    ".f32": 4,
    ".f32x2": 8,
    ".f64": 8,
    ".bf16": 2,
    ".bf16x2": 4,
    ".tf32": 4,
    ".pred": 1,
    ".texref": 8,
    ".samplerref": 8,
    ".surfref": 8,
}
TYPES = frozenset(_TYPE_BYTES)
_AFTER_LINKAGE = ".entry, .func or a state space such as .global"
_MOST_ELEMENTS = 2**64
# Tables run to megabytes, so an initializer is searched for its marks and not tokenised.
_INITIALIZER_MARK = re.compile(r"[{};,]|\n[ \t]*+\.[a-z]")
_ONLY_DECIMALS = re.compile(r"[0-9, {}\n-]*+")
_NESTED_INITIALIZER_MARK = re.compile(r"[{};]|\n[ \t]*+\.[a-z]")

# One name, with no expression and no initializer. Its counts are within every limit.
PLAIN_DECLARATOR = (
    r"(?P<kind>(?:\.\w++[ \t]++(?:\d++[ \t]++|)){2,6})"
    rf"(?P<name>{NAME})(?:<(?P<members>[1-9]\d{{0,6}})>|\[(?P<elements>[1-9]\d{{0,9}})\]|)"
)
_PLAIN_PARAMETER = re.compile(rf"{PLAIN_DECLARATOR}(?=\s*+[,)])", re.ASCII)


class _Kind(NamedTuple):
    """What the directives ahead of the names say."""

    space: str
    type: str
    lanes: int
    alignment: int | None
    linkage: str | None


class _Declarator(NamedTuple):
    name: str
    start: int
    members: int | None
    elements: int | None
    initializer_names: tuple[str, ...]


def read_declaration(tokens: Tokens, problems: list[Problem]) -> tuple[list[Variable], int]:
    """The variables of one statement, and its end."""
    kind = _read_kind(tokens)
    declarators = [_read_declarator(tokens)]
    while tokens.take(","):
        declarators.append(_read_declarator(tokens))
    end = end_statement(tokens, problems, "',' or ';'")
    problems += (_too_many(each) for each in declarators if (each.members or 0) > LARGEST_RANGE)
    return [_variable(kind, declarator, end) for declarator in declarators], end


def read_parameter(tokens: Tokens) -> Variable:
    if tokens.text not in (".param", ".reg", ".align"):
        raise tokens.unexpected("a parameter, such as '.param .u64 data'")
    found = None if tokens.macros else _PLAIN_PARAMETER.match(tokens.code, tokens.start)
    if found is not None and (variable := plain_variable(found)) is not None:
        tokens.skip_to(found.end())
        return variable
    kind, declarator = _read_kind(tokens), _read_declarator(tokens)
    if (declarator.members or 0) > LARGEST_RANGE:
        raise Malformed(_too_many(declarator))
    return _variable(kind, declarator, tokens.previous_end)


def plain_variable(found: re.Match[str]) -> Variable | None:
    """From a match that ends in PLAIN_DECLARATOR. None if its directives make no sense."""
    directives, name, members, elements = found.group("kind", "name", "members", "elements")
    if (kind := _kind_in(directives)) is None:
        return None
    count = None if members is None else int(members)
    return _variable(kind, (name, found.start("name"), count, int(elements or 1), ()), found.end())


def skip_attribute(tokens: Tokens) -> None:
    """`.attribute(.managed)`, `.attribute(.unified(1, 2))`."""
    tokens.advance()
    tokens.expect("(")
    depth = 1
    while depth:
        if tokens.kind == "end" or tokens.text in ";{}":
            raise tokens.unexpected("')'")
        depth += {"(": 1, ")": -1}.get(tokens.advance(), 0)


def _too_many(declarator: _Declarator) -> Problem:
    message = (
        f"This range has more than {LARGEST_RANGE:,} names, and ptxas takes memory for each. "
        "Declare as many as are used."
    )
    return Problem(
        declarator.start, declarator.start + len(declarator.name), message, is_past_a_limit=True
    )


@lru_cache(maxsize=256)
def _kind_in(directives: str) -> _Kind | None:
    tokens = Tokens(directives, 0, {})
    try:
        kind = _read_kind(tokens) if tokens.text in DECLARATION_STARTS else None
    except Malformed:
        return None
    return kind if tokens.kind == "end" else None


def _read_kind(tokens: Tokens) -> _Kind:
    space = type_name = linkage = alignment = None
    lanes = 1
    points = False
    while tokens.kind == "directive":
        directive = tokens.text
        if directive == ".attribute":
            skip_attribute(tokens)
            continue
        if directive == ".align":
            tokens.advance()
            alignment = read_count(tokens, "an alignment")
            continue
        if directive in _TYPE_BYTES and type_name is None:
            type_name = directive
        elif directive in SPACES and space is None:
            space = directive
        elif directive in _LANES:
            lanes = _LANES[directive]
        elif directive in LINKAGES and space is None:
            linkage = directive[1:]
        elif directive == ".ptr":
            points = True
        elif not (points and directive in SPACES):
            wanted = "a name" if type_name else "a type, such as .b32" if space else _AFTER_LINKAGE
            problem = tokens.unexpected(wanted).problem
            is_known = directive in DECLARATION_STARTS or directive in _TYPE_BYTES
            raise Malformed(problem._replace(may_be_newer_ptx=not is_known))
        tokens.advance()
        if directive == ".const" and tokens.take("["):  # A constant bank, up to PTX 2.1.
            read_count(tokens, "a bank")
            tokens.expect("]")
    if space is None:
        raise tokens.unexpected(_AFTER_LINKAGE)
    if type_name is None:
        raise tokens.unexpected("a type, such as .b32")
    return _Kind(space[1:], type_name, lanes, alignment, linkage)


def _read_declarator(tokens: Tokens) -> _Declarator:
    start = tokens.start
    name = tokens.advance() if tokens.text == "_" else tokens.expect_kind("name", "a name")
    count = None
    if tokens.take("<"):
        count = read_count(tokens, "how many to declare")
        tokens.expect(">")
    elements = 1
    while tokens.take("["):
        elements *= 0 if tokens.text == "]" else read_count(tokens, "the array's size")
        elements = min(elements, _MOST_ELEMENTS)
        tokens.expect("]")
    names = _skip_initializer(tokens) if tokens.text == "=" else ()
    return _Declarator(name, start, count, elements or None, names)


def _skip_initializer(tokens: Tokens) -> tuple[str, ...]:
    code, start = tokens.code, tokens.end
    position, depth = start, 0
    while True:
        pattern = _NESTED_INITIALIZER_MARK if depth else _INITIALIZER_MARK
        mark = pattern.search(code, position)
        if mark is None or mark[0] not in "{}" or (mark[0] == "}" and not depth):
            break
        depth += 1 if mark[0] == "{" else -1
        position = mark.end()
    value = code[start : mark.start() if mark else len(code)].rstrip()
    if depth or not value:
        message = "This initializer lacks its closing '}'." if depth else "Expected a value."
        raise Malformed(Problem(tokens.start, tokens.end, message))
    tokens.skip_to(start + len(value))
    return () if _ONLY_DECIMALS.fullmatch(value) else names_in(value, 0, len(value))


def _variable(
    kind: _Kind,
    declarator: tuple[str, int, int | None, int | None, tuple[str, ...]],
    statement_end: int,
) -> Variable:
    space, type_name, lanes, alignment, linkage = kind
    name, start, count, elements, initializer_names = declarator
    element_bytes = _TYPE_BYTES[type_name]
    return Variable(
        name,
        start,
        statement_end,
        space,
        type_name[1:],
        element_bytes,
        lanes,
        count,
        elements,
        alignment or element_bytes * lanes,
        linkage,
        initializer_names,
    )
