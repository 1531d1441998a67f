"""`local-memory`: an array or a parameter is kept on the stack, where registers could hold it.

A few bytes, the arguments of `printf` and the slow path of `sinf` are no finding, nor is what only
the toolkit's headers index.
"""

from collections.abc import Iterator
from functools import partial

from ptxfit.causes.stack import StackObject
from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name, may_write_through
from ptxfit.model.places import ArrayUse, Mention
from ptxfit.model.resources import A_FEW_BYTES
from ptxfit.rules.kernels import on_each_gpu
from ptxfit.rules.rule import Rule, RuleContext, pointing_at
from ptxfit.syntax.program import Definition
from ptxfit.wording import byte_size, listed_up_to, quoted

_FIRST_WITH_GRID_CONSTANTS = 70
_MOST_NAMED = 3
# In bytes. Without PTX, so much may be for `printf`, or for the slow path of `sin`.
_MOST_OF_THE_LIBRARY = 48


def _besides_spills(fit: Fit) -> int:
    """Return the least stack that is no spill, or 0 if that is not worth a finding."""
    if fit.exact is None or fit.resources.is_debug or fit.exact.figures.hides_stack:
        return 0
    # Spills take no more stack than their stores, but for padding.
    rest = fit.exact.figures.whole_stack - fit.exact.spilled
    return rest if rest > A_FEW_BYTES else 0


def _check_without_ptx(fit: Fit) -> Iterator[Finding]:
    if fit.resources.usage is None and (size := _besides_spills(fit)) > _MOST_OF_THE_LIBRARY:
        may_spill = fit.exact is not None and fit.exact.figures.hides_spills
        what = "may hold spills, which are not marked" if may_spill else "is not from spills"
        message = (
            f"{byte_size(size)} of stack per thread {what}. For the cause, run `ptxfit report` on "
            f"its {'source' if fit.terms.is_source else 'PTX'}."
        )
        yield Finding("local-memory", "information", message, weight=size)


def _check(context: RuleContext) -> Iterator[Finding]:
    for kernel in context.ptx.kernels:
        if any(map(_besides_spills, kernel.fits)):
            yield from on_each_gpu(kernel, partial(_of_a_fit, context, kernel))


def _of_a_fit(context: RuleContext, kernel: AnalyzedKernel, fit: Fit) -> Iterator[Finding]:
    if not (size := _besides_spills(fit)) or fit.exact is None:
        return
    found = context.causes_in(kernel)
    objects = [(owner, each) for owner, causes in found for each in causes.stack]
    blamed = [each for each in objects if not context.places.is_a_librarys(*each)]
    if sum(each.size for _, each in blamed) > A_FEW_BYTES:
        owner, held = max(blamed, key=lambda each: (each[1].cause != "other", each[1].size))
        total = min(sum(each.size for _, each in blamed), fit.exact.figures.whole_stack)
        where = f"in local memory ({byte_size(total)} per thread{' in all' if blamed[1:] else ''})"
        yield _of_an_object(context, owner, held, where, fit)._replace(weight=size)
    elif size - sum(each.size for _, each in objects) > A_FEW_BYTES:
        yield from _of_other_stack(size, fit)


def _of_an_object(
    context: RuleContext, owner: Definition, held: StackObject, where: str, fit: Fit
) -> Finding:
    if held.cause == "parameter":
        parameter = context.places.of_parameter(owner, held)
        return _finding(_of_a_parameter(parameter, where, held, fit), parameter)
    use = context.places.of_array(owner, held)
    subject = f"{use.array} is" if use and use.array else "An array or a structure is"
    return _finding(f"{subject} kept {where}, {_cause_and_remedy(held, use)}", use and use.access)


def _cause_and_remedy(held: StackObject, use: ArrayUse | None) -> str:
    if held.cause == "index":
        index = f"{use.access.words} has an index that is" if use and use.access.words else ""
        return (
            f"as {index or 'its index here is'} known only at run time. Make every index a "
            "constant, as a fully unrolled loop does, or move the array to shared memory."
        )
    if held.cause == "call":
        callee = quoted(bare_name(held.callee)) if held.callee else "a call through a pointer"
        return (
            f"as its address goes to {callee}, which is not inlined. Inline that, or pass the "
            "values themselves."
        )
    return (
        "although its indices are constants. Do not take its address, make it volatile, or read "
        "it as another type."
    )


def _of_a_parameter(parameter: Mention | None, where: str, held: StackObject, fit: Fit) -> str:
    name = (
        parameter.words if parameter and parameter.words else f"number {held.parameter_index + 1}"
    )
    cause = f"goes to {quoted(bare_name(held.callee))}" if held.callee else "is taken"
    remedy = "Declare it `const __grid_constant__`" + ("" if fit.terms.is_source else " in CUDA")
    remedy += ", if nothing writes to it, and it is read where it is."
    if held.callee and may_write_through(held.callee, *held.argument):
        remedy = "Inline that, or have it take a const reference and use `const __grid_constant__`."
    elif fit.gpu.target is not None and fit.gpu.target.number < _FIRST_WITH_GRID_CONSTANTS:
        remedy = "Pass a pointer to it in global memory instead."
    return f"The parameter {name} has a copy {where}, as its address {cause}. {remedy}"


def _of_other_stack(size: int, fit: Fit) -> Iterator[Finding]:
    assert fit.exact is not None
    names = [quoted(bare_name(each.function)) for each in fit.exact.figures.callees if each.stack]
    if not fit.exact.figures.has_abi:
        yield _finding(
            f"{byte_size(size)} of local memory per thread holds .local data or spills, which "
            "ptxas does not tell apart in a module that disables the ABI. Compile the source with "
            "a current CUDA."
        )
    elif fit.resources.callees:
        calls = f"calls of {listed_up_to(_MOST_NAMED, names)}" if names else "its calls"
        yield _finding(
            f"{byte_size(size)} of stack per thread is for {calls}. Inline them, or pass and "
            "return less by value."
        )


def _finding(message: str, place: Mention | None = None) -> Finding:
    text = message[0].upper() + message[1:]
    return pointing_at(place, Finding("local-memory", "information", text))


RULE = Rule("local-memory", "An array or a parameter is on the stack.", _check_without_ptx, _check)
