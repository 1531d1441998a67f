"""A kernel's launches in words: their sizes, their lines, and the waves of their grids."""

from collections.abc import Iterator, Sequence

from ptxfit.model.fit import Fit
from ptxfit.model.ptx import SourceLine
from ptxfit.render.descriptions import AT_RUN_TIME, bound_mark, doubt_mark, outcome_cells
from ptxfit.render.tables import Cells, line_label
from ptxfit.wording import byte_size, counted, percent

OF_A_LAUNCH = ("Line", "Grid", "Block", "Dynamic", "Blocks", "Occupancy")

_RUN_TIME = "run time"


def launch_cells(fit: Fit, file: str | None) -> Cells:
    """Return a row for one launch's fit. A line of `file` needs no file's name."""
    written, launch = fit.written, fit.result.launch
    assert written is not None
    cells = {
        "Line": launch_line(fit, file),
        "GPU": fit.gpu.name,
        "Grid": _RUN_TIME if written.grid[0] is None and 1 in written.grid else str(written.grid),
        "Block": str(fit.block) if fit.knows_its_block else _RUN_TIME,
        "Dynamic": _RUN_TIME if launch.dynamic_shared is None else byte_size(launch.dynamic_shared),
    }
    if fit.knows_its_block:
        cells["Blocks"], cells["Occupancy"], _ = outcome_cells(fit)
    if waves := _waves(fit):
        cells["Waves"] = waves
    return cells


def launch_line(fit: Fit, file: str | None) -> str:
    if not fit.launched_at:
        return "-"
    return line_label(SourceLine(*fit.launched_at[0]), file or "")


def launch_parts(fits: Sequence[Fit]) -> Iterator[str]:
    """Yield the hint of a line, given the fits of all that it launches, the worst first."""
    sized = [each for each in fits if each.knows_its_block]
    fit = (sized or fits)[0]
    launch, occupancy = fit.result.launch, fit.result.occupancy
    yield counted(launch.threads, "thread") if sized else f"block size {AT_RUN_TIME}"
    if launch.dynamic_shared is None:
        yield f"shared memory {AT_RUN_TIME}"
    elif launch.dynamic_shared:
        yield f"{byte_size(launch.dynamic_shared)} dynamic"
    if sized and occupancy is not None:
        mark = doubt_mark(fit, occupancy)
        yield f"{mark}{counted(occupancy.blocks_per_sm, 'block')}/SM"
        yield f"{mark}{percent(occupancy.ratio)} on {fit.gpu.name}"
    if sized and (count := len({each.written for each in fits})) > 1:
        yield f"worst of {count}"


def launch_sentences(fit: Fit) -> Iterator[str]:
    """Yield what there is to say of one launch beyond its sizes."""
    if (written := fit.written) is None:
        return
    if fit.cluster is not None:
        shape = f"of {fit.cluster} blocks" if fit.cluster_size else f"whose size is {AT_RUN_TIME}"
        yield f"It runs in clusters {shape}."
    if written.is_cooperative:
        yield "The launch is cooperative, so all its blocks must be resident."
    if (waves := _waves(fit)) is None:
        return
    grid, sm_count, occupancy = fit.grid_blocks or 0, fit.gpu.sm_count or 0, fit.result.occupancy
    assert occupancy is not None
    full = f"{bound_mark(occupancy)}{occupancy.blocks_per_sm * sm_count}"
    noun = "wave" if waves == "1" else "waves"
    holds = f"{fit.gpu.name} holds {full} at once"
    yield f"Its grid of {counted(grid, 'block')} is {waves} {noun}, as {holds}."
    if grid < sm_count:
        yield f"It leaves {sm_count - grid} of {sm_count} SMs empty."


def _waves(fit: Fit) -> str | None:
    """Return how many times its grid fills the GPU, if both are known."""
    grid, occupancy = fit.grid_blocks, fit.result.occupancy
    if not (grid and fit.gpu.sm_count and fit.knows_its_block and occupancy):
        return None
    if not occupancy.blocks_per_sm:
        return None
    waves = grid / (occupancy.blocks_per_sm * fit.gpu.sm_count)
    mark = {"≤": "≥", "~": "~", "": ""}[doubt_mark(fit, occupancy)]
    # A little over a whole number is a wave more, so that must not be rounded away.
    rounded = max(round(waves, 2), int(waves) + 0.01) if waves % 1 else waves
    return mark + f"{rounded:.2f}".rstrip("0").rstrip(".")
