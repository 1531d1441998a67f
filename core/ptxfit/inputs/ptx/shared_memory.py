"""A kernel's static shared memory, laid out in ptxas's order. Order decides the padding."""

from typing import NamedTuple

from ptxfit.hardware.architecture import round_up
from ptxfit.syntax.program import Unit
from ptxfit.syntax.tree import Function, Variable

_LEAST_DYNAMIC_ALIGNMENT = 16
_DYNAMIC_SIZE = "%dynamic_smem_size"


class SharedMemory(NamedTuple):
    static: int
    uses_dynamic: bool


class SharedLayout:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        variables = [*unit.variables.values(), *unit.ranges.values()]
        shared = [each for each in variables if each.space == "shared"]
        self._order = {variable: index for index, variable in enumerate(shared)}
        # Any dynamic array in the module pads every kernel, whether it uses that array or not.
        dynamic = [each.alignment for each in shared if each.elements is None]
        self._end_alignment = max(_LEAST_DYNAMIC_ALIGNMENT, *dynamic) if dynamic else 1

    def is_used_by(self, function: Function) -> bool:
        """Return whether the function has any bearing on the layout of a kernel that calls it."""
        named = (self._unit.variable(free.name) for free in function.free_names)
        is_dynamic = _DYNAMIC_SIZE in function.special_registers
        return bool(function.shared) or is_dynamic or any(each in self._order for each in named)

    def of(self, kernel: Function, callees: list[Function]) -> SharedMemory:
        functions = [kernel, *callees]
        names = {free.name for function in functions for free in function.free_names}
        named = (self._unit.variable(name) for name in names) if self._order else ()
        of_module = sorted(
            (each for each in named if each is not None and each in self._order),
            key=self._order.__getitem__,
        )
        exported = [each for each in of_module if each.linkage in ("visible", "weak")]
        layout = [
            *exported,
            *_own([kernel], used=True),
            *(each for each in of_module if each.linkage not in ("visible", "weak")),
            *_own(callees, used=True),
            *_own(functions, used=False),
        ]
        if self._unit.is_debug:
            layout.sort(key=lambda variable: -variable.alignment)
        size = 0
        for variable in layout:
            if variable.elements is not None:
                size = round_up(size, variable.alignment) + variable.size
        uses_dynamic = any(each.elements is None for each in layout)
        uses_dynamic |= any(_DYNAMIC_SIZE in each.special_registers for each in functions)
        if uses_dynamic or not self._unit.is_debug:
            size = round_up(size, self._end_alignment)
        return SharedMemory(size, uses_dynamic)


def _own(functions: list[Function], used: bool) -> list[Variable]:
    return [
        each.variable for function in functions for each in function.shared if each.used == used
    ]
