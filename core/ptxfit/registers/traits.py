"""The figures of one function from which its register count is estimated, on any GPU."""

from typing import NamedTuple

from ptxfit.registers.forms import Form
from ptxfit.registers.machine import Machine
from ptxfit.registers.one_bank import OneBank, one_bank_of
from ptxfit.registers.peaks import Schedules
from ptxfit.syntax.tree import Body

# Its accumulators start at R24, and ptxas reserves two more.
_BELOW_WGMMA = 26


class Peaks(NamedTuple):
    """The most registers that are live at once, in three orders."""

    plain: int = 0
    """That of the text."""
    leanest: int = 0
    fastest: int = 0


class Traits(NamedTuple):
    peaks: Peaks = Peaks()
    settled: int = 0
    """Those that no order and no recomputing can do without."""
    one_bank: OneBank = OneBank()
    least: int = 0
    """What its widest `wgmma` takes by itself."""
    steps: int = 0


def traits_of(machine: Machine, schedules: Schedules, body: Body) -> Traits:
    plain = max(each.peak for each in schedules.as_written)
    with_wgmma = (each for each in schedules.as_written if any(map(_is_wgmma, each.forms)))
    steps = (step for block in with_wgmma for step in block.steps)
    accumulators = [len(step.writes) for step in steps if _is_wgmma(step.form)]
    leanest = schedules.leanest()
    return Traits(
        Peaks(plain, leanest.peak, schedules.fastest(body, leanest)),
        schedules.settled(leanest),
        one_bank_of(machine, schedules),
        least=_BELOW_WGMMA + max(accumulators) if any(accumulators) else 0,
        steps=sum(map(len, machine.steps)),
    )


def _is_wgmma(form: Form) -> bool:
    return form.name == "wgmma"
