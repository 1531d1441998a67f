"""Which functions of a module a kernel brings with it."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from ptxfit.registers.pressure import Call, Pressure
from ptxfit.syntax.program import Unit
from ptxfit.syntax.tree import Function


class CallGraph:
    def __init__(self, unit: Unit, pressures: Mapping[Function, Pressure]) -> None:
        self._unit = unit
        self._pressures = pressures

    def targets_of(self, call: Call) -> list[Function]:
        """Empty for a function of another module."""
        if call.callee is None:
            return self._address_taken
        callee = self._unit.function(call.callee)
        return [callee] if callee is not None and not callee.is_kernel else []

    def reached_from(self, kernel: Function, *, by_dead_calls: bool) -> list[Function]:
        """The functions that it calls or takes the address of, in the order of declaration."""
        reached: set[Function] = set()
        pending = [kernel]
        while pending:
            function = pending.pop()
            names = {free.name for free in function.free_names}
            if not by_dead_calls:
                live = {call.callee for call in self._pressures[function].calls}
                only_called = (names & self._unit.functions.keys()) - function.addresses_taken
                names -= only_called - live
            named = self._functions_behind(names)
            if any(call.callee is None for call in self._pressures[function].calls):
                named += self._address_taken
            pending += set(named) - reached
            reached.update(named)
        return sorted(reached, key=self._declaration_order.__getitem__) if reached else []

    @cached_property
    def _declaration_order(self) -> dict[Function | None, int]:
        return {function: at for at, function in enumerate(self._unit.functions.values())}

    @cached_property
    def _address_taken(self) -> list[Function]:
        unit = self._unit
        names = [name for each in unit.variables.values() for name in each.initializer_names]
        for function in filter(None, unit.functions.values()):
            names += function.addresses_taken
        return list(dict.fromkeys(self._functions_behind(names)))

    def _functions_behind(self, names: Iterable[str]) -> list[Function]:
        """The functions among `names`, and those in the tables among them."""
        unit = self._unit
        functions: list[Function] = []
        seen = set(names)
        pending = list(seen)
        while pending:
            name = pending.pop()
            if (function := unit.function(name)) is not None and not function.is_kernel:
                functions.append(function)
            elif (variable := unit.variables.get(name)) is not None:
                pending += set(variable.initializer_names) - seen
                seen.update(variable.initializer_names)
        return functions
