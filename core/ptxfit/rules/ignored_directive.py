"""`ignored-directive`: a bound, a cap or a `setmaxnreg` that ptxas drops or overrides.

These follow from the text, so they show without ptxas, which is silent about several of them.
"""

from collections.abc import Iterator

from ptxfit.analysis.fit import Fit
from ptxfit.findings import Diagnostic, Verdict
from ptxfit.hardware.architecture import WARP_SIZE, warps_in
from ptxfit.registers.cap import honoured_min_blocks, honoured_threads
from ptxfit.syntax.program import Definition
from ptxfit.wording import counted

_MOST_DIRECTIVES = 20


def ignored_directives(fit: Fit) -> Iterator[Verdict]:
    for directive, message in (
        (".reqntid" if fit.resources.bounds.reqntid else ".maxntid", _block_size(fit)),
        (".minnctapersm", _min_blocks(fit)),
        (".maxnreg", _maxnreg(fit)),
        (None, _maxrregcount(fit)),
        (None, _setmaxnreg(fit)),
    ):
        if message is not None:
            yield Verdict("ignored-directive", "warning", message, directive)


def repeated_directives(kernel: Definition) -> Iterator[Diagnostic]:
    last = {each.name: each for each in kernel.function.directives}
    for each in kernel.function.directives[:_MOST_DIRECTIVES]:
        if each.value != last[each.name].value:
            message = f"This {each.name} is ignored, as a later one overrides it. Remove one."
            span = kernel.placed.span(each.start, each.end)
            yield Diagnostic("ignored-directive", "warning", *span, message, kernel.function.name)


def _block_size(fit: Fit) -> str | None:
    sm, bounds = fit.gpu.architecture, fit.resources.bounds
    threads = bounds.reqntid or bounds.maxntid
    if threads is None or honoured_threads(sm, bounds):
        return None
    return (
        f"ptxas ignores a bound of {threads} threads, as an SM of {fit.gpu.name} holds only "
        f"{sm.warps_per_sm * WARP_SIZE}. Give {sm.threads_per_block} or fewer."
    )


def _min_blocks(fit: Fit) -> str | None:
    sm, bounds = fit.gpu.architecture, fit.resources.bounds
    if bounds.minnctapersm is None or honoured_min_blocks(sm, bounds):
        return None
    if bounds.reqntid is None and bounds.maxntid is None:
        return "ptxas ignores .minnctapersm with no block size. Add .maxntid or .reqntid."
    if (threads := honoured_threads(sm, bounds)) is None:
        return None  # The block size is the fault.
    most = min(sm.blocks_per_sm, sm.warps_per_sm // warps_in(threads))
    return (
        f"ptxas ignores .minnctapersm {bounds.minnctapersm} on {fit.gpu.name}, where an SM holds "
        f"at most {counted(most, 'block')} of {threads} threads. Ask for no more than {most}."
    )


def _maxnreg(fit: Fit) -> str | None:
    asked = fit.resources.bounds.maxnreg
    if asked is None:
        return None
    if fit.cap.cause == ".minnctapersm" and fit.cap.registers < asked:
        return (
            f".maxnreg {asked} is overridden, as .minnctapersm {fit.resources.bounds.minnctapersm} "
            f"leaves {fit.cap.registers} registers per thread. Remove one of the two."
        )
    return _out_of_range(fit, ".maxnreg", asked)


def _maxrregcount(fit: Fit) -> str | None:
    asked, bounds = fit.chosen.settings.maxrregcount, fit.resources.bounds
    if asked is None or asked == fit.cap.registers:
        return None
    if bounds.maxnreg is not None:
        return (
            f"maxrregcount={asked} is ignored by a kernel with .maxnreg. Change that directive "
            "instead, or remove it."
        )
    if honoured_threads(fit.gpu.architecture, bounds):
        return (
            f"maxrregcount={asked} is ignored by a kernel with "
            f"{'.reqntid' if bounds.reqntid else '.maxntid'}. Cap this kernel with .minnctapersm "
            "(the second argument of __launch_bounds__) or .maxnreg."
        )
    return _out_of_range(fit, "maxrregcount", asked)


def _out_of_range(fit: Fit, name: str, asked: int) -> str | None:
    sm = fit.gpu.architecture
    least, most = sm.min_register_cap or 1, sm.registers_per_thread
    if asked < least:
        return f"ptxas raises a {name} of {asked} to {least}, its lowest. Give {least} or more."
    if asked > most:
        return f"ptxas ignores a {name} of {asked}, as a thread has at most {most}. Give less."
    return None


def _setmaxnreg(fit: Fit) -> str | None:
    resources = fit.resources
    has_size = honoured_threads(fit.gpu.architecture, resources.bounds)
    # In some tensor-core kernels a block size alone fixes the count; only ptxas can tell which.
    may_be_fixed = fit.cap.is_fixed or (
        has_size and (resources.warpgroup_mma or resources.tensor_memory)
    )
    is_dropped = not may_be_fixed if fit.exact is None else fit.exact.drops_setmaxnreg
    if resources.setmaxnreg is None or not is_dropped:
        return None
    return (
        "ptxas drops setmaxnreg, as nothing fixes the registers that the kernel starts with. Add "
        f"{'.minnctapersm 1' if has_size else '.maxntid and .minnctapersm'}, or .maxnreg."
    )
