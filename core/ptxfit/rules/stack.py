"""`spills` and `local-memory`: the two reasons why a kernel has a stack."""

from ptxfit.analysis.fit import Fit
from ptxfit.analysis.names import bare_name
from ptxfit.findings import Verdict
from ptxfit.wording import byte_size, listed, quoted

_FRAME_ALIGNMENT = 16
_MOST_NAMED = 3


def spills(fit: Fit) -> Verdict | None:
    exact = fit.exact
    # In a debug build every call saves registers to the stack, and ptxas counts that as a spill.
    if exact is None or not exact.spilled or fit.needs.is_debug:
        return None
    names = [
        quoted(bare_name(each.function)) for each in exact.figures.callees if each.spill_stores
    ]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more"]
    where = f", counting calls of {listed(names)}" if names else ""
    message = (
        f"ptxas spills registers on {fit.gpu.name} ({byte_size(exact.spilled)} of stores and "
        f"{byte_size(exact.reloaded)} of loads per thread{where}), {_cause_and_remedy(fit)}"
    )
    return Verdict("spills", "warning", message)


def _cause_and_remedy(fit: Fit) -> str:
    cap, count = fit.cap, fit.result.registers.count
    if count < cap.registers and not fit.result.spill_store_bytes:
        return "to save them around a call. Let the callee be inlined, or keep fewer values live."
    if count < cap.registers:
        has_size = cap.cause in (".maxntid", ".reqntid") or fit.needs.bounds.maxntid
        remedy = ".minnctapersm 1" if has_size and not cap.is_fixed else "a higher .maxnreg"
        return f"having chosen to stop at {count}. Keep fewer values live, or try {remedy}."
    if cap.cause is None or count == fit.gpu.architecture.registers_per_thread:
        return f"as a thread can have only {count}. Keep fewer values live, as with smaller tiles."
    remedy = (
        f"Raise {cap.cause}" if cap.cause in (".maxnreg", "maxrregcount") else f"Lower {cap.cause}"
    )
    return f"as {cap.cause} caps them at {count}. {remedy}, or keep fewer values live."


def local_memory(fit: Fit) -> Verdict | None:
    exact = fit.exact
    if exact is None or fit.needs.is_debug:
        return None
    # Spills take no more stack than their stores, but for padding.
    rest = exact.figures.whole_stack - exact.spilled
    if rest < (_FRAME_ALIGNMENT if exact.spilled else 1):
        return None
    size = f"At least {byte_size(rest)}" if exact.spilled else byte_size(rest)
    message = (
        f"{size} of stack per thread is no spill: it holds .local data that is indexed at run time "
        "or passed to a call, as in printf, sin or cos. Use constant indexes, so that the data can "
        "stay in registers, or move it to shared memory."
    )
    return Verdict("local-memory", "information", message)
