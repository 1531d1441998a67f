"""Which functions of a module a kernel brings with it."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from ptxfit.registers.pressure import Call, Pressure
from ptxfit.syntax.program import Unit
from ptxfit.syntax.tree import Function

# The driver provides these, and ptxas knows it.
_SYSTEM_CALLS = ("vprintf", "vfprintf", "malloc", "free", "__assertfail")


class CallGraph:
    def __init__(self, unit: Unit, pressures: Mapping[Function, Pressure]) -> None:
        self._unit = unit
        self._pressures = pressures

    def targets_of(self, call: Call) -> list[Function]:
        """Empty for a function of another module."""
        if call.callee is None:
            return self._address_taken
        return self._functions_named([call.callee])

    def reached_from(
        self, kernel: Function, *, by_dead_calls: bool, by_address: bool
    ) -> list[Function]:
        """The functions that ptxas builds into the kernel, in the order of declaration."""
        unit = self._unit
        reached: set[Function] = set()
        pending = [kernel]
        while pending:
            function = pending.pop()
            live = {call.callee for call in self._pressures[function].calls}
            names = {free.name for free in function.free_names}
            called = (names & unit.functions.keys()) - function.addresses_taken
            named = self._functions_named(called if by_dead_calls else called & live)
            # A kernel that touches one function's address gets all that have one.
            if None in live or (by_address and self._addresses_in(names - called)):
                named += self._address_taken
            pending += set(named) - reached
            reached.update(named)
        return sorted(reached, key=self._declaration_order.__getitem__) if reached else []

    def external_names(self, callers: Iterable[Function]) -> tuple[str, ...]:
        """The functions that `callers` name, and that the module declares but does not define."""
        unit = self._unit
        names = (free.name for each in callers for free in each.free_names)
        undefined = (name for name in names if name in unit.functions and not unit.function(name))
        return tuple(name for name in dict.fromkeys(undefined) if name not in _SYSTEM_CALLS)

    @cached_property
    def exports_functions(self) -> bool:
        """As nvcc's output does with `-rdc`."""
        functions = filter(None, self._unit.functions.values())
        return any(each.is_visible and not each.is_kernel for each in functions)

    @cached_property
    def _declaration_order(self) -> dict[Function | None, int]:
        return {function: at for at, function in enumerate(self._unit.functions.values())}

    @cached_property
    def _address_taken(self) -> list[Function]:
        functions = filter(None, self._unit.functions.values())
        names = (name for function in functions for name in function.addresses_taken)
        return self._addresses_in({*names, *self._unit.variables})

    def _addresses_in(self, names: set[str]) -> list[Function]:
        """The functions among `names`, and those in the tables among them."""
        tables = (self._unit.variables[name] for name in names & self._unit.variables.keys())
        listed = (name for table in tables for name in table.initializer_names)
        return self._functions_named(sorted({*names, *listed}))

    def _functions_named(self, names: Iterable[str]) -> list[Function]:
        functions = (self._unit.function(name) for name in names)
        return [each for each in functions if each is not None and not each.is_kernel]
