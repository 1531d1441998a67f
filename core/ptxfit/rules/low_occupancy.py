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


def _check(fit: Fit) -> Iterator[Finding]:
    occupancy = fit.result.occupancy
    if occupancy is None or fit.meets_target(occupancy) or _is_by_design(fit, occupancy):
        return
    registers, launch = fit.result.registers, fit.result.launch
    is_assumed = launch.threads_source == "assumed"
    sizes = block_sizes(fit.demand.architecture.threads_per_block) if is_assumed else [None]
    fewest = registers.low if fit.exact is None else registers.count
    could_reach = any(fit.meets_target(fit.occupancy_with(fewest, size)) for size in sizes)

    cause = limiter_names(occupancy)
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
        sentences.append(
            f"{launch.threads} threads per block is assumed; give yours as `// ptxfit: threads=N`."
        )
    severity: Severity = "information" if could_reach else "warning"
    yield Finding("low-occupancy", severity, " ".join(sentences), names_its_gpus=True)


def _is_by_design(fit: Fit, occupancy: Occupancy) -> bool:
    """Its author asked for this many blocks. Asking for one only lifts the register cap."""
    asked = fit.resources.bounds.minnctapersm or 0
    return 2 <= asked <= occupancy.blocks_per_sm and fit.chosen.settings.target_occupancy is None


RULE = Rule(
    "low-occupancy",
    "Occupancy is below the target.",
    _check,
    gives_way_to=("cannot-launch",),
    # The default target is ours, and no project's gate.
    fails_check=lambda _, settings: settings.target_occupancy is not None,
)
