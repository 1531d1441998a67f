"""All that is kept of one function's registers."""

from array import array
from typing import NamedTuple

from ptxfit.registers.flow import Block
from ptxfit.registers.forms import Kind
from ptxfit.registers.liveness import Liveness
from ptxfit.registers.lowering import lower
from ptxfit.registers.peaks import Schedule, Schedules
from ptxfit.registers.profile import Profile, profile_of
from ptxfit.registers.traits import Traits, traits_of
from ptxfit.syntax.tree import Body


class Call(NamedTuple):
    callee: str | None
    """None for a call through a register."""
    live_across: int


class Pressure(NamedTuple):
    profile: Profile
    traits: Traits
    calls: tuple[Call, ...]


def pressure_of(body: Body, blocks: list[Block], is_kernel: bool) -> Pressure:
    if not blocks:
        return Pressure(Profile(array("I"), array("I")), Traits(), ())
    machine = lower(body, blocks, is_kernel)
    schedules = Schedules(machine, Liveness(machine))
    profile = profile_of(body, machine, schedules.as_written)
    traits = traits_of(machine, schedules, body)
    return Pressure(profile, traits, _calls(body, schedules.as_written))


def _calls(body: Body, as_written: list[Schedule]) -> tuple[Call, ...]:
    calls: dict[str | None, int] = {}
    for block in as_written:
        if not any(form.kind == Kind.CALL for form in block.forms):
            continue
        for step, after in zip(block.steps, block.counts[1:], strict=True):
            if step.form.kind == Kind.CALL:
                target = body.instructions[step.at].callee()
                callee = target.name if target is not None and target.variable is None else None
                calls[callee] = max(calls.get(callee, 0), block.passing + after - len(step.writes))
    return tuple(Call(*each) for each in calls.items())
