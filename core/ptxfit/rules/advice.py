"""The least changes that would raise a kernel's occupancy. Nothing is promised on a guess."""

from ptxfit.hardware.limits import resident_blocks
from ptxfit.hardware.occupancy import Occupancy, block_sizes, occupancy_of
from ptxfit.model.fit import Fit
from ptxfit.render.descriptions import register_step, resident_grid_sentence, shared_step
from ptxfit.wording import counted, listed, percent


def advice_for(fit: Fit, occupancy: Occupancy) -> list[str]:
    if "registers" in occupancy.limiters and fit.shares_out_registers:
        return [
            "With setmaxnreg a kernel takes its whole cap. For another block, lower the cap and "
            "what each warp asks for."
        ]
    gain = to_gain_a_block(fit, occupancy)
    if fit.result.launch.dynamic_shared is None:
        unknown = (
            "Its dynamic shared memory is unknown, and may be the real limit; give the size as "
            f"{fit.terms.setting('dynamic-shared')}."
        )
        return [gain, unknown] if gain else [unknown]
    sentences = [gain, _better_block_size(fit, occupancy, must_meet_target=gain is not None)]
    sentences.append(resident_grid_sentence(fit) if any(sentences) else None)
    return [each for each in sentences if each] or ["No block size does better."]


def next_step(fit: Fit, peak: str | None) -> str:
    """Say in one line where to start, which no finding does. `peak` names the peak's line."""
    if (occupancy := fit.result.occupancy) is None:
        return "For an occupancy, set register-source to auto."
    at_the_peak = f"start at the peak ({peak})" if peak else "keep fewer values live"
    if fit.spilled:
        return f"To spill less, {at_the_peak}."
    if occupancy.ratio >= 1:
        return "Every warp slot is in use, so there is no occupancy to gain."
    sm, limiter = fit.gpu.architecture, occupancy.limiters[0]
    if fit.demand.threads > fit.demand.architecture.threads_per_block:
        return f"Launch at most {fit.demand.architecture.threads_per_block} threads per block."
    return {
        "warps": f"For more warps, use a block size that divides {sm.threads_per_sm} threads.",
        "blocks": f"For more warps, use larger blocks: an SM holds only {sm.blocks_per_sm} blocks.",
        "registers": f"To use fewer registers, {at_the_peak}.",
        "shared": "For more warps, use smaller tiles, or more threads for each tile.",
        "barriers": "For more blocks, use fewer named barriers.",
        "tensor_memory": "For more blocks, hold fewer columns of tensor memory.",
    }[limiter]


def to_gain_a_block(fit: Fit, occupancy: Occupancy) -> str | None:
    """Every limit that binds has to give way at once."""
    demand, limiters = fit.demand, occupancy.limiters
    if not {"warps", "blocks", "tensor_memory"}.isdisjoint(limiters):
        return None
    changes = []
    alone = demand._replace(registers=0, shared=0, barriers=0, carveout=None, tensor_columns=0)
    if "registers" in limiters:
        step = occupancy_of(alone._replace(registers=demand.registers)).gain.registers
        if step is None or step.value < (demand.architecture.min_register_cap or 1):
            return None
        changes.append(register_step(step))
        demand = demand._replace(registers=step.value)
    if "shared" in limiters:
        by_shared = occupancy_of(alone._replace(shared=demand.shared))
        if by_shared.blocks_per_sm > occupancy.blocks_per_sm:
            changes.append("a carve-out of 100%")
            demand = demand._replace(carveout=None)
        elif (step := by_shared.gain.shared) is not None:
            changes.append(shared_step(step))
            demand = demand._replace(shared=step.value)
    if "barriers" in limiters:
        barriers = (demand.architecture.barriers_per_sm or 0) // (occupancy.blocks_per_sm + 1)
        cut = f"{demand.barriers - barriers} fewer"
        if demand.barriers == demand.architecture.barriers_per_block:
            cut += "; a barrier number that is not constant takes them all"
        changes.append(f"{counted(barriers, 'barrier')} ({cut})")
        demand = demand._replace(barriers=barriers)
    blocks = resident_blocks(demand)
    if blocks <= occupancy.blocks_per_sm:
        return None
    sentence = f"{listed(changes)} would fit {counted(blocks, 'block')}"
    if not fit.knows_every_limit:
        sentence = f"Another block may fit at {listed(changes)}"
    if "registers" in limiters and fit.spilled:
        sentence += "; it spills already, so keep fewer values live and leave the cap alone"
    elif "registers" in limiters and fit.result.registers.source != "declared":
        sentence += "; a cap that forces this may cause spills"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _better_block_size(fit: Fit, occupancy: Occupancy, must_meet_target: bool) -> str | None:
    """The nearest size that meets the target, else the nearest of those that do best."""
    hardware = fit.gpu.architecture
    now = fit.demand.threads
    sizes = sorted(block_sizes(hardware.threads_per_block), key=lambda size: abs(size - now))
    demand = fit.demand._replace(architecture=hardware)
    outcomes = {size: occupancy_of(demand._replace(threads=size)) for size in sizes}
    size = next((size for size in sizes if fit.meets_target(outcomes[size])), None)
    if size is None and not must_meet_target:
        size = max(sizes, key=lambda size: outcomes[size].ratio)
    if size is None or outcomes[size].ratio <= occupancy.ratio:
        return None
    bounds = fit.resources.bounds
    condition = ""
    if bounds.reqntid is not None:
        condition = f", with {fit.terms.directive('.reqntid')} changed to match"
    elif bounds.maxntid is not None and size > bounds.maxntid:
        condition = f", with {fit.terms.directive('.maxntid')} raised to match"
    if size > now and fit.demand.shared and not condition:
        condition = ", with the same shared memory"
    return f"Blocks of {size} threads would reach {percent(outcomes[size].ratio)}{condition}."
