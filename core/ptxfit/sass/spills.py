"""Tells spills from a function's other uses of local memory.

Only recent versions of nvdisasm mark them, and only the first few hundred. But spill slots are at
the top of the frame, and ptxas says how many bytes go to them and come back.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ptxfit.hardware.architecture import REGISTER_BYTES
from ptxfit.sass.operands import Operation, data_width
from ptxfit.sass.printout import Row

_MARK = "SpillRefill"
_IN_THE_FRAME = re.compile(r"\[R1(?:\+0x([0-9a-f]{1,8}))?\]")
_SMALL_SIZES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2}


class Spill(NamedTuple):
    """In bytes per thread."""

    stored: int = 0
    loaded: int = 0

    def plus(self, other: "Spill") -> "Spill":
        return Spill(self.stored + other.stored, self.loaded + other.loaded)


NO_SPILL = Spill()


def spills_in(rows: Sequence[Row], operations: Sequence[Operation], total: Spill) -> list[Spill]:
    """For each row of one function, of which ptxas reports `total`."""
    chosen = {at for at, row in enumerate(rows) if _MARK in row.notes}
    slots = [
        (int(found[1] or "0", 16), at)
        for at, row in enumerate(rows)
        if operations[at].name in ("STL", "LDL") and (found := _IN_THE_FRAME.search(row.text))
    ]
    so_far, above = NO_SPILL, set()
    for _, accesses in groupby(sorted(slots, reverse=True), key=lambda slot: slot[0]):
        for _, at in accesses:
            so_far = so_far.plus(_moved_by(operations[at]))
            above.add(at)
        if so_far == total:
            chosen |= above
    return [_moved_by(each) if at in chosen else NO_SPILL for at, each in enumerate(operations)]


def _moved_by(operation: Operation) -> Spill:
    modifiers = operation.opcode.split(".")[1:]
    sizes = (_SMALL_SIZES[each] for each in modifiers if each in _SMALL_SIZES)
    size = next(sizes, REGISTER_BYTES * data_width(modifiers))
    if operation.name.startswith("ST"):
        return Spill(stored=size)
    return Spill(loaded=size) if operation.name.startswith("LD") else NO_SPILL
