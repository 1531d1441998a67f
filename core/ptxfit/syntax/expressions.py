"""Operands and constant expressions. The grammar is loose: checking types is ptxas's job."""

import operator
import re
from collections.abc import Callable

from ptxfit.syntax.limits import DEEPEST_EXPRESSION
from ptxfit.syntax.opcodes import OperandKind
from ptxfit.syntax.tokens import Malformed, Tokens, integer_value
from ptxfit.syntax.tree import Operand, Problem, Symbol

_WARP_SZ = 32
_MOST_MACRO_EXPANSIONS = 256
_LARGEST_VALUE = 2**64
_COMPONENT = re.compile(r"\.(?:[xyzwrgba]|[bh]\d+)")
_CLOSERS: dict[str, tuple[str, OperandKind]] = {
    "(": (")", "list"),
    "{": ("}", "other"),
    "[": ("]", "address"),
}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}
_BINARY_BY_PRECEDENCE: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << (b & 63), ">>": lambda a, b: a >> (b & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: a // b if b else 0, "%": lambda a, b: a % b if b else 0},
)
_BINARY = {
    symbol: (precedence, apply)
    for precedence, level in enumerate(_BINARY_BY_PRECEDENCE)
    for symbol, apply in level.items()
}
_ABOVE_COMPARISONS = _BINARY["<<"][0]


def read_operand(tokens: Tokens, resolve: Callable[[str], Symbol]) -> Operand:
    return _Reader(tokens, resolve).conditional(0)


def read_count(tokens: Tokens, wanted: str) -> int:
    """A size, an alignment or a bound. Stops at `>`, which closes a range."""
    first, start, end = tokens.text, tokens.start, tokens.end
    if tokens.kind not in ("number", "name") and first != "(":
        raise tokens.unexpected(wanted)
    value = _Reader(tokens, Symbol).binary(_ABOVE_COMPARISONS, 0).value
    if value is None or value < 0:
        raise Malformed(Problem(start, end, f"Expected {wanted}: a whole number."))
    return value


class _Reader:
    def __init__(self, tokens: Tokens, resolve: Callable[[str], Symbol]) -> None:
        self._tokens = tokens
        self._resolve = resolve
        self._expansions = 0

    def conditional(self, depth: int) -> Operand:
        condition = self.binary(0, depth)
        if not self._tokens.take("?"):
            return condition
        if_true = self.conditional(depth + 1)
        self._tokens.expect(":")
        if_false = self.conditional(depth + 1)
        chosen = if_true if condition.value else if_false
        value = None if condition.value is None else chosen.value
        return _combined([condition, if_true, if_false], value)

    def binary(self, lowest: int, depth: int) -> Operand:
        tokens = self._tokens
        terms = [self._unary(depth)]
        value = terms[0].value
        while tokens.text in _BINARY and _BINARY[tokens.text][0] >= lowest:
            precedence, apply = _BINARY[tokens.advance()]
            terms.append(right := self.binary(precedence + 1, depth + 1))
            if value is None or right.value is None or abs(value) > _LARGEST_VALUE:
                value = None
            else:
                value = int(apply(value, right.value))
        return terms[0] if len(terms) == 1 else _combined(terms, value)

    def _unary(self, depth: int) -> Operand:
        tokens = self._tokens
        if depth > DEEPEST_EXPRESSION:
            message = f"This expression nests more than {DEEPEST_EXPRESSION} deep. Flatten it."
            raise Malformed(Problem(tokens.start, tokens.end, message, is_past_a_limit=True))
        if tokens.kind == "name":
            return self._name(depth)
        if tokens.kind == "number":
            return Operand("constant", (), integer_value(tokens.advance()))
        if tokens.text in _UNARY:
            apply = _UNARY[tokens.advance()]
            inner = self._unary(depth + 1)
            return _combined([inner], None if inner.value is None else int(apply(inner.value)))
        if tokens.text in _CLOSERS:
            return self._bracketed(depth)
        tokens.expect("_", "an operand")
        return Operand("other")

    def _name(self, depth: int) -> Operand:
        tokens = self._tokens
        name = tokens.advance()
        if name == "WARP_SZ":
            return Operand("constant", (), _WARP_SZ)
        if name in tokens.macros:
            return self._expanded(name, depth)
        symbols = (self._resolve(name),)
        if tokens.text == "[":
            return Operand("address", symbols + self._bracketed(depth).symbols)
        touches = tokens.start == tokens.previous_end
        if tokens.kind == "directive" and (touches or _COMPONENT.fullmatch(tokens.text)):
            return Operand("component", symbols, None, tokens.advance().removeprefix("."))
        return Operand("name", symbols)

    def _expanded(self, macro: str, depth: int) -> Operand:
        outer = self._tokens
        self._expansions += 1
        if self._expansions > _MOST_MACRO_EXPANSIONS:
            return Operand("other")
        self._tokens = Tokens(outer.macros[macro], 0, outer.macros)
        try:
            return self.conditional(depth + 1)
        except Malformed:
            return Operand("other")
        finally:
            self._tokens = outer

    def _bracketed(self, depth: int) -> Operand:
        tokens = self._tokens
        closer, kind = _CLOSERS[tokens.advance()]
        if kind == "list" and (tokens.take(".s64") or tokens.take(".u64")):
            tokens.expect(")")
            return self._unary(depth + 1)
        members: list[Operand] = []
        if kind != "list" or tokens.text != closer:
            members.append(self.conditional(depth + 1))
            while tokens.take(","):
                members.append(self.conditional(depth + 1))
        tokens.expect(closer, f"',' or '{closer}'")
        if kind == "address":
            tokens.take(".unified")
        if kind == "list" and len(members) == 1 and members[0].kind == "constant":
            return members[0]
        return Operand(kind, _symbols_of(members))


def _combined(parts: list[Operand], value: int | None) -> Operand:
    if all(part.kind == "constant" for part in parts):
        return Operand("constant", (), value)
    return Operand("other", _symbols_of(parts))


def _symbols_of(parts: list[Operand]) -> tuple[Symbol, ...]:
    return tuple(symbol for part in parts for symbol in part.symbols)
