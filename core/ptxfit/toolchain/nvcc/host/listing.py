"""Reads GCC's listing of optimised code (`-fdump-tree-optimized-asmname-blocks`).

Each value in it has one name and one definition. Where paths meet, a `PHI` gives the value for each
of them, so a size that an `if` chooses can be read as well as a constant.
"""

import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ptxfit.grouping import grouped

Value = int | str | None
"""A number, a symbol, or None for what is known only at run time."""

_FUNCTION = re.compile(r"^;; Function .* \(\*?([^ ,()]++), funcdef_no=.*", re.MULTILINE)
_BLOCK = re.compile(r"^;; ++basic block ([0-9]++),", re.MULTILINE)
_EDGES = re.compile(r";; ++(pred|succ):((?:.*+\n)(?:;; {8,}.*+\n)*)")
_STATEMENT = re.compile(r"^  (?:# )?(?:(\S.*?) = )?(\S.*?);?(?: \[[a-z ]++\])*$", re.MULTILINE)
_CALL = re.compile(r"(?!if |switch |PHI |return )(\S++|OBJ_TYPE_REF.*?) \((.*)\)")
_PHI_ARGUMENT = re.compile(r"([^ <]+)\(([0-9]++)\)[,>]")
_NUMBER = re.compile(r"-?[0-9]++")
_NAME = re.compile(r"&?([A-Za-z_$][\w$]*+)")
_CAST = re.compile(r"\(([^()]*+(?:\(.*\))?)\) (\S++)")
_KEEPS_A_SIZE = re.compile(r"(?:(?:const|long|unsigned|int|size_t|sizetype|u?int(?:32|64)_t) ?)+")
_ARITHMETIC = re.compile(r"(\S++) ([-+*/]|<<|>>) (\S++)")
_ELEMENT = re.compile(r"([\w.$]++)\[([^][]++)\]")
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda value, by: value // by if by else -1,
    "<<": lambda value, by: value << min(by, 32),
    ">>": operator.rshift,
}
_LARGEST = 2**31
_DEEPEST = 24
_MOST_ALTERNATIVES = 256


class Call(NamedTuple):
    number: int
    block: int
    callee: str
    arguments: list[str]


class _Choice(NamedTuple):
    """Stands for a value that depends on the path into a block, or on a table's index."""

    at: int | str
    options: tuple[int, ...]


def functions_in(listing: str) -> dict[str, str]:
    """Return each function's text, by its symbol."""
    _, *parts = _FUNCTION.split(listing)
    return dict(zip(parts[::2], parts[1::2], strict=True))


