"""The register caps that are worth trying on a kernel, in any language."""

from collections.abc import Iterable
from itertools import islice

from ptxfit.findings import Unavailable
from ptxfit.hardware.limits import register_budget, resident_blocks
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import KernelGroup
from ptxfit.model.terms import RESOURCE_NAMES
from ptxfit.registers.cap import honoured_threads
from ptxfit.toolchain.versions import numbers_in
from ptxfit.wording import listed

SHARED_SPILLING = "enable_smem_spilling"
"""The pragma with which ptxas spills to shared memory first."""
_MOST_LOOSER = 4
_FIRST_PTXAS_THAT_SPILLS_TO_SHARED = [13]
_FIRST_GPU_THAT_SPILLS_TO_SHARED = 75


def why_untouchable(fit: Fit) -> Unavailable | None:
    """Return why no bound may be tried at all."""
    if fit.exact is None or fit.result.occupancy is None:
        return Unavailable("ptxas gave no figures for this kernel, so no bound can be tried.")
    # A bound would also wake a `setmaxnreg` that ptxas has been dropping.
    if fit.resources.setmaxnreg is not None:
        cause = "setmaxnreg shares out the kernel's cap, so a lower one can hang"
        return Unavailable(f"No bound is tried: {cause}.")
    return None


def why_none_gains(fit: Fit) -> Unavailable:
    assert fit.result.occupancy is not None
    others = [RESOURCE_NAMES[e] for e in fit.result.occupancy.limiters if e != "registers"]
    if fit.demand.threads > fit.demand.architecture.threads_per_block:
        cause = f"a block of {fit.demand.threads} threads is too large to launch"
    elif others:
        cause = f"the kernel is limited by {listed(others)}"
    elif tighter_caps(fit):
        cause = "none that is tight enough holds on every chosen GPU"
    else:
        cause = "ptxas takes no cap that is low enough"
    spills = " No bound would end its spills either." if fit.spilled else ""
    return Unavailable(f"No bound would gain a block, as {cause}.{spills}")


def tighter_caps(fit: Fit) -> dict[int, int]:
    """Return the blocks under each cap that ptxas takes and that gains one, the loosest first."""
    sm = fit.gpu.architecture
    now, most = resident_blocks(fit.demand), resident_blocks(fit.demand._replace(registers=0))
    budgets = {register_budget(sm, fit.demand.threads, n): n for n in range(now + 1, most + 1)}
    return {cap: blocks for cap, blocks in budgets.items() if cap >= (sm.min_register_cap or 1)}


def looser_caps(fit: Fit, threads: int | None) -> dict[int, int]:
    """Return the blocks of `threads` under each cap that may end its spills, the tightest first.

    With no known size there are none, as more registers could keep a large block from launching.
    """
    if not fit.spilled or fit.resources.is_debug or threads is None:
        return {}
    sm, count = fit.gpu.architecture, fit.result.registers.count
    budgets = {register_budget(sm, threads, n): n for n in range(1, sm.blocks_per_sm + 1)}
    caps = (each for each in sorted(budgets) if each > count)
    if fit.needs_its_blocks:
        caps = (each for each in caps if fit.occupancy_with(each).ratio >= fit.ratio)
    return {each: budgets[each] for each in islice(caps, _MOST_LOOSER)}


def largest_block(fits: Iterable[Fit]) -> int | None:
    """Return the largest block that any of these is launched with, or None if one is assumed."""
    launches = [each for fit in fits for each in fit.per_launch]
    if any(each.result.launch.threads_source == "assumed" for each in launches):
        return None
    # A size that the user asks about does not change what the source launches.
    written = (each.written.block.size or 0 for each in launches if each.written)
    return max([*written, *(each.result.launch.threads for each in launches)])


def size_to_allow(fit: Fit, others: Iterable[Fit] = ()) -> int | None:
    """Return the block size that must still launch under a new cap, which the others get too."""
    bounded = honoured_threads(fit.gpu.architecture, fit.resources.bounds)
    return bounded or largest_block([fit, *others])


def can_spill_to_shared(group: KernelGroup) -> bool:
    """Return whether ptxas takes the pragma for every instance and GPU, and none has it yet."""
    texts = (each.definition.placed.piece.text for each in group)
    fits = (fit for each in group for own in each.fits for fit in own.per_launch)
    return all(map(_takes_the_pragma, fits)) and all(SHARED_SPILLING not in e for e in texts)


def _takes_the_pragma(fit: Fit) -> bool:
    resources, exact, target = fit.resources, fit.exact, fit.gpu.target
    if exact is None or exact.is_relocatable or resources.is_debug or resources.callees:
        return False
    return (
        numbers_in(exact.tool) >= _FIRST_PTXAS_THAT_SPILLS_TO_SHARED
        and (target is not None and target.number >= _FIRST_GPU_THAT_SPILLS_TO_SHARED)
        and not (resources.uses_dynamic_shared or fit.result.launch.dynamic_shared)
    )
