"""The estimated register count and its range.

docs/method.md outlines the model. Its limits and overheads were measured on ptxas 13.0 or tuned
against it, except for the three constants in `habits.py`, which are fitted.

1. `lowering.py` turns the PTX into steps on 32-bit words, and `liveness.py` finds the live ones.
2. `peaks.py` finds the most that are live in the text's order, the leanest and the fastest.
3. `usage.py` stacks each callee's peak, and its return address, on what is live across the call.
4. `budget.py` works out the need from the leanest peak, and the wish from the fastest. The goal is
   the first occupancy step that meets the need, or else the cap that the kernel states.
5. The count is the wish, so one more live value adds one register. Where that would pass the goal,
   the count stops a little short of the goal. There it follows an edit by half or not at all, and
   then jumps at the next step, as ptxas's count does.
6. The range grows with the registers that are not settled. A value is settled if it lives past a
   barrier or a block's end and cannot be computed again, so that no order does without it.
"""

from dataclasses import dataclass
from typing import Literal

from ptxfit.hardware.gpus import Gpu
from ptxfit.registers.budget import FEWEST, MOST, Budget, budget_of, step_from
from ptxfit.registers.cap import Cap
from ptxfit.registers.habits import Habits
from ptxfit.registers.usage import Usage
from ptxfit.syntax.tree import Bounds

RegisterSource = Literal["declared", "estimated", "ptxas"]

_FITTED = Habits()
# The need is seldom this far above the truth.
_SURELY_SPILLS = 1.2
# Held at a step, ptxas stops short of it by up to about this much.
_SHARE_SHORT_OF_A_STEP = 0.055
# Addresses, the counter and the reserved registers, which lie among values kept to one bank.
_BESIDE_ONE_BANK = 8
# A debug build keeps the order of the text, and works out each address in registers.
_DEBUG_FACTOR = 1.5
_DEBUG_OVERHEAD = 9
_LEAST_REACH = 1
_FEWEST_UNSETTLED = 6
# ptxas seldom aims past a step of which the need fills no more than this.
_WELL_WITHIN_A_STEP = 0.9
# It can miss the step that it aims at by this many, or fit a need that seems so many too large.
_LEEWAY_AT_A_STEP = 4
# Needing this many times what a large block allows, it often spills down to a far lower step.
_GIVES_UP = 1.5
_AFTER_GIVING_UP = 32


@dataclass(frozen=True, slots=True)
class Registers:
    """Registers per thread, where the figure came from, and the range that it is good for."""

    count: int
    source: RegisterSource
    low: int
    high: int


def estimate(
    usage: Usage,
    gpu: Gpu,
    bounds: Bounds,
    cap: Cap,
    setmaxnreg: int | None,
    habits: Habits = _FITTED,
) -> Registers:
    """Return the count that ptxas is likeliest to give a kernel, with a range.

    `setmaxnreg` is None without that instruction, else the most that it leaves the kernel.
    """
    budget = budget_of(usage, gpu, bounds, cap, habits)
    if (count := _certain_count(usage, budget, setmaxnreg)) is not None:
        return Registers(count, "estimated", count, count)
    count = min(max(round(_likeliest_count(usage, budget)), budget.floor), budget.cap.registers)
    unsettled = max(count - usage.traits.settled, _FEWEST_UNSETTLED)
    low, high = _range_around(count, round(_LEAST_REACH + habits.spread * unsettled), budget)
    return Registers(count, "estimated", low, high)


def shifted(registers: Registers, shift: int, cap: Cap) -> Registers:
    """`shift` is how far ptxas's last figure for the kernel was above that text's estimate."""
    if not shift:
        return registers
    low, count, high = (
        min(max(each + shift, FEWEST), cap.registers)
        for each in (registers.low, registers.count, registers.high)
    )
    return Registers(count, "estimated", low, high)


def _certain_count(usage: Usage, budget: Budget, setmaxnreg: int | None) -> int | None:
    """Return the count where it does not depend on how ptxas orders the kernel."""
    cap = budget.cap
    if setmaxnreg is not None and cap.is_fixed:
        # The warps trade registers at run time, so the kernel starts with its whole budget.
        return min(setmaxnreg, cap.registers)
    if cap.is_fixed and cap.registers < MOST and budget.need >= cap.registers * _SURELY_SPILLS:
        return cap.registers
    return min(FEWEST, cap.registers) if usage.is_empty else None


def _likeliest_count(usage: Usage, budget: Budget) -> float:
    if usage.is_debug:
        return _DEBUG_FACTOR * usage.peaks.plain + _DEBUG_OVERHEAD
    count = min(budget.wish, _held_at(budget.goal, budget.need))
    if not budget.in_one_bank:
        return count
    # It leaves every other register empty for these, as far as that costs no block.
    spread_out = 2 * budget.in_one_bank + _BESIDE_ONE_BANK
    step = step_from(budget.steps, max(count, budget.need))
    return max(count, min(spread_out, _held_at(step, budget.need)))


def _held_at(step: int, need: float) -> float:
    """Return the count of a kernel that would take more than this step if ptxas let it.

    The less room there is, the nearer to the step it ends, so the figure still follows an edit.
    """
    return step - min(max(step - need, 0) / 2, step * _SHARE_SHORT_OF_A_STEP)


def _range_around(count: int, reach: int, budget: Budget) -> tuple[int, int]:
    """Return the range's ends. They move inwards to even numbers, as most real counts are even."""
    low, high = _lowest(count - reach, budget), _highest(count, reach, budget)
    return max(low + low % 2, budget.floor), min(high - high % 2, budget.cap.registers)


def _lowest(low: int, budget: Budget) -> int:
    """Reach further down where ptxas may choose a lower step."""
    cap = budget.cap
    if cap.is_fixed:
        return low
    if cap.registers < MOST and budget.need >= _GIVES_UP * cap.registers:
        return min(low, _AFTER_GIVING_UP)
    return min(low, step_from(budget.steps, budget.need - _LEEWAY_AT_A_STEP))


def _highest(count: int, reach: int, budget: Budget) -> int:
    step = step_from(budget.steps, count)
    stays_on_its_step = not budget.cap.is_fixed and budget.need <= _WELL_WITHIN_A_STEP * step
    return min(count + reach, step + _LEEWAY_AT_A_STEP) if stays_on_its_step else count + reach
