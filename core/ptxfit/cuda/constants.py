"""The value of a launch's argument, where the preprocessed text leaves no doubt of it."""

import ast
import math
import operator
import re
from collections.abc import Callable

from ptxfit.cuda.scanning import arguments_in, closing_of, end_of_scope

_DEEPEST = 8
_LONGEST_EXPRESSION = 300
_LARGEST = 2**31
_LOOK_BACK = 200

_DIM3 = re.compile(r"(?:dim3\s*+)?\{(.*)\}|dim3\s*+\((.*)\)", re.DOTALL)
_SIZEOF = re.compile(r"\bsizeof\s*+\(([\w\s]++)\)")
_TOKEN = re.compile(r"([0-9][\w']*+)|([A-Za-z_]\w*+)")
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]++|0|[1-9][0-9]*+)[uUlL]*+")
_DECLARED_AS = re.compile(
    r"(?:\A|[;{}])\s*+((?:(?:static|inline|const|constexpr|unsigned|int|long|auto|dim3"
    r"|(?:std::)?(?:size_t|u?int(?:32|64)_t))\s++)+)"
    r"(?:\w++\s*+(?:\([^();]*+\)|=(?:[^;,{}()]|\([^();]*+\))+)\s*+,\s*+)*\Z"
)
_INITIALISER = re.compile(r"\s*+(?:=\s*+([^;]++);|([({]))")
_AFTER_A_TYPE = re.compile(r"(?:(?<!\breturn)(?<=\w)\s++|&\s*+)\Z")
_IN_A_LIST_OF_NAMES = re.compile(r"(?:[;{}][^;{}(<]*(?:\([^()]*+\)\s*+)?,|\bauto[\s&]*+\[)\s*+\Z")
_WRITTEN = re.compile(r"(?:\.[xyz])?\s*+(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--|[({])")
_STEPPED_OR_POINTED_AT = re.compile(r"(?:\+\+|--|&)\s*+\Z")
_ENDS_AN_ARGUMENT = re.compile(r"(?:\.[xyz])?\s*+(?:[,);]|>>)")
_MAY_BIND_A_REFERENCE = re.compile(r"(?:(?<!dim3)\(|,|>>|&\s*+\w++\s*+=)\s*+\Z")
_SIZES = {"char": 1, "bool": 1, "short": 2, "half": 2, "__half": 2, "__nv_bfloat16": 2}
_SIZES |= {"int": 4, "": 4, "float": 4, "double": 8, "long long": 8, "float2": 8, "float4": 16}
_SIZES |= {f"{sign}int{bits}_t": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)}
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.LShift: lambda value, by: value << min(by, 32),
}


class _Unknown(Exception):
    pass


def constant_in(code: str, expression: str, offset: int) -> int | None:
    """Of `expression` as it stands at `offset`. A `dim3` gives its product."""
    try:
        return _value(code, expression.strip(), offset, _DEEPEST)
    except _Unknown:
        return None


def _value(code: str, expression: str, offset: int, depth: int) -> int:
    if not depth or len(expression) > _LONGEST_EXPRESSION:
        raise _Unknown
    if found := _DIM3.fullmatch(expression):
        sizes = arguments_in(found[1] or found[2] or "")
        return math.prod(_value(code, each, offset, depth - 1) for each in sizes)

    def number(token: re.Match[str]) -> str:
        if token[2]:
            return str(_value(code, *_definition(code, token[2], offset), depth - 1))
        if (digits := _INTEGER.fullmatch(token[1].replace("'", ""))) is None:
            raise _Unknown
        return digits[1]

    arithmetic = _TOKEN.sub(number, _SIZEOF.sub(_size, " ".join(expression.split())))
    try:
        return _computed(ast.parse(arithmetic, mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError, MemoryError):
        raise _Unknown from None


def _size(found: re.Match[str]) -> str:
    name = " ".join(word for word in found[1].split() if word not in ("unsigned", "signed"))
    if name not in _SIZES:
        raise _Unknown
    return str(_SIZES[name])


def _computed(node: ast.expr) -> int:
    value = None
    if isinstance(node, ast.Constant):
        value = node.value
    elif isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        value = _OPERATORS[type(node.op)](_computed(node.left), _computed(node.right))
    if not isinstance(value, int) or not 0 <= value < _LARGEST:
        raise _Unknown
    return value


def _definition(code: str, name: str, offset: int) -> tuple[str, int]:
    """Its initialiser and where that stands, if nothing on the way may change or hide the name."""
    mentions = [each for each in re.finditer(rf"{name}\b", code) if _is_a_name(code, each.start())]
    for mention in reversed([each for each in mentions if each.start() < offset]):
        start, end = mention.span()
        before = code[max(start - _LOOK_BACK, 0) : start]
        declared, initialiser = _DECLARED_AS.search(before), _INITIALISER.match(code, end)
        may_declare = _AFTER_A_TYPE.search(before) or _IN_A_LIST_OF_NAMES.search(before)
        if not (declared or may_declare) or (scope_end := end_of_scope(code, end)) < offset:
            continue
        if not (declared and initialiser):
            raise _Unknown
        if "const" not in declared[1]:
            # A loop may come back to the launch, and any function may write a global.
            uses = (each.span() for each in mentions if start < each.start() < scope_end)
            if scope_end == len(code) or any(_may_change(code, *each) for each in uses):
                raise _Unknown
        if initialiser[1]:
            return arguments_in(initialiser[1])[0], start
        return "{" + code[
            initialiser.end() : closing_of(code, initialiser.start(2)) - 1
        ] + "}", start
    raise _Unknown


def _is_a_name(code: str, start: int) -> bool:
    """And no end of a longer one, or a member."""
    return not re.search(r"(?:[\w.]|->|::)\Z", code[max(start - 2, 0) : start])


def _may_change(code: str, start: int, end: int) -> bool:
    before = code[max(start - _LOOK_BACK, 0) : start]
    if _WRITTEN.match(code, end) or _STEPPED_OR_POINTED_AT.search(before):
        return True
    is_in_a_launch = before.rfind("<<<") > before.rfind(">>>")
    is_whole = _ENDS_AN_ARGUMENT.match(code, end) and _MAY_BIND_A_REFERENCE.search(before)
    return bool(is_whole) and not is_in_a_launch
