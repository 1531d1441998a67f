"""Python's operators, on values that may be unknown."""

import ast
import operator
import re
from typing import Any

from ptxfit.inputs.cuda.builds.command import Version
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN
from ptxfit.inputs.cuda.builds.setup_script.values import (
    Function,
    Release,
    is_unknown,
    items_of,
    text_of,
)

_OPERATORS: dict[type[ast.AST], Function] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda left, right: operator.index(left) * operator.index(right),
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}


def combine(left: Any, sign: ast.operator, right: Any) -> Any:
    if isinstance(sign, ast.Add) and (isinstance(left, list) or isinstance(right, list)):
        return items_of(left) + items_of(right)
    if isinstance(sign, ast.Mod) and isinstance(left, str):
        fields = iter(right if isinstance(right, tuple) else [right])
        return re.sub(
            r"%(.)", lambda f: text_of(next(fields, UNKNOWN)) if f[1] in "sd" else UNKNOWN, left
        )
    return _OPERATORS[type(sign)](left, right)


def compare(left: Any, sign: ast.cmpop, right: Any, toolkit: Version | None) -> bool:
    """An unknown version is `toolkit`, if that is given, and else newer than any other."""
    if toolkit and isinstance(right, tuple) and not isinstance(sign, ast.In | ast.NotIn):
        left = Release(*toolkit)[: len(right)]
    if is_unknown(left):
        return isinstance(sign, ast.Gt | ast.GtE | ast.NotEq | ast.IsNot | ast.NotIn)
    if is_unknown(right):
        return isinstance(sign, ast.Lt | ast.LtE | ast.NotEq | ast.IsNot | ast.NotIn)
    return bool(_OPERATORS[type(sign)](left, right))