class ListedFunction:
    def __init__(self, text: str, tables: Mapping[str, Sequence[str]]) -> None:
        """`tables` has the entries of the file's tables of addresses."""
        self.calls: list[Call] = []
        """In the order of the text."""
        self.statements: list[tuple[str, str]] = []
        """What each assigns to, if anything, and the rest of it."""
        self._before: dict[int, list[int]] = {}
        self._after: dict[int, list[int]] = {}
        self._exits: set[int] = set()
        self._defined: dict[str, tuple[int, str]] = {}
        declarations, *parts = _BLOCK.split(text)
        self._variables = set(re.findall(r"[\w$]++", declarations))
        for number, code in zip(map(int, parts[::2]), parts[1::2], strict=True):
            self._read_block(number, code)
        self._calls_in = grouped((each.block, each) for each in self.calls)
        stores = ((_ELEMENT.fullmatch(target), value) for target, value in self.statements)
        self._tables = {**tables, **grouped((at[1], value) for at, value in stores if at)}

    def calls_before(self, call: Call) -> Iterator[Call]:
        """Yield the calls that lead to this one, the last first, as far as there is one path."""
        block, own = call.block, self._calls_in[call.block]
        yield from reversed(own[: own.index(call)])
        for _ in range(_DEEPEST):
            if len(self._before[block]) != 1:
                return
            (block,) = self._before[block]
            yield from reversed(self._calls_in.get(block, ()))

    def can_avoid(self, blocks: Collection[int], *, ignores_failures: bool) -> bool:
        """Return whether it can return by way of none of these blocks.

        With `ignores_failures`, returning a constant other than 0 does not count.
        """
        failures = set(self._failing_edges()) if ignores_failures else set()
        seen, pending = set(blocks), list(self._after)[:1]
        while pending:
            if (block := pending.pop()) in seen:
                continue
            if block in self._exits:
                return True
            seen.add(block)
            pending += (each for each in self._after[block] if (block, each) not in failures)
        return False

    def values_of(self, operands: Sequence[str]) -> list[tuple[Value, ...]]:
        """Return the values that the operands can have together.

        Two separate choices may not be free of each other, so what the second decides is unknown.
        """
        found: list[tuple[Value, ...]] = []
        pending: list[tuple[dict[int | str, int], Sequence[str | None]]] = [({}, operands)]
        while pending:
            if len(found) + len(pending) > _MOST_ALTERNATIVES:
                values = (self._value(each, {}) for each in operands)
                return [tuple(None if isinstance(each, _Choice) else each for each in values)]
            chosen, own = pending.pop()
            results = [None if each is None else self._value(each, chosen) for each in own]
            if (first := next((e for e in results if isinstance(e, _Choice)), None)) is None:
                found.append(tuple(e for e in results if not isinstance(e, _Choice)))
                continue
            is_lost = (isinstance(each, _Choice) and each.at != first.at for each in results)
            kept = [None if lost else each for each, lost in zip(own, is_lost, strict=True)]
            pending += (({**chosen, first.at: each}, kept) for each in reversed(first.options))
        return list(dict.fromkeys(found))

    def _read_block(self, number: int, code: str) -> None:
        edges = dict(_EDGES.findall(code))
        self._before[number], self._after[number] = (
            [int(each) for each in re.findall(r"(?<![\w.:\[])[0-9]++(?![\w.])", edges.get(key, ""))]
            for key in ("pred", "succ")
        )
        if "EXIT" in edges.get("succ", ""):
            self._exits.add(number)
        for target, rest in _STATEMENT.findall(code):
            self.statements.append((target, rest))
            if target and _is_a_value(target):
                self._defined[target] = number, rest
            if call := _CALL.fullmatch(rest):
                self.calls.append(Call(len(self.calls), number, call[1], call[2].split(", ")))

    def _failing_edges(self) -> Iterator[tuple[int, int]]:
        returned = (
            rest.removeprefix("return ") for _, rest in self.statements if "return " in rest
        )
        for block, definition in (self._defined[e] for e in returned if e in self._defined):
            for value, source in _PHI_ARGUMENT.findall(definition):
                if _NUMBER.fullmatch(value) and value != "0":
                    yield int(source), block

    def _value(
        self, operand: str, chosen: Mapping[int | str, int], within: tuple[int | str, ...] = ()
    ) -> Value | _Choice:
        """`within` has what leads to this operand, so that a loop's own values stay unknown."""
        if _NUMBER.fullmatch(operand):
            return int(operand)
        if operand not in self._defined:
            name = _NAME.fullmatch(operand)
            is_a_symbol = name and (name[1].startswith("_Z") or name[1] not in self._variables)
            return name[1] if name and is_a_symbol else None
        if len(within) > _DEEPEST:
            return None
        (block, code), within = self._defined[operand], (*within, operand)
        if code.startswith("PHI <"):
            by_source = {int(source): value for value, source in _PHI_ARGUMENT.findall(code)}
            if block in within:
                return None
            if block not in chosen:
                return _Choice(block, tuple(self._before[block]))
            return self._value(by_source.get(chosen[block], "?"), chosen, (*within, block))
        if (element := _ELEMENT.fullmatch(code)) and (table := self._tables.get(element[1])):
            if operand not in chosen:
                return _Choice(operand, tuple(range(len(table))))
            entry = self._value(table[chosen[operand]], chosen, within)
            return entry if isinstance(entry, str) else None
        return self._computed(code, lambda each: self._value(each, chosen, within))

    def _computed(self, code: str, value_of: Callable[[str], Value | _Choice]) -> Value | _Choice:
        if cast := _CAST.fullmatch(code):
            value = value_of(cast[2])
            is_kept = _KEEPS_A_SIZE.fullmatch(cast[1]) and isinstance(value, int) and value >= 0
            return value if is_kept or not isinstance(value, int) else None
        if (arithmetic := _ARITHMETIC.fullmatch(code)) is None:
            # A global's name stands for what it holds, and only a value's name for itself.
            return value_of(code) if code in self._defined or _NUMBER.fullmatch(code) else None
        left, right = value_of(arithmetic[1]), value_of(arithmetic[3])
        if isinstance(left, int) and isinstance(right, int) and left >= 0:
            result = (
                _OPERATORS[arithmetic[2]](left, right)
                if arithmetic[2] in "+-" or right >= 0
                else -1
            )
            return result if 0 <= result < _LARGEST else None
        if left is None or right is None:
            return None
        return next((each for each in (left, right) if isinstance(each, _Choice)), None)


def _is_a_value(name: str) -> bool:
    """Return whether this is a name with one definition, such as `n_3`, and not one in memory."""
    return re.fullmatch(r"[\w.$]*_[0-9]++", name) is not None
