"""Works out strings and options from literals, names and the usual ways to fill them in."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ptxfit.inputs.python.bindings import Bindings
from ptxfit.inputs.python.located import Located, literal_of
from ptxfit.inputs.python_syntax import Names
from ptxfit.wording import shortened

_MOST_STEPS = 3_000_000
_LARGEST_POWER = 64
_LARGEST_NUMBER = 2**_LARGEST_POWER
_LONGEST_NAME = 40
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.RShift: operator.rshift,
    ast.LShift: lambda one, other: one << min(other, _LARGEST_POWER),
    ast.Pow: lambda one, other: pow(one, other) if 0 <= other < _LARGEST_POWER else _LARGEST_NUMBER,
}
_PERCENT = re.compile(r"%%|%(?:\((?P<name>\w++)\))?(?P<form>[-+ #0]?[0-9.]{0,4}+[a-zA-Z])")
_BRACES = re.compile(r"\{\{|\}\}|\{(?P<name>\w*+)(?::(?P<form>[^{}]{0,4}+))?\}")
_DOLLAR = re.compile(r"\$\$|\$(?P<braced>\{)?(?P<name>\w++)(?(braced)\})")
# These change only spaces, or the type.
_KEEP_THE_CODE = frozenset(("encode", "decode", "strip", "lstrip", "rstrip"))
_WRAP = frozenset(("textwrap.dedent", "inspect.cleandoc", "str.encode", "bytes", "tuple", "list"))


class Unknown(NamedTuple):
    expression: str


class Built(NamedTuple):
    """What a call returns, where only its keywords matter, as those of `dict` do."""

    keywords: "Mapping[str, Value]"


Value = Located | list["Value"] | int | float | Built | Unknown | None


class _TooMuch(Exception):
    pass


class Evaluator:
    def __init__(self, lines: Sequence[str], bindings: Bindings, names: Names) -> None:
        self.literals_read: set[ast.AST] = set()
        self._lines, self._bindings, self._names = lines, bindings, names
        self._known: dict[ast.expr, Value] = {}
        self._steps = 0
        """For the whole file, so that none takes long."""

    def value_of(self, node: ast.expr) -> Value:
        try:
            return self._value(node)
        except (_TooMuch, RecursionError):
            return self._unknown(node)

    def _value(self, node: ast.expr) -> Value:
        if node not in self._known:
            self._known[node] = Unknown("a value")  # What is found on the way depends on itself.
            self._known[node] = value = self._evaluated(node)
            self._spend(len(value.text) if isinstance(value, Located) else 1)
        return self._known[node]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise _TooMuch

    def _evaluated(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=str() | bytes()):
                self.literals_read.add(node)
                return literal_of(node, self._lines, ())
            case ast.Constant(value=int() | float() | None as constant):
                return constant if abs(constant or 0) < _LARGEST_NUMBER else self._unknown(node)
            case ast.JoinedStr(values=parts):
                self.literals_read.add(node)
                fields = [self._field(e) for e in parts if isinstance(e, ast.FormattedValue)]
                return literal_of(node, self._lines, fields)
            case ast.Name(id=name) if (assigned := self._bindings.value_of(node)) is not None:
                value = self._value(assigned)
                if self._bindings.may_be_altered(name):
                    return Unknown(name)
                if self._bindings.may_grow(name):
                    return [*value, Unknown(name)] if isinstance(value, list) else Unknown(name)
                return Unknown(name) if isinstance(value, Unknown) else value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [value for each in items for value in self._items(each)]
            case ast.Dict(keys=keys, values=items):
                names = [each and self._value(each) for each in keys]
                texts = [each.text for each in names if isinstance(each, Located)]
                if len(texts) == len(items):
                    return Built(dict(zip(texts, map(self._value, items), strict=True)))
            case ast.BinOp(left=left, op=op, right=right):
                return self._combined(self._value(left), op, self._value(right), node)
            case ast.Call():
                return self._result(node)
        return self._unknown(node)

    def _items(self, node: ast.expr) -> list[Value]:
        if not isinstance(node, ast.Starred):
            return [self._value(node)]
        value = self._value(node.value)
        items: list[Value] = value if isinstance(value, list) else [value]
        self._spend(len(items))
        return items

    def _field(self, node: ast.FormattedValue) -> Located:
        form = self._value(node.format_spec) if node.format_spec else Located.computed("")
        if not isinstance(form, Located) or form.holes or node.conversion not in (-1, ord("s")):
            return self._as_text(self._unknown(node.value))
        return self._as_text(self._value(node.value), form.text)

    def _combined(self, left: Value, op: ast.operator, right: Value, node: ast.expr) -> Value:
        match left, op, right:
            case int(one), _, int(other) if type(op) in _ARITHMETIC:
                with suppress(ZeroDivisionError, ValueError):
                    if abs(result := _ARITHMETIC[type(op)](one, other)) < _LARGEST_NUMBER:
                        return result
            case (list(), ast.Add(), _) | (_, ast.Add(), list()):
                both = [
                    e for own in (left, right) for e in (own if isinstance(own, list) else [own])
                ]
                self._spend(len(both))
                return both
            case (Located(), ast.Add(), _) | (_, ast.Add(), Located()):
                return Located.joined(map(self._as_a_part, (left, right)))
            case Located() as text, ast.Mod(), _:
                given = right if isinstance(right, list) else [right]
                return self._filled(text, _PERCENT, given, right)
        return self._unknown(node)

    def _result(self, call: ast.Call) -> Value:
        arguments = [value for each in call.args for value in self._items(each)]
        names, keywords = self._names.of(call.func), self._keywords(call)
        if arguments and names & {*_WRAP, "string.Template"}:
            return arguments[0]
        if len(arguments) == 1 and "str" in names:
            return self._as_text(arguments[0])
        if any(each.rpartition(".")[2] in ("dict", "ProgramOptions") for each in names):
            return self._unknown(call) if arguments else keywords
        if not isinstance(call.func, ast.Attribute):
            return self._unknown(call)
        match self._value(call.func.value), call.func.attr, arguments:
            case Located() as text, method, _ if method in _KEEP_THE_CODE:
                return text
            case Located() as text, "format", _:
                return self._filled(text, _BRACES, arguments, keywords)
            case Located() as text, "substitute" | "safe_substitute", _:
                return self._filled(text, _DOLLAR, [], arguments[0] if arguments else keywords)
            case Located() as text, "replace", [Located(text=old, holes=()), new] if old:
                pattern = re.compile(re.escape(old))
                return text.with_matches_replaced(pattern, lambda _: self._as_text(new))
            case Located() as text, "join", [list(items)]:
                parts = [part for each in items for part in (text, self._as_a_part(each))]
                self._spend(len(items) * len(text.text))
                return Located.joined(parts[1:])
            case Located(text=words, holes=()), "split", []:
                return [Located.computed(each) for each in words.split()]
        return self._unknown(call)

    def _keywords(self, call: ast.Call) -> Built | Unknown:
        keywords: dict[str, Value] = {}
        for each in call.keywords:
            value = self._value(each.value)
            if each.arg is not None:
                keywords[each.arg] = value
            elif isinstance(value, Built):
                keywords |= value.keywords
            else:
                return self._unknown(each.value)
        return Built(keywords)

    def _filled(
        self, text: Located, pattern: re.Pattern[str], in_order: Sequence[Value], by_name: Value
    ) -> Located:
        """Fill in a template, whose fields `pattern` finds."""
        values, keywords = iter(in_order), by_name.keywords if isinstance(by_name, Built) else {}
        keywords = {**{str(at): each for at, each in enumerate(in_order)}, **keywords}

        def value_of(found: re.Match[str]) -> Located | None:
            if found.lastgroup is None:
                return None
            missing, form = Unknown(found["name"] or found[0]), found.groupdict().get("form") or ""
            value = keywords.get(found["name"], missing) if found["name"] else next(values, missing)
            return self._as_text(value, form.replace("i", "d") if form != "s" else "")

        return text.with_matches_replaced(pattern, value_of)

    def _as_a_part(self, value: Value) -> Located:
        part = value if isinstance(value, Located) else self._as_text(value)
        self._spend(len(part.text) + 1)
        return part

    def _as_text(self, value: Value, form: str = "") -> Located:
        if isinstance(value, Located):
            self._spend(len(value.text) + 1)
            # A word that is filled in is not the text around it, wherever it is from.
            is_code = "\n" in value.text or "__global__" in value.text
            return value if is_code else Located.computed(value.text, *value.holes)
        if isinstance(value, int | float) and not re.search("[0-9]{3}", form):
            with suppress(ValueError, OverflowError):
                return Located.computed(format(value, form))
        return Located.computed("", value.expression if isinstance(value, Unknown) else "a value")

    def _unknown(self, node: ast.expr) -> Unknown:
        line = self._lines[node.lineno - 1].encode(errors="replace")
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        return Unknown(
            shortened(line[node.col_offset : end].decode(errors="ignore"), _LONGEST_NAME)
        )
