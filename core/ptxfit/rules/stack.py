"""`spills` and `local-memory`: the two reasons why a kernel has a stack."""

from ptxfit.analysis.fit import Fit
from ptxfit.analysis.names import bare_name
from ptxfit.findings import Verdict
from ptxfit.wording import byte_size, listed, quoted

_FRAME_ALIGNMENT = 16
# ptxas may stay this far under a cap that binds it.
_REGISTER_STEP = 8
_MOST_NAMED = 3


def spills(fit: Fit) -> Verdict | None:
    exact = fit.exact
    # In a debug build every call saves registers to the stack, and ptxas counts that as a spill.
    if exact is None or not exact.spilled or fit.resources.is_debug:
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
    if count <= cap.registers - _REGISTER_STEP:
        if not fit.result.spill_store_bytes:
            return "to save them around a call. Inline the callee, or make recursion a loop."
        has_size = cap.cause in (".maxntid", ".reqntid")
        remedy = ".minnctapersm 1" if has_size else f".maxnreg {cap.registers}"
        advice = "" if cap.is_fixed else f", or try {remedy}"
        return f"having chosen to stop at {count}. Keep fewer values live{advice}."
    if cap.registers == fit.gpu.architecture.registers_per_thread:
        return f"as a thread can have only {cap.registers}. Keep fewer values live at once."
    remedies = {
        ".maxntid": "Use smaller blocks",
        ".reqntid": "Use smaller blocks",
        ".minnctapersm": "Ask for fewer blocks",
    }
    remedy = remedies.get(cap.cause or "", "Raise it")
    return f"as {cap.cause} caps them at {cap.registers}. {remedy}, or keep fewer values live."


def local_memory(fit: Fit) -> Verdict | None:
    exact = fit.exact
    if exact is None or fit.resources.is_debug:
        return None
    # Spills take no more stack than their stores, but for padding.
    rest = exact.figures.whole_stack - exact.spilled
    if rest <= (_FRAME_ALIGNMENT if exact.spilled else 0):
        return None
    size = f"At least {byte_size(rest)}" if exact.spilled else byte_size(rest)
    message = (
        f"{size} of stack per thread is no spill: it holds an array that is indexed at run time, "
        "or the data of a call such as printf or sin. Index arrays by constants or move them to "
        "shared memory, and keep such calls out of hot kernels."
    )
    if exact.figures.hides_spills:
        message = (
            f"{size} of stack per thread may hold spills, which this cubin does not mark. Run "
            "`ptxfit report` on its PTX to see."
        )
    elif not exact.figures.has_abi:
        message = (
            f"{size} of local memory per thread holds .local data or spills, which ptxas does not "
            "tell apart in a module that disables the ABI. Compile the source with a current CUDA."
        )
    return Verdict("local-memory", "information", message)
