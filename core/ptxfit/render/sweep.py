"""A sweep as a table, and its trials as the titles of fixes."""

from collections.abc import Sequence

from ptxfit.model.fit import Fit
from ptxfit.model.kernel import Bound
from ptxfit.queries.sweep import Sweep
from ptxfit.render.descriptions import bound_mark
from ptxfit.render.tables import cells_of, tabulated
from ptxfit.wording import counted

_HEADINGS = ("Bound", "Registers", "Spill stores", "Spill loads", "Blocks/SM", "Occupancy")


def sweep_table(sweep: Sweep) -> tuple[list[Sequence[str]], str]:
    rows = [cells_of(sweep.fit) | {"Bound": "as it is", "In CUDA": ""}]
    for each in sweep.trials:
        cells = {} if each.fit is None else cells_of(each.fit)
        rows.append(cells | {"Bound": _written(each.bound, sweep.fit), "In CUDA": each.bound.cuda})
    return tabulated(_HEADINGS if sweep.fit.terms.is_source else (*_HEADINGS, "In CUDA"), rows)


def failures(sweep: Sweep) -> list[str]:
    failed = (each for each in sweep.trials if each.failure)
    return [f"{_written(each.bound, sweep.fit)}: {each.failure}" for each in failed]


def fix_title(bound: Bound, fit: Fit, as_it_is: Fit) -> str:
    """Return the title of the fix that applies `bound`, under which the kernel has `fit`."""
    title = f"Apply {_written(bound, fit)}: {outcome_of(fit)}"
    if not fit.terms.is_source:
        return f"{title} ({bound.cuda})"
    is_new = fit.resources.bounds.maxntid != as_it_is.resources.bounds.maxntid
    is_a_guess = is_new and as_it_is.result.launch.threads_source not in ("source", "comment")
    return f"{title}; no larger block launches" if is_a_guess else title


def outcome_of(fit: Fit) -> str:
    occupancy = fit.result.occupancy
    assert fit.exact is not None
    assert occupancy is not None
    spills = f"{fit.exact.spilled} B of spills" if fit.exact.spilled else "no spills"
    blocks = bound_mark(occupancy) + counted(occupancy.blocks_per_sm, "block")
    return f"{fit.result.registers.count} regs, {spills}, {blocks}/SM on {fit.gpu.name}"


def _written(bound: Bound, fit: Fit) -> str:
    return bound.cuda if fit.terms.is_source else bound.directive
