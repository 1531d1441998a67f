"""Works out a script's expressions from its syntax tree. What it cannot tell is unknown."""

import ast
import operator
import re
from collections import ChainMap
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from ptxfit.inputs.cuda.builds.command import Version
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN
from ptxfit.inputs.cuda.builds.setup_script.library import Library
from ptxfit.inputs.cuda.builds.setup_script.operators import combine, compare
from ptxfit.inputs.cuda.builds.setup_script.values import (
    FAILURES,
    Object,
    is_unknown,
    items_of,
    size_of,
    text_of,
)

Scope = ChainMap[str, Any]
_NOT_AN_NVIDIA_BUILD = re.compile(r"hip|rocm|win|debug|skip|disable|no_|cpu", re.IGNORECASE)

_MOST_STEPS = 300_000
_MOST_PARTS = 20_000
_LONGEST_TEXT = 4096
_ABOUT_CUDA = re.compile(r"cuda|nvcc|gpu|linux|bare_metal", re.IGNORECASE)


class OutOfSteps(Exception):
    pass


class Expressions:
    def __init__(self, library: Library, toolkit: Version) -> None:
        self.library, self._toolkit, self._steps_left = library, toolkit, _MOST_STEPS

    def spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OutOfSteps

    def value(self, node: ast.expr | None, scope: Scope) -> Any:
        """Raises OutOfSteps."""
        try:
            value = None if node is None else self._value(node, scope)
        except FAILURES:
            value = UNKNOWN
        return self.bounded(value)

    def bounded(self, value: Any) -> Any:
        """Count the work that the value stands for, and give up on a huge one."""
        is_text = isinstance(value, str | PurePath)
        size = len(str(value)) if is_text else size_of(value, _MOST_PARTS)
        self.spend(1 + size // (256 if is_text else 16))
        is_huge = size > (_LONGEST_TEXT if is_text else _MOST_PARTS)
        return UNKNOWN if is_huge or (isinstance(value, int) and abs(value) > 2**64) else value

    def holds(self, node: ast.expr, scope: Scope) -> bool:
        return self._is_true(self.value(node, scope), node)

    def words_in(self, node: ast.AST) -> str:
        """Return the names and the texts in a part of the script."""
        nodes = list(ast.walk(node))
        self.spend(len(nodes) // 4)
        fields = (getattr(each, name, None) for each in nodes for name in ("id", "attr", "value"))
        return " ".join(field for field in fields if isinstance(field, str))

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(parts) | ast.List(parts):
                for part, item in zip(
                    parts, items_of(value) + [UNKNOWN] * len(parts), strict=False
                ):
                    self.assign(part, item, scope)
            case ast.Subscript(owner, key):
                self.value(owner, scope)[self.value(key, scope)] = value
            case ast.Attribute(owner, name) if isinstance(
                found := self.value(owner, scope), Object
            ):
                found.attributes[name] = value

    def _is_true(self, value: Any, node: ast.expr) -> bool:
        """An unknown condition holds if its words ask for CUDA."""
        if not is_unknown(value):
            return bool(value)
        words = self.words_in(node)
        return bool(_ABOUT_CUDA.search(words)) and not _NOT_AN_NVIDIA_BUILD.search(words)

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        def of(part: ast.expr | None) -> Any:
            return self.value(part, scope)

        match node:
            case ast.Constant(constant):
                return UNKNOWN if isinstance(constant, bytes) else constant
            case ast.Name(name):
                return scope[name] if name in scope else self.library.named(name)
            case ast.Attribute(owner, name):
                return self.library.attribute(of(owner), name)
            case ast.List(parts):
                return self._items(parts, scope)
            case ast.Tuple(parts):
                return tuple(self._items(parts, scope))
            case ast.Set(parts):
                return set(self._items(parts, scope))
            case ast.Dict(keys, values):
                return self._mapping([of(key) for key in keys], values, scope)
            case ast.JoinedStr(parts):
                return "".join(text_of(of(part)) for part in parts)
            case ast.FormattedValue(inner, -1, None):
                return of(inner)
            case ast.Subscript(owner, key):
                return UNKNOWN if is_unknown(whole := of(owner)) else whole[of(key)]
            case ast.Slice(lower, upper, step):
                return slice(of(lower), of(upper), of(step))
            case ast.BinOp(left, sign, right):
                return combine(of(left), sign, of(right))
            case ast.UnaryOp(ast.Not(), operand):
                return not self.holds(operand, scope)
            case ast.UnaryOp(ast.USub(), operand):
                return operator.neg(of(operand))
            case ast.BoolOp(sign, [*first, last]):
                for part in first:
                    if self._is_true(value := of(part), part) == isinstance(sign, ast.Or):
                        return isinstance(sign, ast.Or) if is_unknown(value) else value
                return of(last)
            case ast.Compare(left, signs, others):
                sides = [of(left), *map(of, others)]
                is_toolkit = is_unknown(sides[0]) and _ABOUT_CUDA.search(self.words_in(left))
                toolkit = self._toolkit if is_toolkit else None
                return all(compare(sides[i], s, sides[i + 1], toolkit) for i, s in enumerate(signs))
            case ast.IfExp(test, then, otherwise):
                return of(then if self.holds(test, scope) else otherwise)
            case ast.NamedExpr(target, inner):
                self.assign(target, value := of(inner), scope)
                return value
            case (
                ast.ListComp(item, loops) | ast.GeneratorExp(item, loops) | ast.SetComp(item, loops)
            ):
                return [self.value(item, each) for each in self._rounds(loops, scope.new_child())]
            case ast.DictComp(key, item, loops):
                rounds = self._rounds(loops, scope.new_child())
                return {self.value(key, each): self.value(item, each) for each in rounds}
            case ast.Call(callee, parts, keywords):
                function, arguments = of(callee), self._items(parts, scope)
                named = self._mapping([k.arg for k in keywords], [k.value for k in keywords], scope)
                return function(*arguments, **named) if callable(function) else UNKNOWN
        return UNKNOWN

    def _items(self, parts: list[ast.expr], scope: Scope) -> list[Any]:
        items = list[Any]()
        for part in parts:
            if isinstance(part, ast.Starred):
                items += items_of(self.value(part.value, scope))
            else:
                items.append(self.value(part, scope))
        return items

    def _mapping(self, keys: list[Any], parts: list[ast.expr], scope: Scope) -> dict[Any, Any]:
        """A key of None stands for `**`."""
        mapping = dict[Any, Any]()
        for key, value in zip(keys, self._items(parts, scope), strict=True):
            mapping |= {key: value} if key is not None else value if isinstance(value, dict) else {}
        return mapping

    def _rounds(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        for item in items_of(self.value(loops[0].iter, scope)):
            self.assign(loops[0].target, item, scope)
            if all(self.holds(test, scope) for test in loops[0].ifs):
                yield from self._rounds(loops[1:], scope) if loops[1:] else [scope]
