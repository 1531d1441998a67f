"""A sweep in words, for the command line and the editor alike."""

from ptxfit.analysis.descriptions import (
    RESOURCE_NAMES,
    memory_cells,
    outcome_cells,
    register_figure,
)
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.sweep import Sweep, must_keep_its_cap
from ptxfit.wording import listed

_HEADINGS = (
    "Bound",
    "Registers",
    "Spill stores",
    "Spill loads",
    "Blocks/SM",
    "Occupancy",
    "In CUDA",
)


def sweep_table(sweep: Sweep) -> tuple[list[tuple[str, ...]], str]:
    """Rows, and their alignments."""
    rows = [_HEADINGS, ("as it is", *_cells(sweep.fit), "")]
    rows += ((each.bound.directive, *_cells(each.fit), each.bound.cuda) for each in sweep.trials)
    return rows, "<>>>>><"


def outcome_of(fit: Fit) -> str:
    assert fit.exact is not None
    blocks = outcome_cells(fit)[0]
    return (
        f"{fit.result.registers.count} regs, "
        f"{f'{fit.exact.spilled} B of spills' if fit.exact.spilled else 'no spills'}, "
        f"{blocks} block{'' if blocks.lstrip('≤') == '1' else 's'}/SM on {fit.gpu.name}"
    )


def failures(sweep: Sweep) -> list[str]:
    return [f"{each.bound.directive}: {each.failure}" for each in sweep.trials if each.failure]


def why_no_bounds(fit: Fit) -> str:
    occupancy = fit.result.occupancy
    if fit.exact is None or occupancy is None:
        return "ptxas gave no figures for this kernel, so no bound can be tried."
    if must_keep_its_cap(fit):
        return "No bound is tried: setmaxnreg shares out the kernel's cap, and may hang on a lower."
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
