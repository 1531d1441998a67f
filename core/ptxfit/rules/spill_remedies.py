"""Why ptxas spills, and the change that would really give a kernel more registers."""

from ptxfit.hardware.limits import register_budget, resident_blocks
from ptxfit.hardware.occupancy import block_sizes
from ptxfit.model.fit import Fit
from ptxfit.queries.bounds import largest_block, looser_caps, size_to_allow
from ptxfit.registers.cap import honoured_threads
from ptxfit.wording import counted

# ptxas may stay this far under a cap that binds it.
_REGISTER_STEP = 8
_OR_FEWER_VALUES = ", or keep fewer values live."


def cause_and_remedy(fit: Fit) -> tuple[str, str]:
    """Return a clause that follows "ptxas spills", and a sentence."""
    cap, count = fit.cap, fit.result.registers.count
    if not fit.terms.shows_bounds and count < fit.gpu.architecture.registers_per_thread:
        remedy = "If a launch bound or -maxrregcount caps them, loosen that"
        return f"with {count} registers", remedy + _OR_FEWER_VALUES
    if fit.shares_out_registers:
        remedy = "Give the warps that spill more of the block's registers"
        return "as setmaxnreg leaves some warps too few", remedy + _OR_FEWER_VALUES
    if is_for_calls(fit):
        remedy = "Keep fewer values live across it, or make it one that can be inlined."
        return "to save them around a call", remedy
    if _has_registers_to_spare(fit):
        return f"having chosen to stop at {count}", f"Keep fewer values live{_to_insist(fit)}."
    if cap.registers == fit.gpu.architecture.registers_per_thread:
        return f"as a thread can have only {cap.registers}", "Keep fewer values live at once."
    cause = f"as {fit.terms.directive(cap.cause or '')} caps them at {cap.registers}"
    if fit.needs_its_blocks and not looser_caps(fit, size_to_allow(fit)):
        return cause, "Its cooperative launch needs those blocks, so keep fewer values live."
    return cause, _to_lift_the_cap(fit) + _OR_FEWER_VALUES


def is_for_calls(fit: Fit) -> bool:
    """Return whether the kernel has registers to spare, and only its callees save any."""
    return _has_registers_to_spare(fit) and not fit.result.spill_store_bytes


def _has_registers_to_spare(fit: Fit) -> bool:
    return fit.result.registers.count <= fit.cap.registers - _REGISTER_STEP


def _to_insist(fit: Fit) -> str:
    """Name a bound under which ptxas takes all that it needs, and the kernel still launches."""
    sm, threads = fit.gpu.architecture, largest_block([fit])
    if fit.cap.is_fixed:
        return ""
    if honoured_threads(sm, fit.resources.bounds):
        return f", or try {fit.terms.directive('.minnctapersm', 1)}"
    most = register_budget(sm, threads, 1) if threads else 0
    is_a_gain = most > fit.result.registers.count and fit.can_take_maxnreg
    return f", or try {fit.terms.directive('.maxnreg', most)}" if is_a_gain else ""


def _to_lift_the_cap(fit: Fit) -> str:
    sm, cap, bounds = fit.gpu.architecture, fit.cap.registers, fit.resources.bounds
    launched, bounded = largest_block([fit]), honoured_threads(sm, bounds)
    if fit.cap.cause == ".minnctapersm" and (looser := looser_caps(fit, bounded)):
        registers, blocks = next(iter(looser.items()))
        return f"Ask for {counted(blocks, 'block')}, which allows {registers}"
    # The largest block in which a thread can have more than the cap.
    sizes = block_sizes(sm.threads_per_block)
    roomy = next((each for each in sizes if register_budget(sm, each, 1) > cap), None)
    if roomy is None:
        return "Use a GPU with more registers"
    if fit.cap.cause in (".maxnreg", "maxrregcount"):
        if (threads := launched or bounded) is None:
            if roomy < sm.threads_per_block:
                return f"Raise it if a block has at most {roomy} threads"
            return f"Raise it (up to {register_budget(sm, roomy, 1)}, any block still launches)"
        if threads <= roomy:
            blocks = resident_blocks(fit.demand) if fit.needs_its_blocks else 1
            return f"Raise it, to at most {register_budget(sm, threads, max(blocks, 1))}"
    elif launched is not None and launched <= roomy:
        most = register_budget(sm, launched, 1)
        return f"Lower the bound to the {launched} threads that it has, which allows {most}"
    most = register_budget(sm, roomy, 1)
    return f"Only a smaller block lifts that: with {roomy} threads per block, the cap can be {most}"
