"""`spills`: ptxas keeps some of a kernel's values on the stack, for want of registers."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from ptxfit.findings import Finding, Severity
from ptxfit.grouping import grouped
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name
from ptxfit.model.places import Places
from ptxfit.model.resources import A_FEW_BYTES
from ptxfit.rules.kernels import on_each_gpu
from ptxfit.rules.rule import Rule, RuleContext
from ptxfit.rules.spill_remedies import cause_and_remedy, is_for_calls
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import byte_size, listed_up_to, percent, quoted

if TYPE_CHECKING:
    from ptxfit.model.machine_code import MachineCode

_MOST_NAMED = 3
# Each takes another run of ptxas, and two of nvdisasm.
_MOST_LISTED = 16
_MOST_SLIGHT_BYTES = 256


def _spilled(fit: Fit) -> int:
    """Return the bytes of spill stores, or 0 if they are no finding."""
    # In a debug build every call saves registers to the stack, which ptxas counts as spills.
    if fit.resources.is_debug:
        return 0
    is_worth_telling = fit.spilled > A_FEW_BYTES or RULE.code in fit.chosen.settings.enable
    return fit.spilled if is_worth_telling else 0


def _check_without_ptx(fit: Fit) -> Iterator[Finding]:
    if fit.resources.usage is None and _spilled(fit):
        yield _finding(fit, "", is_cold=False)


def _check(context: RuleContext) -> Iterator[Finding]:
    kernels = (each for each in context.ptx.kernels if any(map(_spilled, each.fits)))
    if not (spilling := [each for each in kernels if RULE.is_on(each.chosen.settings)]):
        return
    from ptxfit.model.machine_code import is_quick_to_list, listing_jobs  # Few runs need them.

    builds = (kernel.build_of(fit) for kernel, fit in _to_list(spilling, context.results))
    context.results.want(job for e in builds if is_quick_to_list(e) for job in listing_jobs(e))
    for kernel in spilling:
        yield from on_each_gpu(kernel, partial(_of_a_fit, context, kernel))


def _to_list(
    kernels: list[AnalyzedKernel], results: JobResults
) -> list[tuple[AnalyzedKernel, Fit]]:
    """Return the worst fits. In source a template's worst stands for all, unless it is cold."""
    from ptxfit.model.machine_code import code_at_hand

    fits = [(kernel, fit) for kernel in kernels for fit in kernel.fits if _spilled(fit)]
    fits.sort(key=lambda each: -each[1].spilled)
    if not kernels[0].terms.is_source:
        return fits[:_MOST_LISTED]
    templates = grouped(((bare_name(k.name), fit.gpu), (k, fit)) for k, fit in fits).values()
    others = []
    for (kernel, fit), *rest in templates:
        if _is_cold(code_at_hand(kernel, results, fit)):
            others += rest
    return [*(own[0] for own in templates), *others][:_MOST_LISTED]


def _of_a_fit(context: RuleContext, kernel: AnalyzedKernel, fit: Fit) -> Iterator[Finding]:
    from ptxfit.model.machine_code import code_at_hand

    if _spilled(fit):
        code = code_at_hand(kernel, context.results, fit)
        yield _finding(fit, _where(code, context.places) if code else "", is_cold=_is_cold(code))


def _finding(fit: Fit, where: str, *, is_cold: bool) -> Finding:
    exact = fit.exact
    assert exact is not None
    names = [quoted(bare_name(e.function)) for e in exact.figures.callees if e.spill_stores]
    calls = f", counting calls of {listed_up_to(_MOST_NAMED, names)}" if names else ""
    cause, remedy = cause_and_remedy(fit)
    sentences = (
        f"ptxas spills registers on {fit.gpu.name} ({byte_size(exact.spilled)} of stores and "
        f"{byte_size(exact.reloaded)} of loads per thread{calls}), {cause}.",
        where,
        remedy,
    )
    is_slight = (is_cold or is_for_calls(fit)) and exact.spilled <= _MOST_SLIGHT_BYTES
    is_asked_for = RULE.code in fit.chosen.settings.enable
    severity: Severity = "information" if is_slight and not is_asked_for else "warning"
    message = " ".join(filter(None, sentences))
    return Finding("spills", severity, message, names_its_gpus=True, weight=exact.spilled)


def _is_cold(code: "MachineCode | None") -> bool:
    """Return whether the kernel has loops, where its time goes, and spills only outside them."""
    if code is None or not _is_outside_loops(code):
        return False
    return bool(code.function_of(code.whole.instructions[0]).loops)


def _is_outside_loops(code: "MachineCode") -> bool:
    """A callee runs as often as it is called, and spills that were not found may be anywhere."""
    spills = (each for each in code.whole.instructions if any(each.spill))
    is_once = all(e.function == code.kernel.name and code.loop_around(e) is None for e in spills)
    return is_once and code.whole.spill.stored >= code.kernel.fit_on(code.gpu).spilled


def _where(code: "MachineCode", places: Places) -> str:
    """Say whether the spills are in a loop, and at which lines most of them are."""
    spills = [each for each in code.whole.instructions if any(each.spill)]
    looped = [each for each in spills if code.loop_around(each) is not None]
    by_line = Counter[int]()
    for each in looped or spills:
        span = code.span_of(each)
        if line := span and places.line_of(code.kernel.definition, span):
            by_line[line] += sum(each.spill)
    lines = [line for line, _ in by_line.most_common()]
    shown = [str(each) for each in (*sorted(lines[:_MOST_NAMED]), *lines[_MOST_NAMED:])]
    at = f", at line{'s' if lines[1:] else ''} {listed_up_to(_MOST_NAMED, shown)}" if lines else ""
    if looped:
        inside, total = (sum(sum(each.spill) for each in own) for own in (looped, spills))
        if (share := percent(inside / total)) == "100%":
            share = "All" if inside == total else "Nearly all"
        return f"{share} of that is in a loop{at}."
    if _is_outside_loops(code):
        return f"That is outside any loop{at}."
    return f"That is{at.removeprefix(',')}." if at else ""


RULE = Rule("spills", "ptxas spilled registers.", _check_without_ptx, _check)
