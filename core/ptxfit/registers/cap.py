"""The most registers that ptxas may give a kernel."""

from typing import NamedTuple

from ptxfit.hardware.architecture import Architecture, warps_in
from ptxfit.hardware.limits import register_budget
from ptxfit.syntax.tree import Bounds


class Cap(NamedTuple):
    registers: int
    cause: str | None = None
    """The directive or setting that sets it; None for the hardware's own limit."""
    is_fixed: bool = False
    """It is stated outright, which `setmaxnreg` needs."""


def register_cap(sm: Architecture, bounds: Bounds, maxrregcount: int | None) -> Cap:
    def stated(registers: int, cause: str, is_fixed: bool) -> Cap:
        raised = max(registers, sm.min_register_cap or 1)
        if raised > sm.registers_per_thread:
            return Cap(sm.registers_per_thread)
        return Cap(raised, cause, is_fixed)

    threads = honoured_threads(sm, bounds)
    blocks = honoured_min_blocks(sm, bounds)
    maxnreg = bounds.maxnreg if (bounds.maxnreg or 0) <= sm.registers_per_thread else None
    if threads and blocks:
        budget = register_budget(sm, threads, blocks)
        if maxnreg is None or budget < maxnreg:
            return stated(budget, ".minnctapersm", True)
    if maxnreg is not None:
        # Alone it overrides the block size, even where that leaves the kernel unable to launch.
        return stated(maxnreg, ".maxnreg", True)
    if threads:
        directive = ".reqntid" if bounds.reqntid else ".maxntid"
        return stated(register_budget(sm, threads, 1), directive, False)
    if maxrregcount is not None and bounds.maxnreg is None:
        return stated(maxrregcount, "maxrregcount", True)
    return Cap(sm.registers_per_thread)


def honoured_min_blocks(sm: Architecture, bounds: Bounds) -> int | None:
    """`.minnctapersm`, unless ptxas ignores it."""
    threads, blocks = honoured_threads(sm, bounds), bounds.minnctapersm
    if threads is None or blocks is None:
        return None
    fits = blocks <= sm.blocks_per_sm and blocks * warps_in(threads) <= sm.warps_per_sm
    return blocks if fits else None


def honoured_threads(sm: Architecture, bounds: Bounds) -> int | None:
    """`.reqntid` or `.maxntid`, unless ptxas ignores it."""
    threads = bounds.reqntid or bounds.maxntid
    return threads if threads and warps_in(threads) <= sm.warps_per_sm else None
