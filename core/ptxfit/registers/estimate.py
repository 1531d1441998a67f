"""The estimated register count and its range. docs/method.md has the method."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Literal

from ptxfit.hardware.gpus import Gpu
from ptxfit.registers.budget import FEWEST, MOST, Budget, budget_of, step_from
from ptxfit.registers.cap import Cap
from ptxfit.registers.correction import Correction, fitted_correction
from ptxfit.registers.signals import signals_of
from ptxfit.registers.usage import Usage
from ptxfit.syntax.tree import Bounds

RegisterSource = Literal["declared", "estimated", "ptxas"]

# The figure is the one with the least expected error, less this much for being on the right step.
_WORTH_OF_THE_RIGHT_STEP = 0.15
_NEGLIGIBLE = 0.002
# The analysis is seldom this far above the truth.
_SURELY_SPILLS = 1.2


@dataclass(frozen=True, slots=True)
class Registers:
    """Registers per thread, where the figure came from, and the range that it is good for."""

    count: int
    source: RegisterSource
    low: int
    high: int


@lru_cache(maxsize=512)
def estimate(usage: Usage, gpu: Gpu, bounds: Bounds, cap: Cap, setmaxnreg: int | None) -> Registers:
    budget = budget_of(usage, gpu, bounds, cap)
    if (registers := certain(usage, budget, setmaxnreg)) is not None:
        return registers
    return corrected(signals_of(usage, budget), budget, fitted_correction())


def certain(usage: Usage, budget: Budget, setmaxnreg: int | None) -> Registers | None:
    """`setmaxnreg` is None without that instruction, else the most that it leaves the kernel."""
    cap = budget.cap
    if setmaxnreg is not None and cap.is_fixed:
        # The warps trade registers at run time, so the kernel starts with its whole budget.
        count = min(setmaxnreg, cap.registers)
    elif cap.is_fixed and cap.registers < MOST and budget.need >= cap.registers * _SURELY_SPILLS:
        count = cap.registers
    elif usage.is_empty:
        count = min(FEWEST, cap.registers)
    else:
        return None
    return Registers(count, "estimated", count, count)


def corrected(signals: list[float], budget: Budget, correction: Correction) -> Registers:
    likelihoods = correction.likelihoods(signals, budget)
    low, high = _shortest_range(likelihoods, correction.range_share)
    likely = {count: share for count, share in likelihoods.items() if share > _NEGLIGIBLE}
    by_step = dict.fromkeys(budget.steps, 0.0)
    for count, share in likely.items():
        by_step[step_from(budget.steps, count)] += share

    def loss(guess: int) -> float:
        error = sum([share * abs(guess - count) / count for count, share in likely.items()])
        return error - _WORTH_OF_THE_RIGHT_STEP * by_step[step_from(budget.steps, guess)]

    return Registers(min(range(low, high + 1), key=loss), "estimated", low, high)


def _shortest_range(likelihoods: dict[int, float], share: float) -> tuple[int, int]:
    counts, below = list(likelihoods), list(accumulate(likelihoods.values(), initial=0.0))
    ends = ((first, bisect_left(below, below[first] + share)) for first in range(len(counts)))
    _, _, low, high = min(
        (end - first, below[first] - below[end], counts[first], counts[end - 1])
        for first, end in ends
        if end < len(below)
    )
    return low, high


def shifted(registers: Registers, shift: int, cap: Cap) -> Registers:
    """`shift` is how far ptxas's last figure for the kernel was above that text's estimate."""
    if not shift:
        return registers
    low, count, high = (
        min(max(each + shift, FEWEST), cap.registers)
        for each in (registers.low, registers.count, registers.high)
    )
    return Registers(count, "estimated", low, high)
