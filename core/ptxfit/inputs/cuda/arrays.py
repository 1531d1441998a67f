"""Finds the array that a statement indexes at run time. The PTX has already shown that it does."""

import re
from typing import NamedTuple

from ptxfit.findings import Span
from ptxfit.inputs.cuda.declarations import declaration_of
from ptxfit.inputs.cuda.text import CudaText
from ptxfit.toolchain.nvcc.scanning import closing_of

_SUBSCRIPTED = re.compile(r"(?<![\w.])(?<!->)([A-Za-z_]\w*+)(?:\s*+\.\s*+\w++)*\s*+\[")
_NEXT_SUBSCRIPT = re.compile(r"(?:\s*+\.\s*+\w++)*\s*+\[")
# By custom, a name in capitals is a constant.
_A_VARIABLE = re.compile(r"(?<![\w.])[A-Za-z_]*[a-z]")
_IS_ASSIGNED = re.compile(r"(?:\.\w++)*\s*+(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)")
_NOT_ON_THE_STACK = re.compile(r"\b(?:__shared__|__constant__|__managed__|extern|static)\b")


class Subscript(NamedTuple):
    span: Span
    words: str
    array: str
    declared_at: int


def run_time_subscripts(text: CudaText, line: int, is_a_store: bool) -> list[Subscript]:
    """Return one subscript for each array that the access may be to."""
    code, (start, end) = text.code, text.statements_at(line)
    by_storing: dict[bool, dict[str, Subscript]] = {True: {}, False: {}}
    for each in _SUBSCRIPTED.finditer(code, start, end):
        last = closing_of(code, each.end() - 1, end)
        while more := _NEXT_SUBSCRIPT.match(code, last, end):
            last = closing_of(code, more.end() - 1, end)
        declared = declaration_of(code, each[1], each.start())
        if declared is None or declared.is_a_pointer or _NOT_ON_THE_STACK.search(declared.type):
            continue
        if _A_VARIABLE.search(code, each.end(), last):
            words, declared_at = code[each.start() : last], text.position(declared.start)[0]
            own = Subscript(
                text.span(each.start(), last), " ".join(words.split()), each[1], declared_at
            )
            by_storing[bool(_IS_ASSIGNED.match(code, last))].setdefault(each[1], own)
    return list((by_storing[is_a_store] or by_storing[not is_a_store]).values())
