"""`ignored-directive`: a bound, a cap or a `setmaxnreg` that ptxas drops or overrides.

These follow from the text, so they show without ptxas, which is silent about several of them.
"""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.hardware.architecture import WARP_SIZE, warps_in
from ptxfit.model.fit import Fit
from ptxfit.registers.cap import honoured_min_blocks, honoured_threads
from ptxfit.rules.rule import Rule, RuleContext
from ptxfit.wording import counted

_MOST_DIRECTIVES = 20


def _check_fit(fit: Fit) -> Iterator[Finding]:
    for directive, message, names_its_gpu in (
        (".reqntid" if fit.resources.bounds.reqntid else ".maxntid", _block_size(fit), True),
        (".minnctapersm", _min_blocks_with_no_size(fit), False),
        (".minnctapersm", _too_many_blocks(fit), True),
        (".maxnreg", _maxnreg(fit), False),
        (None, _maxrregcount(fit), False),
        (None, _setmaxnreg(fit), False),
    ):
        if message is not None:
            finding = Finding("ignored-directive", "warning", message, directive=directive)
            yield finding._replace(names_its_gpus=names_its_gpu)


def _check_for_repeats(context: RuleContext) -> Iterator[Finding]:
    for kernel in context.ptx.kernels:
        directives = kernel.definition.function.directives
        last = {each.name: each for each in directives} if len(directives) > 1 else {}
        for each in directives[:_MOST_DIRECTIVES] if last else ():
            if each.value != last[each.name].value:
                name = kernel.terms.directive(each.name)
                message = f"This {name} is ignored, as a later one overrides it. Remove one."
                span = kernel.definition.placed.span(each.start, each.end)
                yield Finding("ignored-directive", "warning", message, span, kernel.name)


def _block_size(fit: Fit) -> str | None:
    sm, bounds = fit.gpu.architecture, fit.resources.bounds
    threads = bounds.reqntid or bounds.maxntid
    if threads is None or honoured_threads(sm, bounds):
        return None
    if bounds.reqntid and "cannot-launch" not in fit.chosen.settings.ignore:
        return None  # That error has the same remedy.
    return (
        f"ptxas ignores a bound of {threads} threads, as an SM of {fit.gpu.name} holds only "
        f"{sm.warps_per_sm * WARP_SIZE}. Give {sm.threads_per_block} or fewer."
    )


def _min_blocks_with_no_size(fit: Fit) -> str | None:
    bounds, word = fit.resources.bounds, fit.terms.directive
    if bounds.minnctapersm is None or bounds.reqntid is not None or bounds.maxntid is not None:
        return None
    return (
        f"ptxas ignores {word('.minnctapersm')} with no block size. "
        f"Add {word('.maxntid')} or {word('.reqntid')}."
    )


def _too_many_blocks(fit: Fit) -> str | None:
    sm, bounds = fit.gpu.architecture, fit.resources.bounds
    threads = honoured_threads(sm, bounds)
    if bounds.minnctapersm is None or threads is None or honoured_min_blocks(sm, bounds):
        return None
    most = min(sm.blocks_per_sm, sm.warps_per_sm // warps_in(threads))
    return (
        f"ptxas ignores {fit.terms.directive('.minnctapersm', bounds.minnctapersm)} on "
        f"{fit.gpu.name}, where an SM holds at most {counted(most, 'block')} of {threads} threads. "
        f"Ask for no more than {most}."
    )


def _maxnreg(fit: Fit) -> str | None:
    bounds, word = fit.resources.bounds, fit.terms.directive
    if (asked := bounds.maxnreg) is None:
        return None
    if fit.cap.cause == ".minnctapersm" and fit.cap.registers < asked:
        return (
            f"{word('.maxnreg', asked)} is overridden, as "
            f"{word('.minnctapersm', bounds.minnctapersm)} leaves {fit.cap.registers} registers "
            "per thread. Remove one of the two."
        )
    return _out_of_range(fit, word(".maxnreg"), asked)


def _maxrregcount(fit: Fit) -> str | None:
    asked, bounds, terms = fit.chosen.settings.maxrregcount, fit.resources.bounds, fit.terms
    if asked is None or asked == fit.cap.registers:
        return None
    ignored = f"maxrregcount={asked} is ignored by a kernel with"
    if bounds.maxnreg is not None:
        remedy = "Change that directive instead, or remove it."
        return f"{ignored} {terms.directive('.maxnreg')}. {remedy}"
    if honoured_threads(fit.gpu.architecture, bounds):
        size = terms.directive(".reqntid" if bounds.reqntid else ".maxntid")
        return f"{ignored} {size}. Cap this kernel with {terms.ways_to_cap}."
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
    bound = fit.terms.directive(".minnctapersm", 1) if has_size else fit.terms.both_bounds
    other_way = f", or {fit.terms.directive('.maxnreg')}" if fit.can_take_maxnreg else ""
    return (
        "ptxas drops setmaxnreg, as nothing fixes the registers that the kernel starts with. "
        f"Add {bound}{other_way}."
    )


RULE = Rule("ignored-directive", "A bound or a cap has no effect.", _check_fit, _check_for_repeats)
