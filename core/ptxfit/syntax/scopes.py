"""Binds the names in a function to its variables and labels.

A variable counts from its declaration on. A label counts for its whole block, so a name that is
no variable waits for its block to close. What is still open at the end is left to the module.
"""

from collections.abc import Container, Iterable, Mapping
from itertools import filterfalse, repeat
from typing import NamedTuple

from ptxfit.syntax.tree import Block, Label, Operand, Symbol, Variable

_DIGITS = "0123456789"
_LONGEST_INDEX = 20
_LONGEST_PREFIX = 200
_INDEXES = [*map(str, range(2048))]


class OpenName(NamedTuple):
    symbol: Symbol
    """Its variable, if it has one, is a range that is too short for it."""
    statement_start: int


def range_member(name: str, ranges: Mapping[str, Variable]) -> tuple[Variable, int] | None:
    """The range that `name` is spelled like a member of, and its index, which may be too high."""
    shortest = max(len(name.rstrip(_DIGITS)), len(name) - _LONGEST_INDEX)
    for length in range(shortest, len(name)):
        if (variable := ranges.get(name[:length])) is not None:
            return variable, int(name[length:])
    return None


def is_excused(name: str, damaged: Container[str]) -> bool:
    """Whether a broken declaration may have meant `name`: it got as far as a prefix of it."""
    lengths = range(min(len(name), _LONGEST_PREFIX) + 1)
    return name in damaged or any(name[:length] in damaged for length in lengths)


def has_namesakes(block: Block) -> bool:
    """Whether two of its declarations may spell the same name."""
    single = [each.name for each in block.variables if each.count is None]
    ranges = [each for each in block.variables if each.count is not None]
    stems = {each.name.rstrip(_DIGITS) for each in ranges}
    if len(set(single)) < len(single) or len(stems) < len(ranges):
        return True
    by_name = {each.name: each for each in ranges}
    members = filter(None, (range_member(name, by_name) for name in single))
    return any(index < (variable.count or 0) for variable, index in members)


class Scope:
    """One pair of braces."""

    __slots__ = (
        "block",
        "inherited",
        "labels",
        "open_names",
        "open_symbols",
        "operand_tables",
        "parent",
        "ranges",
        "symbols",
        "variables",
    )

    def __init__(self, parent: "Scope | None", block: Block, earlier: "Scope | None") -> None:
        """`earlier` is the same scope before an edit. This takes its symbols and operands."""
        self.parent = parent
        self.block = block
        self.variables: dict[str, Variable] = {}
        """By name. A range that is spelled out is here once for each member."""
        self.ranges: dict[str, Variable] = {}
        self.labels: dict[str, Label] = {}
        self.open_names: dict[str, OpenName] = {}
        self.inherited: list[OpenName] = []
        self.symbols: dict[str, Symbol] = earlier.symbols if earlier else {}
        self.open_symbols: dict[str, Symbol] = earlier.open_symbols if earlier else {}
        self.operand_tables: dict[int, dict[str, Operand]] = (
            earlier.operand_tables if earlier else {}
        )

    @property
    def operands(self) -> dict[str, Operand]:
        """Those built here since the last declaration, by their text."""
        return self.operand_tables.setdefault(len(self.block.variables), {})

    def declare(self, variable: Variable, spells_it_out: bool = False) -> None:
        """Spelling a range out puts its members in `variables`, where they are quick to find."""
        self.block.variables.append(variable)
        if variable.count is None:
            self.variables[variable.name] = variable
            return
        self.ranges[variable.name] = variable
        if spells_it_out:
            indexes = [*_INDEXES[: variable.count], *map(str, range(len(_INDEXES), variable.count))]
            names = f" {variable.name}".join(["", *indexes]).split()
            self.variables.update(zip(names, repeat(variable)))

    def not_declared_around(self, words: Iterable[str]) -> Iterable[str]:
        """It may keep a few that `resolve` finds."""
        scope = self.parent
        while scope is not None:
            if scope.variables:
                words = filterfalse(scope.variables.__contains__, words)
            scope = scope.parent
        return words

    def add_label(self, label: Label) -> None:
        self.labels[label.name] = label
        self.block.labels[label.name] = label.start

    def resolve(self, name: str, statement_start: int) -> Symbol:
        """It may be asked after later declarations, and after the block has closed."""
        scope: Scope | None = self
        outgrown = None
        while scope is not None:
            variable, own_name = scope.variables.get(name), name
            if variable is None and scope.ranges and (member := range_member(name, scope.ranges)):
                if member[1] < (member[0].count or 0):
                    variable, own_name = member[0], f"{member[0].name}{member[1]}"  # `%r01`
                else:
                    outgrown = outgrown or member[0]
            if variable is not None and variable.start < statement_start:
                if own_name not in scope.symbols:
                    scope.symbols[own_name] = Symbol(own_name, variable)
                return scope.symbols[own_name]
            scope = scope.parent
        if name not in self.open_names:
            symbol = self.open_symbols.setdefault(name, Symbol(name))
            # Past its range's end it is an error, but still a register to the estimate.
            symbol.variable, symbol.label = outgrown, None
            self.open_names[name] = OpenName(symbol, statement_start)
        return self.open_names[name].symbol

    def forget_statement(self, start: int) -> None:
        """The names in a statement that did not parse may be no names at all."""
        names = self.open_names
        while names and next(reversed(names.values())).statement_start == start:
            names.popitem()

    def close(self) -> list[OpenName]:
        """Bind what names this block's labels, and return the rest."""
        still_open = []
        for each in (*self.open_names.values(), *self.inherited):
            each.symbol.label = self.labels.get(each.symbol.name)
            if each.symbol.label is None:
                still_open.append(each)
        return still_open
