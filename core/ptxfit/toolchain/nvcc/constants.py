"""The value of a launch's argument, where the preprocessed text leaves no doubt of it."""

import ast
import operator
import re
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from ptxfit.hardware.shapes import Shape
from ptxfit.toolchain.nvcc.blocks import BracePair, BracePairs
from ptxfit.toolchain.nvcc.scanning import arguments_in, closing_of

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
_INITIALISER = re.compile(r"\s*+(?:(=)|([({]))")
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


class _Name(NamedTuple):
    """Every mention of one spelling."""

    mentions: list[tuple[int, int]]
    declarations: list[tuple[int, BracePair]]
    """Where each declaration starts, and its scope."""


class ConstantReader:
    """Works each name out once, since many launches share a few."""

    def __init__(self, blocks: BracePairs) -> None:
        self._blocks = blocks
        self._name = cache(partial(_name_in, blocks))
        self._declared = cache(self._shape_declared)

    def shape_at(self, expression: str, offset: int, depth: int = _DEEPEST) -> Shape:
        """Return the `dim3` that `expression` gives at `offset`. A number is its first axis."""
        expression = expression.strip()
        if not depth or len(expression) > _LONGEST_EXPRESSION:
            return Shape()
        if found := _DIM3.fullmatch(expression):
            axes = [
                self.shape_at(e, offset, depth - 1)
                for e in arguments_in(found[1] or found[2] or "")
            ]
            return axes[0] if len(axes) == 1 else Shape.of(*(each.x for each in axes))
        if expression.isidentifier():
            declarations = reversed(self._name(expression).declarations)
            start = next((at for at, scope in declarations if at < offset < scope.end), None)
            return Shape() if start is None else self._declared(expression, start, depth - 1)

        def number(token: re.Match[str]) -> str:
            if token[2]:
                return str(self.shape_at(token[2], offset, depth).x)
            digits = _INTEGER.fullmatch(token[1].replace("'", ""))
            return digits[1] if digits else "None"

        try:
            arithmetic = _TOKEN.sub(number, _SIZEOF.sub(_size, " ".join(expression.split())))
            return Shape.of(_computed(ast.parse(arithmetic, mode="eval").body))
        except (_Unknown, SyntaxError, ValueError, ZeroDivisionError, MemoryError):
            return Shape()

    def _shape_declared(self, name: str, start: int, depth: int) -> Shape:
        initialiser = _initialiser(self._blocks, self._name(name), start, start + len(name))
        return Shape() if initialiser is None else self.shape_at(initialiser, start, depth)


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


def _name_in(blocks: BracePairs, name: str) -> _Name:
    spelled = re.finditer(rf"{name}\b", blocks.code)
    mentions = [each.span() for each in spelled if _is_a_name(blocks.code, each.start())]
    starts = (start for start, _ in mentions if _may_declare(blocks, start))
    return _Name(mentions, [(start, _scope(blocks, start)) for start in starts])


def _initialiser(blocks: BracePairs, name: _Name, start: int, end: int) -> str | None:
    """Return a declaration's initialiser, if nothing may change or hide the name."""
    code, scope = blocks.code, _scope(blocks, start)
    declared = _DECLARED_AS.search(_before(code, start))
    initialiser = _INITIALISER.match(code, end)
    if initialiser is None or not (declared or blocks.at(start).is_open_enum):
        return None
    # A namespace can be opened again, and a member can be declared below its use.
    elsewhere = (each for at, each in name.declarations if at != start)
    if not scope.holds_statements and not all(each.holds_statements for each in elsewhere):
        return None
    if declared and "const" not in declared[1]:
        # A loop may come back to the launch, and any function may write a global.
        uses = (each for each in name.mentions if start < each[0] < scope.end)
        if not scope.holds_statements or any(_may_change(code, *each) for each in uses):
            return None
    if initialiser[1]:
        rest = code[initialiser.end() : min(blocks.at(start).end, end + 2 * _LONGEST_EXPRESSION)]
        return arguments_in(rest.partition(";")[0])[0]
    return "{" + code[initialiser.end() : closing_of(code, initialiser.start(2)) - 1] + "}"


def _before(code: str, start: int) -> str:
    return code[max(start - _LOOK_BACK, 0) : start]


def _scope(blocks: BracePairs, offset: int) -> BracePair:
    block = blocks.at(offset)
    return block.parent if block.is_open_enum and block.parent else block


def _may_declare(blocks: BracePairs, start: int) -> bool:
    before = _before(blocks.code, start)
    if blocks.at(start).is_open_enum:
        return before.rstrip().endswith(("{", ","))
    return any(each.search(before) for each in (_AFTER_A_TYPE, _IN_A_LIST_OF_NAMES, _DECLARED_AS))


def _is_a_name(code: str, start: int) -> bool:
    """Return whether a name starts here, and not a member or the end of a longer name."""
    return not re.search(r"(?:[\w.]|->|::)\Z", code[max(start - 2, 0) : start])


def _may_change(code: str, start: int, end: int) -> bool:
    before = _before(code, start)
    if _WRITTEN.match(code, end) or _STEPPED_OR_POINTED_AT.search(before):
        return True
    is_in_a_launch = before.rfind("<<<") > before.rfind(">>>")
    is_whole = _ENDS_AN_ARGUMENT.match(code, end) and _MAY_BIND_A_REFERENCE.search(before)
    return bool(is_whole) and not is_in_a_launch
