"""The sum of `.reg` declarations. These registers are virtual: the hardware uses far fewer."""

from collections.abc import Iterable
from dataclasses import dataclass

from ptxfit.syntax.tree import Variable


@dataclass(frozen=True, slots=True)
class Declared:
    registers: int
    """In 32-bit slots."""
    predicates: int


def slots_of(register: Variable) -> int:
    """The 32-bit slots of one name. Predicates have a file of their own."""
    return 0 if register.type == "pred" else register.lanes * max(1, register.element_bytes // 4)


def count_declared(registers: Iterable[Variable]) -> Declared:
    slots = predicates = 0
    for register in registers:
        names = 1 if register.count is None else register.count
        slots += names * slots_of(register)
        predicates += names * register.lanes if register.type == "pred" else 0
    return Declared(slots, predicates)
