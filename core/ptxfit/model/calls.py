"""Which functions of a module a kernel brings with it."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache, cached_property, partial
from typing import Generic, TypeVar

from ptxfit.registers.pressure import Call, Pressure
from ptxfit.syntax.program import Unit
from ptxfit.syntax.tree import Function

_Node = TypeVar("_Node", bound=Hashable)
_MOST_SHORTCUTS = 16


class Reach(Generic[_Node]):
    """Finds all that chains of edges lead to. What many searches run into is walked only once."""

    def __init__(self, edges: Callable[[_Node], Iterable[_Node]]) -> None:
        self.edges = edges
        self._seen: set[_Node] = set()
        self._below: dict[_Node, set[_Node]] = {}

    def of(self, roots: Iterable[_Node], takes_shortcuts: bool = True) -> set[_Node]:
        """Return the roots, and all that they lead to."""
        reached, frontier = set[_Node](), set(roots)
        while frontier:
            if takes_shortcuts and len(familiar := frontier & self._seen) <= _MOST_SHORTCUTS:
                reached.update(*map(self._all_below, familiar))
            reached |= (frontier := frontier - reached)
            self._seen |= frontier
            frontier = set().union(*map(self.edges, frontier)) - reached
        return reached

    def _all_below(self, node: _Node) -> set[_Node]:
        if node not in self._below:
            if len(self._below) > _MOST_SHORTCUTS:
                self._below.clear()
            self._below[node] = self.of([node], takes_shortcuts=False)
        return self._below[node]


class CallGraph:
    def __init__(self, unit: Unit, pressures: Mapping[Function, Pressure]) -> None:
        self._unit = unit
        self._pressures = pressures

    def targets_of(self, call: Call) -> list[Function]:
        """Return the functions that a call can go to: none, if its callee is in another module."""
        if call.callee is None:
            return self._address_taken
        return self._functions_named([call.callee])

    def reach(self, *, by_dead_calls: bool, by_address: bool) -> Reach[Function]:
        return Reach(cache(partial(self._brought_in_by, by_dead_calls, by_address)))

    def _brought_in_by(
        self, by_dead_calls: bool, by_address: bool, function: Function
    ) -> frozenset[Function]:
        live = {call.callee for call in self._pressures[function].calls}
        names = {free.name for free in function.free_names}
        called = (names & self._unit.functions.keys()) - function.addresses_taken
        named = self._functions_named(called if by_dead_calls else called & live)
        # A kernel that touches one function's address gets all that have one.
        if None in live or (by_address and self._addresses_in(names - called)):
            named += self._address_taken
        return frozenset(named)

    @cached_property
    def _address_taken(self) -> list[Function]:
        functions = filter(None, self._unit.functions.values())
        names = (name for function in functions for name in function.addresses_taken)
        return self._addresses_in({*names, *self._unit.variables})

    def _addresses_in(self, names: set[str]) -> list[Function]:
        """Return the functions among `names`, and those in the tables among them."""
        tables = (self._unit.variables[name] for name in names & self._unit.variables.keys())
        listed = (name for table in tables for name in table.initializer_names)
        return self._functions_named(sorted({*names, *listed}))

    def _functions_named(self, names: Iterable[str]) -> list[Function]:
        functions = (self._unit.function(name) for name in names)
        return [each for each in functions if each is not None and not each.is_kernel]
