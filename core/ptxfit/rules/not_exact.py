"""`not-exact`: ptxas was wanted, but gave no figure, or gave it without an external callee.

A refusal of PTX that is valid elsewhere belongs here, and is no error.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.findings import Finding
from ptxfit.hardware.gpus import parse_target
from ptxfit.model.exact import UNNAMED_CALLEES, Exact
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name
from ptxfit.model.ptx import Build
from ptxfit.rules.rule import Rule, RuleContext
from ptxfit.toolchain.ptxas import PtxasResult
from ptxfit.wording import quoted

_WITHOUT_PTXAS = "To do without ptxas, set register-source to estimated."

# No ptxas of the last decade builds for an earlier target, and PTX has lost features since.
_OLDEST_TARGET = 30
_FOR_A_NEWER_GPU = re.compile(r"not supported (?:starting|on) sm_([0-9]+) (?:and later|or higher)")
_REFUSALS = {
    r"Unsupported \.version ([0-9.]+); current version is '([0-9.]+)'": (
        "{tool} reads PTX up to {1}, and this file is {0}. {get_newer}."
    ),
    r"Unsupported \.target '(\w+)'": (
        "{tool} does not know the target {0}. {get_newer}, or compile for another target."
    ),
    r"option 'gpu-name'": (
        "{tool} does not build for {target}. Name a GPU that it builds for, such as A100, with "
        "--gpu or the gpus setting, or use a ptxas that knows {target}."
    ),
    r"\.target '(\w+)' cannot be compiled|\.target is higher": (
        "{tool} cannot build this file's target as {target}. Name the GPU with no suffix."
    ),
    r"32-Bit": "{tool} no longer builds 32-bit PTX. Compile the file with -m64.",
    r"Missing \.(version|target) directive": (
        "ptxas needs a whole module, and this text has no .{0}. Start it with .version, .target "
        "and .address_size."
    ),
    r"Call to '_?(?:rt|rti|optix)_\w+' requires call prototype": (
        "this is an OptiX program, which only OptiX can build. Profile it for the real figures."
    ),
    r"Unresolved extern function '([^']+)'": (
        "'{0}' has no body in this file. Define it here, or declare it .extern."
    ),
    r"Debug information not found": (
        "the target is marked debug, but the file has no debug sections. Remove the word, or "
        "compile without -G."
    ),
}


class _Reason(NamedTuple):
    kind: object
    """Kernels with one kind of reason get one finding."""
    message: str
    is_of_the_setup: bool = False


def _check(context: RuleContext) -> Iterator[Finding]:
    affected: dict[object, tuple[_Reason, list[tuple[AnalyzedKernel, str]]]] = {}
    for kernel in context.ptx.kernels:
        for build, fit in zip(kernel.builds, kernel.fits, strict=True):
            answer = None if build.job is None else context.results.peek(build.job)
            if (reason := _why(build, answer, fit.exact)) and RULE.is_on(kernel.chosen.settings):
                affected.setdefault(reason.kind, (reason, []))[1].append((kernel, build.gpu.name))
    for (_, message, is_of_the_setup), pairs in affected.values():
        finding = Finding("not-exact", "information", message, is_of_the_setup=is_of_the_setup)
        first, gpu = pairs[0]
        only_gpu = gpu if all(other == gpu for _, other in pairs) else None
        name = first.location.name_span
        if all(each is first for each, _ in pairs) or not RULE.is_on(context.ptx.chosen.settings):
            yield finding.at(name, first.name, only_gpu)
        else:
            yield finding.at(first.definition.unit.target_span or name, None, only_gpu)


def _why(build: Build, answer: PtxasResult | None, exact: Exact | None) -> _Reason | None:
    """Return why the figures are not exact; but nothing while ptxas works, or an error says why."""
    if build.obstacle is not None:
        return _estimated(build.obstacle)
    if answer is None:
        return None
    if exact is not None and exact.missing_callee is not None:
        return _without(exact.missing_callee, exact)
    if exact is not None:
        return None if answer.missing_callee is None else _beside(answer.missing_callee)
    if answer.fault is not None:
        is_missing = answer.fault.kind == "missing"
        cause = f"{answer.fault.message} {_WITHOUT_PTXAS}" if is_missing else answer.fault.message
        return _estimated(cause)._replace(kind=answer.fault.kind, is_of_the_setup=is_missing)
    if not answer.log.errors:
        return _estimated(f"{answer.tool} left this kernel out of its report. Run `ptxfit doctor`.")
    refusal = refusal_in(build, answer)
    return None if refusal is None else _estimated(refusal)


def refusal_in(build: Build, answer: PtxasResult) -> str | None:
    """Say why ptxas refuses a module that may well be valid, and what to do."""
    errors = [each.text for each in answer.log.errors]
    if not errors or build.job is None:
        return None
    get_newer = "Install a newer ptxas; ptxfit[cuda] brings the newest 13.x"
    if answer.chosen_by is not None:
        get_newer = f"Name a newer ptxas with {answer.chosen_by}"
    facts = {"tool": answer.tool, "target": build.job.target, "get_newer": get_newer}
    for pattern, reason in _REFUSALS.items():
        if found := next(filter(None, (re.search(pattern, text) for text in errors)), None):
            return reason.format(*found.groups(), **facts)
    own = own_target_number(build)
    # With no kernel there is no estimate to explain, and silence would pass for approval.
    is_too_old = own < _OLDEST_TARGET and build.excerpt and build.excerpt.unit.has_kernels
    if is_too_old or all(is_only_for_a_newer_gpu(text, build) for text in errors):
        return (
            f"{answer.tool} cannot build this PTX for {build.job.target}, as it was written for "
            f"sm_{own} ({errors[0]}). Compile its source for a newer target."
        )
    return None


def is_only_for_a_newer_gpu(error: str, build: Build) -> bool:
    """Return whether ptxas refuses something that the module's own target has."""
    found = _FOR_A_NEWER_GPU.search(error)
    return found is not None and int(found[1]) > own_target_number(build)


def own_target_number(build: Build) -> int:
    directive = build.excerpt and build.excerpt.unit.target
    target = parse_target(directive.name) if directive else None
    return _OLDEST_TARGET if target is None else target.number


def _estimated(cause: str) -> _Reason:
    return _Reason(cause, f"Registers are estimated: {cause}")


def _without(callee: str, exact: Exact) -> _Reason:
    is_named, kernel = callee != UNNAMED_CALLEES, exact.figures.frame.function
    name = quoted(bare_name(callee)) if is_named else "some of what it may call"
    cause = f"ptxas's figures leave out {name}, which another object defines"
    how = "Define it in this file"
    if exact.is_relocatable:
        cause = f"The figures are a lower bound: they leave out {name}"
        how = "Run `ptxfit doctor`"
    if exact.is_linked:
        how = "Give ptxfit a build that has all the files"
    remedy = f"{how}, or read the linked kernel's figures with `cuobjdump -res-usage`."
    message = f"{cause}, so linking may raise them. {remedy}"
    return _Reason(kernel if is_named else message, message)


def _beside(callee: str) -> _Reason:
    message = (
        f"ptxas had to build the whole module, without {quoted(bare_name(callee))}, so linking may "
        "change even the kernels that never call it. Check them with `cuobjdump -res-usage`."
    )
    return _Reason(message, message)


RULE = Rule("not-exact", "ptxas gave no figure, or not the final one.", check_ptx=_check)
