"""The peak of live registers in one function, and what is live across each of its calls."""

from typing import NamedTuple

from ptxfit.registers.flow import Block
from ptxfit.registers.liveness import live_slots
from ptxfit.registers.values import values_of
from ptxfit.syntax.tree import Body


class Call(NamedTuple):
    callee: str | None
    """None for a call through a register."""
    live_across: int


class Pressure(NamedTuple):
    peak: int
    calls: tuple[Call, ...]


def pressure_of(body: Body, blocks: list[Block], is_kernel: bool) -> Pressure:
    values = values_of(body, is_kernel)
    live = live_slots(blocks, values.accesses, values.slots)
    calls: dict[str | None, int] = {}
    for block in blocks:
        for index in range(block.start, block.end):
            instruction = body.instructions[index]
            if instruction.opcode.name == "call":
                target = instruction.callee()
                callee = target.name if target is not None and target.variable is None else None
                calls[callee] = max(calls.get(callee, 0), live[index])
    return Pressure(max(live, default=0), tuple(Call(*each) for each in calls.items()))
