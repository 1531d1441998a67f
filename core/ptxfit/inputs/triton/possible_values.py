"""What a Python expression can be, as far as literals, names and comprehensions show.

A tuple is a sequence that is known exactly. A list has all that a sequence may hold, and perhaps
more, as no condition is evaluated. None is a value that is not known.
"""

import ast
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ptxfit.grouping import grouped
from ptxfit.inputs.python_syntax import Names, statements_in

_MOST_STEPS = 100_000
_LARGEST_NUMBER = 2**32
_OPERATORS: dict[type, Callable[[int, int], int | None]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: lambda a, b: a // b if b else None,
    ast.Pow: lambda a, b: a**b if 0 <= b < 32 else None,
    ast.LShift: lambda a, b: a << b if 0 <= b < 32 else None,
}

Scope = Mapping[str, object]


@dataclass(frozen=True)
class Called:
    """The result of a function that the file does not define."""

    names: set[str]
    arguments: tuple[object, ...]
    keywords: dict[str, object]


class _TooMuch(Exception):
    pass


def items_of(value: object) -> list[object]:
    return list(value) if isinstance(value, tuple | list) else [None]


class Evaluator:
    def __init__(self, tree: ast.Module, names: Names) -> None:
        self._names, self._steps = names, 0
        self._bindings = grouped(_bindings_in(tree))

    def value_of(self, node: ast.expr) -> object:
        self._steps = 0
        try:
            return self._value(node, {})
        except (_TooMuch, RecursionError):
            return None

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise _TooMuch

    def _value(self, node: ast.AST | None, scope: Scope) -> object:
        value = self._evaluated(node, scope)
        self._spend(len(items_of(value)) + 1)
        return None if isinstance(value, int) and abs(value) > _LARGEST_NUMBER else value

    def _evaluated(self, node: ast.AST | None, scope: Scope) -> object:
        match node:
            case ast.Constant(value=int() | str() as value):
                return value
            case ast.Name(id=name) if name in scope:
                return scope[name]
            case ast.Name(id=name):
                return _any_of(self._value(each, {}) for each in self._bindings.get(name, ()))
            case ast.IfExp(body=one, orelse=other):
                return _any_of(self._value(each, scope) for each in (one, other))
            case ast.List(elts=items) | ast.Tuple(elts=items):
                values = [self._value(each, scope) for each in items]
                return values if any(isinstance(e, ast.Starred) for e in items) else tuple(values)
            case ast.Dict(keys=keys, values=items):
                names = [self._value(each, scope) for each in keys]
                if all(isinstance(each, str) for each in names):
                    return {k: self._value(v, scope) for k, v in zip(names, items, strict=True)}
            case ast.BinOp(left=left, op=op, right=right):
                return _combined(self._value(left, scope), op, self._value(right, scope))
            case ast.ListComp(elt=item, generators=loops) | ast.GeneratorExp(item, loops):
                return [self._value(item, each) for each in self._scopes(loops, scope)]
            case ast.Call():
                return self._result(node, scope)
        return None

    def _scopes(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        if not loops:
            yield scope
            return
        for item in items_of(self._value(loops[0].iter, scope)):
            yield from self._scopes(loops[1:], {**scope, **_unpacked(loops[0].target, item)})

    def _result(self, call: ast.Call, scope: Scope) -> object:
        own = self._bindings.get(call.func.id, []) if isinstance(call.func, ast.Name) else []
        if len(own) == 1 and isinstance(own[0], ast.FunctionDef) and not own[0].decorator_list:
            returns = (each for each in statements_in(own[0]) if isinstance(each, ast.Return))
            return _any_of(self._value(each.value, {}) for each in returns)
        keywords = {each.arg or "": self._value(each.value, scope) for each in call.keywords}
        if "" in keywords or any(isinstance(each, ast.Starred) for each in call.args):
            return None
        names, arguments = self._names.of(call.func), [self._value(e, scope) for e in call.args]
        match [*names], arguments:
            case (["list" | "tuple"], [items]) | (["filter"], [_, items]):
                return items_of(items)
            case ["dict"], []:
                return keywords
            case ["range"], [int(stop)]:
                return _few(range(stop))
            case ["range"], [int(start), int(stop)]:
                return _few(range(start, stop))
            case ["itertools.product"], _ if not keywords:
                return _few(itertools.product(*map(items_of, arguments)))
        return Called(names, tuple(arguments), keywords)


def _few(items: Iterable[object]) -> list[object]:
    """Return the items, or just enough of them to go over the limit on steps."""
    return list(itertools.islice(items, _MOST_STEPS))


def _any_of(choices: Iterable[object]) -> object:
    if len(values := list(choices)) == 1:
        return values[0]
    if any(isinstance(each, tuple | list) for each in values):
        return [item for each in values for item in items_of(each)]
    return None


def _combined(left: object, op: ast.operator, right: object) -> object:
    if isinstance(left, int) and isinstance(right, int) and type(op) in _OPERATORS:
        return _OPERATORS[type(op)](left, right)
    return _any_of((left, right)) if isinstance(op, ast.Add) else None


def _unpacked(target: ast.expr, value: object) -> dict[str, object]:
    if isinstance(target, ast.Name):
        return {target.id: value}
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else []
    if isinstance(value, tuple) and len(value) == len(parts):
        pairs = zip(parts, value, strict=True)
        return {name: own for pair in pairs for name, own in _unpacked(*pair).items()}
    return {each.id: None for each in ast.walk(target) if isinstance(each, ast.Name)}


def _bindings_in(tree: ast.Module) -> Iterator[tuple[str, ast.AST | None]]:
    """Yield all that each name is given in any scope, and None for whatever else may change it."""
    assigned: dict[ast.expr, ast.expr | None] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target, value=value):
                assigned[target] = value
            case ast.Name(id=name, ctx=ast.Store()):
                yield name, assigned.get(node)
            case ast.FunctionDef(name=name):
                yield name, node
            case ast.alias(name=name, asname=other):
                yield other or name, None
            case (
                ast.arg(arg=name)
                | ast.Attribute(value=ast.Name(id=name))
                | ast.Subscript(value=ast.Name(id=name))
                | ast.For(iter=ast.Name(id=name))
            ):
                yield name, None
            case ast.Expr(value=ast.Call(args=arguments)):
                yield from ((each.id, None) for each in arguments if isinstance(each, ast.Name))
