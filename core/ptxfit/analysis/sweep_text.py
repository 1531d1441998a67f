"""A sweep in words, for the command line and the editor alike."""

from ptxfit.analysis.descriptions import (
    RESOURCE_NAMES,
    bound_mark,
    memory_cells,
    outcome_cells,
    register_figure,
)
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.sweep import Named, Sweep, must_keep_its_cap
from ptxfit.wording import counted, listed

_HEADINGS = (
    "Bound",
    "Registers",
    "Spill stores",
    "Spill loads",
    "Blocks/SM",
    "Occupancy",
    "In CUDA",
)


def sweep_table(sweep: Sweep[Named], in_source: bool = False) -> tuple[list[tuple[str, ...]], str]:
    """Rows, and their alignments."""
    rows = [_HEADINGS, ("as it is", *_cells(sweep.fit), "")]
    rows += ((each.bound.directive, *_cells(each.fit), each.bound.cuda) for each in sweep.trials)
    if in_source:
        return [*(row[:-1] for row in rows[:2]), *((r[-1], *r[1:-1]) for r in rows[2:])], "<>>>>>"
    return rows, "<>>>>><"


def outcome_of(fit: Fit) -> str:
    occupancy = fit.result.occupancy
    assert fit.exact is not None
    assert occupancy is not None
    spills = f"{fit.exact.spilled} B of spills" if fit.exact.spilled else "no spills"
    blocks = bound_mark(occupancy) + counted(occupancy.blocks_per_sm, "block")
    return f"{fit.result.registers.count} regs, {spills}, {blocks}/SM on {fit.gpu.name}"


def failures(sweep: Sweep[Named], in_source: bool = False) -> list[str]:
    return [
        f"{bound.cuda if in_source else bound.directive}: {failure}"
        for bound, _, failure in sweep.trials
        if failure
    ]


def why_no_bounds(fit: Fit) -> str:
    occupancy = fit.result.occupancy
    if fit.exact is None or occupancy is None:
        return "ptxas gave no figures for this kernel, so no bound can be tried."
    if must_keep_its_cap(fit):
        return "No bound is tried: setmaxnreg shares out the kernel's cap, so a lower one can hang."
    others = [RESOURCE_NAMES[each] for each in occupancy.limiters if each != "registers"]
    if others:
        return f"No bound would gain a block, as the kernel is limited by {listed(others)}."
    return "No bound would gain a block, as ptxas takes no cap that is low enough."


def _cells(fit: Fit | None) -> tuple[str, ...]:
    if fit is None:
        return ("-",) * 5
    loads = "-" if fit.exact is None else f"{fit.exact.reloaded} B"
    return (
        register_figure(fit.result.registers),
        memory_cells(fit)[0],
        loads,
        *outcome_cells(fit)[:2],
    )
