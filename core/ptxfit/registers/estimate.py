"""From the peak of live registers to a guess at ptxas's count. docs/registers.md has the method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from ptxfit.registers.cap import Cap
from ptxfit.registers.pressure import Call, Pressure
from ptxfit.syntax.tree import Function

RegisterSource = Literal["declared", "estimated", "ptxas"]

# The stack pointer, the two that ptxas reserves, and temporaries that PTX does not show.
_OVERHEAD = 6
_EMPTY_KERNEL = 4
# The calling convention's floor, wherever ptxas cannot see every callee's needs.
_WITH_OPAQUE_CALL = 24
_RETURN_ADDRESS = 2


@dataclass(frozen=True, slots=True)
class Registers:
    """Registers per thread, where the figure came from, and the range that it is good for."""

    count: int
    source: RegisterSource
    low: int
    high: int


def registers_wanted(
    kernel: Function,
    pressures: Mapping[Function, Pressure],
    targets_of: Callable[[Call], list[Function]],
) -> int:
    """What the kernel would take with no cap. A callee's peak stacks on what lives across it."""
    peaks: dict[Function, int] = {}
    in_progress: set[Function] = set()
    has_opaque_call = False
    stack = [kernel]
    while stack:
        function = stack[-1]
        calls = [(call, targets_of(call)) for call in pressures[function].calls]
        if function not in in_progress:
            in_progress.add(function)
            stack += {each: None for _, to in calls for each in to if each not in in_progress}
            continue
        stack.pop()
        if function in peaks:
            continue
        peak = pressures[function].peak
        for call, targets in calls:
            is_recursive = any(target not in peaks for target in targets)
            has_opaque_call |= is_recursive or not targets or call.callee is None
            deepest = max((peaks.get(target, 0) for target in targets), default=0)
            peak = max(peak, call.live_across + deepest + _RETURN_ADDRESS)
        peaks[function] = peak
    wanted = peaks[kernel] + _OVERHEAD if peaks[kernel] else _EMPTY_KERNEL
    return max(wanted, _WITH_OPAQUE_CALL) if has_opaque_call else wanted


def estimate(wanted: int, cap: Cap, setmaxnreg: int | None, shift: int = 0) -> Registers:
    """`setmaxnreg` is None without that instruction, else the most that it leaves the kernel.

    `shift` is how far ptxas's last figure for this kernel was above the estimate of that text.
    """
    if setmaxnreg is not None and cap.is_fixed:
        # The warps trade registers at run time, so the kernel starts with its whole budget.
        wanted = setmaxnreg
    count = min(wanted, cap.registers)
    count = min(max(count + shift, _EMPTY_KERNEL), cap.registers)
    third = (count + 1) // 3
    return Registers(count, "estimated", count - third, min(count + third, cap.registers))
