"""Finds the instruction that touches a `wgmma`'s accumulators before they have been waited for."""

from ptxfit.causes.operands import values_read_by
from ptxfit.syntax.tree import Body, Symbol


def early_use_in(body: Body) -> tuple[int, int] | None:
    """Return the offsets of the first such instruction, in the order of the text."""
    in_flight = set[Symbol]()
    for each in body.instructions:
        name = each.opcode.name
        if name == "wgmma" and "wait_group" in each.opcode.modifiers:
            in_flight.clear()
        elif name == "wgmma":
            in_flight.update(each.written())
        elif name == "mov":  # Compilers copy them around each statement of inline assembly.
            is_a_copy = not in_flight.isdisjoint(values_read_by(each))
            in_flight.update(each.written() if is_a_copy else ())
        elif in_flight and not in_flight.isdisjoint((*values_read_by(each), *each.written())):
            return each.start, each.end
    return None
