"""A sweep as a table with its advice, and its trials as the titles of fixes."""

from collections.abc import Iterator, Sequence

from ptxfit.grouping import grouped
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import name_among
from ptxfit.queries.bounds import SHARED_SPILLING
from ptxfit.queries.sweep import Effect, Sweep, Trial
from ptxfit.render.descriptions import bound_mark, launch_sentence, resident_grid_sentence
from ptxfit.render.tables import Cells, cells_of, tabulated
from ptxfit.wording import byte_size, counted, listed, listed_up_to, percent, printable

_HEADINGS = ("Bound", "Registers", "Spill stores", "Spill loads", "Blocks/SM", "Occupancy")
_PRAGMA = "pragma"
_MOST_LOSSES = 2


def sweep_cells(sweep: Sweep) -> tuple[Sequence[str], list[Cells]]:
    """Return the headings and the rows. The first row is the kernel as it is."""
    rows = [cells_of(sweep.fit) | {"Bound": "as it is", "In CUDA": ""}]
    for each in sweep.trials:
        cells = {} if each.fit is None else cells_of(each.fit)
        rows.append(cells | {"Bound": written(each, sweep, _PRAGMA), "In CUDA": each.bound.cuda})
    return _HEADINGS if sweep.fit.terms.is_source else (*_HEADINGS, "In CUDA"), rows


def sweep_table(sweep: Sweep) -> tuple[list[Sequence[str]], str]:
    return tabulated(*sweep_cells(sweep))


def failures(sweep: Sweep) -> list[str]:
    by_cause = grouped(
        (each.failure, written(each, sweep)) for each in sweep.trials if each.failure
    )
    return [f"{listed_up_to(_MOST_LOSSES, bounds)}: {cause}" for cause, bounds in by_cause.items()]


def conclusions(sweep: Sweep) -> list[str]:
    """Say what each row costs elsewhere, and then which row to take."""
    costly = (each for each in sweep.trials if each.losses)
    sentences = [f"Under {written(each, sweep)}, {_losses(each, sweep)}." for each in costly]
    return [*on_the_pragma(sweep), *sentences, recommendation(sweep)] if sweep.trials else []


def on_the_pragma(sweep: Sweep) -> list[str]:
    moved = "the spills that it moves to shared memory are not counted"
    is_used = any(each.bound.spills_to_shared for each in sweep.trials)
    return [f"The pragma is {SHARED_SPILLING}; {moved}."] if is_used else []


def cost_elsewhere(trial: Trial, sweep: Sweep) -> str:
    """Say in a few words what else gets worse under a bound, if anything does."""
    if not trial.losses:
        return ""
    if len(trial.losses) == 1:
        return f"But {_loss(trial.losses[0], sweep)}."
    return f"But {len(trial.losses)} other instances, GPUs or launches get worse."


def recommendation(sweep: Sweep) -> str:
    fit, best = sweep.fit, sweep.recommended
    if best is not None and isinstance(effect := best.effect, Effect):
        changes = listed(list(_changes(effect)))
        sentences = [f"Recommended: {written(best, sweep)}, which {changes}."]
        if _gets_a_first_bound(effect.before, effect.after):
            sentences.append("Larger blocks will then fail to launch.")
        is_moot = effect.gain > 0 and resident_grid_sentence(fit)
        return " ".join([*sentences, is_moot or "Time the kernel to be sure."])
    if all(each.failure for each in sweep.trials):
        return "No bound is recommended, as none could be measured."
    if fit.result.launch.threads_source == "assumed":
        return f"No bound is recommended for {launch_sentence(fit)}. Give the size first."
    if not fit.knows_every_limit and not fit.spilled:
        return "No bound is recommended, as the blocks are only an upper bound."
    return "No bound is worth applying: each gains nothing, or costs spills or blocks somewhere."


def fix_title(trial: Trial, sweep: Sweep) -> str:
    """Return the title of the fix that applies a trial's bound, with all that it does."""
    before, after = sweep.fit, trial.fit
    assert after is not None
    whose = f" for {_name_of(sweep.kernel.name, sweep)}" if len(sweep.group) > 1 else ""
    title = f"Apply {written(trial, sweep)}: {outcome_of(after)}{whose}"
    if after.ratio < before.ratio:
        title += f", down from {_blocks(before)}"
    if (more := after.result.static_shared - before.result.static_shared) > 0:
        title += f", with {byte_size(more)} more shared memory"
    if trial.losses:
        title += f"; but {_losses(trial, sweep)}"
    elif len(sweep.group) > 1:
        title += "; no other instance gets worse"
    if _gets_a_first_bound(before, after):
        title += "; larger blocks will fail to launch"
    return (
        title if after.terms.is_source or not trial.bound.cuda else f"{title} ({trial.bound.cuda})"
    )


def outcome_of(fit: Fit) -> str:
    spills = f"{fit.spilled} B of spills" if fit.spilled else "no spills"
    return f"{fit.result.registers.count} regs, {spills}, {_blocks(fit)}/SM on {fit.gpu.name}"


def written(trial: Trial, sweep: Sweep, pragma: str = SHARED_SPILLING) -> str:
    bound = trial.bound.cuda if sweep.fit.terms.is_source else trial.bound.directive
    return " + ".join(filter(None, (bound, pragma if trial.bound.spills_to_shared else "")))


def _gets_a_first_bound(before: Fit, after: Fit) -> bool:
    return after.resources.bounds.maxntid != before.resources.bounds.maxntid


def _blocks(fit: Fit) -> str:
    occupancy = fit.result.occupancy
    assert occupancy is not None
    return bound_mark(occupancy) + counted(occupancy.blocks_per_sm, "block")


def _changes(effect: Effect) -> Iterator[str]:
    before, after = effect.before, effect.after
    if after.spilled != before.spilled:
        yield f"cuts the spills to {after.spilled} B" if after.spilled else "ends the spills"
    if effect.gain:
        verb = "raises" if effect.gain > 0 else "lowers"
        yield f"{verb} occupancy from {percent(before.ratio)} to {percent(after.ratio)}"
    else:
        yield "keeps its blocks"
    if (more := after.result.static_shared - before.result.static_shared) > 0:
        yield f"takes {byte_size(more)} more shared memory"


def _losses(trial: Trial, sweep: Sweep) -> str:
    phrases = [_loss(each, sweep) for each in trial.losses[:_MOST_LOSSES]]
    if rest := len(trial.losses) - len(phrases):
        phrases.append(f"{rest} more {'gets' if rest == 1 else 'get'} worse")
    return listed(phrases)


def _loss(effect: Effect, sweep: Sweep) -> str:
    before, after = effect.before, effect.after
    subject = _name_of(effect.name, sweep) if len(sweep.group) > 1 else "it"
    if before.gpu != sweep.fit.gpu:
        subject = f"on {before.gpu.name} {subject}"
    elif effect.name == sweep.kernel.name:
        subject = f"its launch of {counted(before.demand.threads, 'thread')}"
    harms = []
    if effect.gain < 0:
        harms.append(f"falls from {percent(before.ratio)} to {percent(after.ratio)}")
    if after.spilled > before.spilled:
        harms.append(f"spills {after.spilled} B")
    if effect.may_break_the_launch:
        harms.append("may not launch")
    return f"{subject} {listed(harms)}"


def _name_of(name: str, sweep: Sweep) -> str:
    return printable(name_among(next(e for e in sweep.group if e.name == name), sweep.group))
