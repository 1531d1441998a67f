"""A file's shape: its outline, and the stretches of lines that fold."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ptxfit.findings import Span
from ptxfit.navigation.entities import Kind, kind_of
from ptxfit.syntax.parts import Part
from ptxfit.syntax.program import Placed, Program, Unit
from ptxfit.syntax.scanning import scan
from ptxfit.syntax.tree import Block, Function, Prototype, Variable

_BLANK_UP_TO_NEXT_LINE = re.compile(r"[ \t]*+\r?\n[ \t]*+")
_FOR_DEBUGGERS = re.compile(r"(?:\$L__|L)(?:tmp|func_begin|func_end)\d++")


class Node(NamedTuple):
    kind: Kind
    name: str
    span: Span
    name_span: Span
    item: Variable | Function | Prototype | None
    children: tuple["Node", ...] = ()


class Fold(NamedTuple):
    first_line: int
    last_line: int
    kind: Literal["code", "comment"] = "code"


def outline_nodes(program: Program) -> Iterator[Node]:
    """Registers and the names of inner blocks are left out: compilers write thousands."""
    for unit in program.units:
        for placed, part in unit.parts:
            yield from _nodes_of(placed, part, unit)


def folds_of(program: Program) -> Iterator[Fold]:
    """A closing brace stays in sight."""
    for placed, _ in program.pieces:
        folds = [*_comment_folds(placed)]
        for part in placed.piece.parts:
            function = next((each for each in part.items if isinstance(each, Function)), None)
            folds += _function_folds(placed, function) if function else [_fold(placed, *part[:2])]
        # Editors keep one fold for each first line.
        by_line = {each.first_line: each for each in sorted(folds, key=lambda f: f.last_line)}
        yield from sorted(each for each in by_line.values() if each.last_line > each.first_line)


def _nodes_of(placed: Placed, part: Part, unit: Unit) -> Iterator[Node]:
    span = placed.span(part.start, part.end)
    for item in part.items:
        if isinstance(item, Variable):
            yield _variable_node(placed, item, None)._replace(span=span)
        elif isinstance(item, Function | Prototype) and item.name:
            name_span = placed.span(item.name_start, item.name_start + len(item.name))
            if isinstance(item, Function):
                children = sorted(_children(placed, item), key=lambda each: each.span)
                yield Node("function", item.name, span, name_span, item, tuple(children))
            elif unit.functions.get(item.name) is None:
                yield Node("function", item.name, span, name_span, item)


def _children(placed: Placed, function: Function) -> Iterator[Node]:
    outermost = function.blocks[0]
    for variable in outermost.variables:
        is_listed = variable.start < function.header_end or variable.space not in ("reg", "param")
        if is_listed and variable.statement_end <= function.end:
            yield _variable_node(placed, variable, function)
    for name, start, end in _label_stretches(placed, function, outermost):
        yield Node(
            "label", name, placed.span(start, end), placed.span(start, start + len(name)), None
        )


def _variable_node(placed: Placed, variable: Variable, function: Function | None) -> Node:
    name_span = placed.span(variable.start, variable.start + len(variable.name))
    return Node(kind_of(variable, function), variable.name, name_span, name_span, variable)


def _label_stretches(
    placed: Placed, function: Function, block: Block
) -> Iterator[tuple[str, int, int]]:
    """Each runs to the next, less the blank space before that."""
    text = placed.piece.text
    named = (each for each in block.labels.items() if not _FOR_DEBUGGERS.fullmatch(each[0]))
    labels = sorted(named, key=lambda each: each[1])
    last = min(block.end, function.end)
    ends = [*(start for _, start in labels[1:]), last - text.endswith("}", 0, last)]
    for (name, start), end in zip(labels, ends, strict=False):
        yield name, start, start + max(len(text[start:end].rstrip()), len(name))


def _function_folds(placed: Placed, function: Function) -> Iterator[Fold]:
    yield _fold(placed, function.statements[0], function.end)
    for block in function.blocks:
        yield _fold(placed, block.start, min(block.end, function.end))
        for _, start, end in _label_stretches(placed, function, block):
            yield Fold(placed.line_of(start), placed.line_of(end))


def _fold(placed: Placed, start: int, end: int) -> Fold:
    text = placed.piece.text
    last_line = text[max(text.rfind("\n", start, end), start) : end]
    return Fold(placed.line_of(start), placed.line_of(end) - ("}" in last_line))


def _comment_folds(placed: Placed) -> Iterator[Fold]:
    """Of comments that have their lines to themselves."""
    text = placed.piece.text
    runs: list[list[int]] = []
    previous_line = -1
    for kind, start, end in scan(text):
        if kind != "comment" or (line := placed.piece.locate(start)[0]) == previous_line:
            continue
        previous_line = line
        if runs and _BLANK_UP_TO_NEXT_LINE.fullmatch(text, runs[-1][1], start):
            runs[-1][1] = end
        elif not text[placed.piece.start_of(line) : start].strip():
            runs.append([start, end])
    return (Fold(placed.line_of(start), placed.line_of(end), "comment") for start, end in runs)
