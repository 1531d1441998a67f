"""`low-occupancy`: fewer warps are resident than the target asks for.

It is a warning only where no estimate or assumption could be to blame.
"""

from collections.abc import Iterator

from ptxfit.findings import Finding, Severity
from ptxfit.hardware.occupancy import Occupancy, block_sizes
from ptxfit.model.fit import Fit
from ptxfit.render.descriptions import doubt_mark, limiter_names, register_figure
from ptxfit.rules.advice import advice_for
from ptxfit.rules.rule import Rule
from ptxfit.wording import percent, percentage

_OF_TILES = frozenset(("registers", "shared", "tensor_memory"))


def _check(fit: Fit) -> Iterator[Finding]:
    occupancy = fit.result.occupancy
    if occupancy is None or fit.meets_target(occupancy) or _is_by_design(fit, occupancy):
        return
    registers, launch = fit.result.registers, fit.result.launch
    is_assumed = launch.threads_source == "assumed"
    sizes = block_sizes(fit.demand.architecture.threads_per_block) if is_assumed else [None]
    fewest = registers.low if fit.exact is None else registers.count
    could_reach = any(fit.meets_target(fit.occupancy_with(fewest, size)) for size in sizes)

    cause = limiter_names(occupancy, fit)
    if "registers" in occupancy.limiters:
        cause += f" ({register_figure(registers)} per thread, {registers.source})"
    if occupancy.blocks_per_sm == 0:
        cause += f": not one block of {launch.threads} threads fits"
    decimals = 2 if percentage(occupancy.ratio) == percentage(fit.target_occupancy) else 0
    share = doubt_mark(fit, occupancy) + percent(occupancy.ratio, decimals)
    target = percent(fit.target_occupancy, 2)
    sentences = [
        f"Occupancy is {share} on {fit.gpu.name}, below the {target} target, limited by {cause}.",
        *advice_for(fit, occupancy),
    ]
    if is_assumed:
        setting = fit.terms.setting("threads")
        sentences.append(f"{launch.threads} threads per block is assumed; give yours as {setting}.")
    severity: Severity = "information" if could_reach else "warning"
    message, shortfall = " ".join(sentences), fit.target_occupancy - occupancy.ratio
    yield Finding("low-occupancy", severity, message, names_its_gpus=True, weight=shortfall)


def _is_by_design(fit: Fit, occupancy: Occupancy) -> bool:
    """Return whether the author has plainly chosen this occupancy, and has set no target."""
    resources, blocks = fit.resources, occupancy.blocks_per_sm
    if fit.chosen.settings.target_occupancy is not None or blocks == 0:
        return False
    gets_what_it_asks = 1 <= (resources.bounds.minnctapersm or 0) <= blocks
    has_large_tiles = resources.tensor_cores and not _OF_TILES.isdisjoint(occupancy.limiters)
    has_a_better_size = any(each.ratio >= fit.target_occupancy for each in fit.with_other_blocks)
    is_built_so = resources.is_warp_specialised or has_large_tiles
    return gets_what_it_asks or is_built_so or has_a_better_size


RULE = Rule(
    "low-occupancy",
    "Occupancy is below the target.",
    _check,
    gives_way_to=("cannot-launch",),
    # The default target is ours, and no project's gate.
    fails_check=lambda _, settings: settings.target_occupancy is not None,
)
