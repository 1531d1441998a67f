"""`spills`: ptxas keeps some of a kernel's values on the stack, for want of registers."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from ptxfit.findings import Finding
from ptxfit.grouping import grouped
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name
from ptxfit.model.places import Places
from ptxfit.model.resources import A_FEW_BYTES
from ptxfit.rules.kernels import on_each_gpu
from ptxfit.rules.rule import Rule, RuleContext
from ptxfit.rules.spill_remedies import cause_and_remedy
from ptxfit.wording import byte_size, listed_up_to, percent, quoted

if TYPE_CHECKING:
    from ptxfit.model.machine_code import MachineCode

_MOST_NAMED = 3
# Each takes another run of ptxas, and two of nvdisasm.
_MOST_LISTED = 16


def _spilled(fit: Fit) -> int:
    """Return the bytes of spill stores, or 0 if they are no finding."""
    # In a debug build every call saves registers to the stack, which ptxas counts as spills.
    if fit.resources.is_debug:
        return 0
    is_worth_telling = fit.spilled > A_FEW_BYTES or RULE.code in fit.chosen.settings.enable
    return fit.spilled if is_worth_telling else 0


def _check_without_ptx(fit: Fit) -> Iterator[Finding]:
    if fit.resources.usage is None and _spilled(fit):
        yield _finding(fit, "")


def _check(context: RuleContext) -> Iterator[Finding]:
    kernels = (each for each in context.ptx.kernels if any(map(_spilled, each.fits)))
    if not (spilling := [each for each in kernels if RULE.is_on(each.chosen.settings)]):
        return
    from ptxfit.model.machine_code import is_quick_to_list, listing_jobs  # Few runs need them.

    listed = {(kernel.name, fit.gpu): kernel.build_of(fit) for kernel, fit in _to_list(spilling)}
    builds = filter(is_quick_to_list, listed.values())
    context.results.want(job for each in builds for job in listing_jobs(each))
    for kernel in spilling:
        yield from on_each_gpu(kernel, partial(_of_a_fit, context, kernel))


def _to_list(kernels: list[AnalyzedKernel]) -> list[tuple[AnalyzedKernel, Fit]]:
    """Return the worst of the fits. In source, a template's worst instance speaks for the rest."""
    fits = [(kernel, fit) for kernel in kernels for fit in kernel.fits if _spilled(fit)]
    fits.sort(key=lambda each: -each[1].spilled)
    if kernels[0].terms.is_source:
        by_template = grouped(((bare_name(k.name), fit.gpu), (k, fit)) for k, fit in fits)
        fits = [worst for worst, *_ in by_template.values()]
    return fits[:_MOST_LISTED]


def _of_a_fit(context: RuleContext, kernel: AnalyzedKernel, fit: Fit) -> Iterator[Finding]:
    from ptxfit.model.machine_code import MachineCode, machine_code_of

    if _spilled(fit):
        code = machine_code_of(kernel, kernel.build_of(fit), context.results)
        yield _finding(fit, _where(code, context.places) if isinstance(code, MachineCode) else "")


def _finding(fit: Fit, where: str) -> Finding:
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
    message = " ".join(filter(None, sentences))
    return Finding("spills", "warning", message, names_its_gpus=True, weight=exact.spilled)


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
        share = f"{percent(inside / total)} of that is"
        return f"{'All of that is' if len(looped) == len(spills) else share} in a loop{at}."
    # A callee runs as often as it is called, and spills that cannot be told apart may be anywhere.
    is_all_known = all(each.function == code.kernel.name for each in spills)
    if is_all_known and code.whole.spill.stored >= code.kernel.fit_on(code.gpu).spilled:
        return f"That is outside any loop{at}."
    return f"That is{at.removeprefix(',')}." if at else ""


RULE = Rule("spills", "ptxas spilled registers.", _check_without_ptx, _check)
