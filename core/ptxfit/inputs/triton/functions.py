"""Finds the functions that Triton compiles, under any spelling of its decorator."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.findings import Span
from ptxfit.inputs.python_syntax import (
    Names,
    expression_in,
    names_in,
    parsed_python,
    statements_in,
)
from ptxfit.syntax.piece import LINE_END

# Projects hand on Triton from modules of their own, so anything may come before its name.
_JIT = re.compile(r"(?:^|\.)(?:triton|gluon)(?:\._?runtime(?:\.jit)?)?\.jit(?:\(\))*$")
_DECORATOR = re.compile(r"[ \t]*+@[ \t]*+((?:[\w.]*partial\([ \t]*+)?[\w.]++)")
_CALL = re.compile(r"[ \t]*+\w++[ \t]*+=[ \t]*+([\w.]++)\([ \t]*+(\w++)[ \t]*+[,)]")
_DEF = re.compile(r"[ \t]*+def[ \t]++(\w++)")
# For a `triton` that the file gets in a way that only running it would show.
_AS_SPELLED = Names(())


class JitFunction(NamedTuple):
    name: str
    name_span: Span
    last_line: int


def has_kernels(text: str) -> bool:
    """Return whether the Python has a function for Triton or Gluon to compile."""
    return bool(jit_functions(text))


def jit_functions(text: str) -> list[JitFunction]:
    """Return the file's JIT functions. Text that is not valid Python is read line by line."""
    if "jit" not in text or not ("triton" in text or "gluon" in text):
        return []
    tree, names, lines = parsed_python(text), names_in(text), LINE_END.split(text)
    extents = _in_the_tree(tree, names) if tree else _in_the_lines(lines, names)
    return [
        JitFunction(found[1], Span(first, found.start(1) + 1, first, found.end(1) + 1), last)
        for first, last in extents
        if (found := _DEF.match(lines[first - 1]))
    ]


def definition_at(text: str, line: int) -> ast.FunctionDef | None:
    """Return the function whose `def` is on the line, if the text is valid Python."""
    statements = statements_in(tree) if (tree := parsed_python(text)) else ()
    functions = (each for each in statements if isinstance(each, ast.FunctionDef))
    return next((each for each in functions if each.lineno == line), None)


def _is_jit(node: ast.expr | None, names: Names) -> bool:
    return node is not None and any(map(_JIT.search, names.of(node) | _AS_SPELLED.of(node)))


def _in_the_tree(tree: ast.Module, names: Names) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each function that is decorated, or passed to `jit`."""
    functions, passed = [], set()
    for statement in statements_in(tree):
        match statement:
            case ast.FunctionDef():
                functions.append(statement)
            case ast.Assign(value=ast.Call(func=called, args=[ast.Name(id=name), *_])):
                if _is_jit(called, names):
                    passed.add(name)
    for each in functions:
        if each.name in passed or any(_is_jit(own, names) for own in each.decorator_list):
            yield each.lineno, each.end_lineno or each.lineno


def _in_the_lines(lines: Sequence[str], names: Names) -> Iterator[tuple[int, int]]:
    calls = filter(None, map(_CALL.match, lines))
    passed = {each[2] for each in calls if _is_jit(expression_in(each[1]), names)}
    is_decorated = False
    for number, line in enumerate(lines, 1):
        if found := _DEF.match(line):
            if is_decorated or found[1] in passed:
                yield number, _end_of(lines, number)
            is_decorated = False
        elif found := _DECORATOR.match(line):
            is_decorated = is_decorated or _is_jit(expression_in(found[1]), names)


def _end_of(lines: Sequence[str], first: int) -> int:
    """Return the last line of the function whose `def` is at line `first`, by indentation."""
    depth, last = len(lines[first - 1]) - len(lines[first - 1].lstrip()), first
    for index in range(first, len(lines)):
        if (code := lines[index].lstrip())[:1] not in "#":
            if len(lines[index]) - len(code) <= depth and code[0] != ")":
                break
            last = index + 1
    return last
