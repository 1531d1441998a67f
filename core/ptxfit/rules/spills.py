"""`spills`: ptxas keeps some of a kernel's values on the stack, for want of registers."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.model.names import bare_name
from ptxfit.rules.rule import Rule
from ptxfit.wording import byte_size, listed_up_to, quoted

# ptxas may stay this far under a cap that binds it.
_REGISTER_STEP = 8
_MOST_NAMED = 3


def _check(fit: Fit) -> Iterator[Finding]:
    exact = fit.exact
    # In a debug build every call saves registers to the stack, and ptxas counts that as a spill.
    if exact is None or not exact.spilled or fit.resources.is_debug:
        return
    names = [
        quoted(bare_name(each.function)) for each in exact.figures.callees if each.spill_stores
    ]
    where = f", counting calls of {listed_up_to(_MOST_NAMED, names)}" if names else ""
    message = (
        f"ptxas spills registers on {fit.gpu.name} ({byte_size(exact.spilled)} of stores and "
        f"{byte_size(exact.reloaded)} of loads per thread{where}), {_cause_and_remedy(fit)}"
    )
    yield Finding("spills", "warning", message, names_its_gpus=True)


def _cause_and_remedy(fit: Fit) -> str:
    cap, count = fit.cap, fit.result.registers.count
    if count <= cap.registers - _REGISTER_STEP:
        if not fit.result.spill_store_bytes:
            return "to save them around a call. Inline the callee, or make recursion a loop."
        has_size = cap.cause in (".maxntid", ".reqntid")
        name, value = (".minnctapersm", 1) if has_size else (".maxnreg", cap.registers)
        advice = "" if cap.is_fixed else f", or try {fit.terms.directive(name, value)}"
        return f"having chosen to stop at {count}. Keep fewer values live{advice}."
    if cap.registers == fit.gpu.architecture.registers_per_thread:
        return f"as a thread can have only {cap.registers}. Keep fewer values live at once."
    remedies = {
        ".maxntid": "Use smaller blocks",
        ".reqntid": "Use smaller blocks",
        ".minnctapersm": "Ask for fewer blocks",
    }
    remedy = remedies.get(cap.cause or "", "Raise it")
    cause = fit.terms.directive(cap.cause or "")
    return f"as {cause} caps them at {cap.registers}. {remedy}, or keep fewer values live."


RULE = Rule("spills", "ptxas spilled registers.", _check)
