"""The values that a call's arguments can have in GCC's listing.

Most are constants there. This adds what an `if` chooses among constants, what a `case` has just
tested, and the entries of a table of kernels.
"""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.toolchain.nvcc.host.listing import Condition, ListedFunction

Value = int | str | None
"""A number, a symbol, or None for what is known only at run time."""

_NUMBER = re.compile(r"-?[0-9]++")
_NAME = re.compile(r"&?([A-Za-z_$][\w$]*+)")
_CAST = re.compile(r"\(([^()]*+(?:\(.*\))?)\) (\S++)")
_NARROWING = re.compile(r"\((?:const )?(?:unsigned )?int\) (\S++)|(\S++) & 4294967295")
_KEEPS_A_SIZE = re.compile(r"(?:(?:const|long|unsigned|int|size_t|sizetype|u?int(?:32|64)_t) ?)+")
_ARITHMETIC = re.compile(r"(\S++) ([-+*/&]|<<|>>) (\S++)")
_ELEMENT = re.compile(r"([\w.$]++)\[([^][]++)\]")
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "/": lambda value, by: value // by if by > 0 else -1,
    "<<": lambda value, by: value << by if 0 <= by < 32 else -1,
    ">>": lambda value, by: value >> by if by >= 0 else -1,
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_LARGEST = 2**31
_DEEPEST = 24
_MOST_CASES = 256


class _Choice(NamedTuple):
    """Stands for a value that depends on the path into a block, or on a table's index."""

    at: int | str
    options: tuple[int, ...]


class _Case(NamedTuple):
    """One way to reach a call."""

    tested: Mapping[str, int]
    chosen: Mapping[int | str, int]


class ValueReader:
    def __init__(self, function: ListedFunction, tables: Mapping[str, Sequence[str]]) -> None:
        """`tables` has the entries of the file's tables of addresses."""
        self._function = function
        casts = ((name, _NARROWING.fullmatch(e.code)) for name, e in function.definitions.items())
        self._narrowed = {name: cast[1] or cast[2] for name, cast in casts if cast}
        stores = ((_ELEMENT.fullmatch(target), value) for target, value in function.statements)
        self._tables = {**tables, **grouped((at[1], value) for at, value in stores if at)}

    def values_of(self, operands: Sequence[str], block: int) -> list[tuple[Value, ...]]:
        """Return the values that the operands can have together, in a block.

        Two separate choices may not be free of each other, so what the second decides is unknown.
        """
        conditions = list(self._function.conditions_for(block))
        start = _Case(self._with_like_casts(_equalities(conditions)), {})
        found: list[tuple[Value, ...]] = []
        pending: list[tuple[_Case, Sequence[str | None]]] = [(start, operands)]
        for _ in range(_MOST_CASES):
            if not pending:
                return list(dict.fromkeys(found))
            case, own = pending.pop()
            if case.chosen and self._rules_out(conditions, case):
                continue
            results = [None if each is None else self._value(each, case) for each in own]
            if (first := next((e for e in results if isinstance(e, _Choice)), None)) is None:
                found.append(_settled(results))
                continue
            is_lost = (isinstance(each, _Choice) and each.at != first.at for each in results)
            kept = [None if lost else each for each, lost in zip(own, is_lost, strict=True)]
            for each in reversed(first.options):
                pending.append((case._replace(chosen={**case.chosen, first.at: each}), kept))
        return [_settled(self._value(each, start) for each in operands)]

    def _with_like_casts(self, tested: dict[str, int]) -> dict[str, int]:
        """A `switch` may test a `long` as an `int`, while the launch takes it as an `unsigned`."""
        sources = {
            self._narrowed[k]: v for k, v in tested.items() if k in self._narrowed and v >= 0
        }
        like = self._narrowed.items() if sources else ()
        return {name: sources[source] for name, source in like if source in sources} | tested

    def _rules_out(self, conditions: Sequence[Condition], case: _Case) -> bool:
        values = {
            each.left: self._value(each.left, case._replace(tested={})) for each in conditions
        }
        return _contradicts(conditions, {k: v for k, v in values.items() if isinstance(v, int)})

    def _value(
        self, operand: str, case: _Case, within: tuple[int | str, ...] = ()
    ) -> Value | _Choice:
        """`within` has what leads to this operand, so that a loop's own values stay unknown."""
        if _NUMBER.fullmatch(operand):
            return int(operand)
        if operand in case.tested:
            return case.tested[operand]
        if (definition := self._function.definitions.get(operand)) is None:
            name = _NAME.fullmatch(operand)
            is_a_symbol = name and name[1] not in self._function.variables
            return name[1] if name and (is_a_symbol or name[1].startswith("_Z")) else None
        if len(within) > _DEEPEST:
            return None
        (block, code), within = definition, (*within, operand)
        if by_source := definition.by_source:
            if block in within:
                return None
            options = self._ways_into(block, by_source, case)
            if len(options) > 1 and block not in case.chosen:
                return _Choice(block, options)
            source = case.chosen.get(block, options[0])
            return self._value(by_source[source], case, (*within, block))
        if (element := _ELEMENT.fullmatch(code)) and (table := self._tables.get(element[1])):
            if operand not in case.chosen:
                return _Choice(operand, tuple(range(len(table))))
            entry = self._value(table[case.chosen[operand]], case, within)
            return entry if isinstance(entry, str) else None
        return self._computed(code, lambda each: self._value(each, case, within))

    def _ways_into(self, block: int, sources: Iterable[int], case: _Case) -> tuple[int, ...]:
        """Leave out those that a parameter's tested value rules out. It is the same throughout."""
        tested = {name: value for name, value in case.tested.items() if name.endswith("(D)")}
        ways = tuple(sources)
        if not tested:
            return ways
        conditions = ((each, self._function.conditions_for(block, each)) for each in ways)
        return tuple(each for each, own in conditions if not _contradicts(own, tested)) or ways

    def _computed(self, code: str, value_of: Callable[[str], Value | _Choice]) -> Value | _Choice:
        if cast := _CAST.fullmatch(code):
            value = value_of(cast[2])
            is_kept = _KEEPS_A_SIZE.fullmatch(cast[1]) and isinstance(value, int) and value >= 0
            return value if is_kept or not isinstance(value, int) else None
        if (arithmetic := _ARITHMETIC.fullmatch(code)) is None:
            # Here a global's name stands for what it holds, which is unknown.
            is_a_value = code in self._function.definitions or _NUMBER.fullmatch(code)
            return value_of(code) if is_a_value else None
        left, right = value_of(arithmetic[1]), value_of(arithmetic[3])
        if isinstance(left, int) and isinstance(right, int):
            result = _OPERATORS[arithmetic[2]](left, right)
            return result if left >= 0 and 0 <= result < _LARGEST else None
        if left is None or right is None:
            return None
        return next((each for each in (left, right) if isinstance(each, _Choice)), None)


def _equalities(conditions: Iterable[Condition]) -> dict[str, int]:
    equal = (each for each in conditions if each.comparison == ("==" if each.holds else "!="))
    return {each.left: int(each.right) for each in equal if _NUMBER.fullmatch(each.right)}


def _contradicts(conditions: Iterable[Condition], values: Mapping[str, int]) -> bool:
    return any(
        _COMPARISONS[comparison](values[left], int(right)) != holds
        for left, comparison, right, holds in conditions
        if left in values and comparison in _COMPARISONS and _NUMBER.fullmatch(right)
    )


def _settled(values: Iterable[Value | _Choice]) -> tuple[Value, ...]:
    return tuple(None if isinstance(each, _Choice) else each for each in values)
