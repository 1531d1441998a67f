"""Gathers every rule's findings on a file: each once, and none that the settings silence."""

from collections.abc import Iterable, Iterator, Sequence

from ptxfit.analysis.fit import Fit
from ptxfit.analysis.plan import Build, PtxFile, PtxKernel
from ptxfit.analysis.targets import GpuChoice, choose_gpus
from ptxfit.findings import Diagnostic, Span, Verdict, span_of
from ptxfit.rules import verdicts_on
from ptxfit.rules.ignored_directive import repeated_directives
from ptxfit.rules.not_exact import why_not_exact
from ptxfit.rules.ptxas_messages import PtxasMessages
from ptxfit.rules.wrong_target import wrong_target
from ptxfit.settings.layers import ResolvedSettings
from ptxfit.syntax.program import Definition, Unit
from ptxfit.toolchain.ptxas import AnswerTo, PtxasResult
from ptxfit.wording import listed


def findings_of(
    plan: PtxFile, fits: Sequence[Sequence[Fit]], answer_to: AnswerTo
) -> list[Diagnostic]:
    """`fits` are those of each of the plan's builds, by kernel."""
    ignored: dict[str | None, frozenset[str]] = {None: plan.chosen.settings.ignore}
    ignored |= {kernel.name: kernel.chosen.settings.ignore for kernel in plan.kernels}

    def kept(found: Iterable[Diagnostic]) -> list[Diagnostic]:
        return [d for d in found if d.kernel in ignored and d.code not in ignored[d.kernel]]

    shown = kept([*plan.problems, *_of_targets(plan)])
    for kernel, own in zip(plan.kernels, fits, strict=True):
        if kernel.definition.function.directives or any(map(verdicts_on, own)):
            shown += kept(_of_figures(kernel, own))
    messages = PtxasMessages(plan.program, shown)
    shown = _without_what_ptxas_accepts(shown, plan, answer_to, messages)
    shown += kept(_of_ptxas(plan, answer_to, messages))
    shown += _not_exact(plan, fits, answer_to)
    if any(kernel.wants_bank_conflicts for kernel in plan.kernels):
        from ptxfit.rules.bank_conflict import bank_conflicts  # Most runs read no machine code.

        shown += kept(bank_conflicts(plan, answer_to))
    return sorted(dict.fromkeys(shown), key=lambda each: (each.line, each.column))


def _of_targets(plan: PtxFile) -> Iterator[Diagnostic]:
    distinct = {id(kernel.gpus): kernel for kernel in plan.kernels}
    choices: dict[tuple[Unit, ResolvedSettings], GpuChoice] = {
        (kernel.definition.unit, kernel.chosen): kernel.gpus for kernel in distinct.values()
    }
    with_kernels = {definition.unit for definition in plan.program.kernels}
    choices |= {
        (unit, plan.chosen): choose_gpus(unit, plan.chosen)
        for unit in plan.program.units
        if unit not in with_kernels
    }
    for (unit, chosen), gpus in choices.items():
        if unit.target_span is not None and "wrong-target" not in chosen.settings.ignore:
            for gpu, verdict in wrong_target(gpus):
                yield verdict.at(unit.target_span, None, gpu)


def _of_figures(kernel: PtxKernel, fits: Sequence[Fit]) -> Iterator[Diagnostic]:
    yield from repeated_directives(kernel.definition)
    gpus: dict[Verdict, list[str]] = {}
    for fit in fits:
        for verdict in verdicts_on(fit):
            gpus.setdefault(verdict, []).append(fit.gpu.name)
    for verdict, names in gpus.items():
        span = _span_of_directive(kernel.definition, verdict.directive)
        yield for_gpus(verdict, span, kernel.name, names, len(fits))


def _span_of_directive(kernel: Definition, name: str | None) -> Span:
    directive = kernel.function.directive(name) if name else None
    return kernel.placed.span(directive.start, directive.end) if directive else kernel.name_span


def for_gpus(
    verdict: Verdict, span: Span, kernel: str | None, gpus: Sequence[str], gpu_count: int
) -> Diagnostic:
    """One finding for all the GPUs that it holds on. Unless that is all, it names them."""
    if len(gpus) < gpu_count and gpus[0] not in verdict.message:
        verdict = verdict._replace(message=f"On {listed(gpus)}: {verdict.message}")
    return verdict.at(span, kernel, gpus[0] if len(gpus) == 1 else None)


def _answered(builds: Iterable[Build], answer_to: AnswerTo) -> Iterator[tuple[Build, PtxasResult]]:
    for build in builds:
        if build.job is not None and (answer := answer_to(build.job)) is not None:
            yield build, answer


def _without_what_ptxas_accepts(
    found: list[Diagnostic], plan: PtxFile, answer_to: AnswerTo, messages: PtxasMessages
) -> list[Diagnostic]:
    if all(each.code != "unknown-instruction" for each in found):
        return found
    accepted = messages.functions_accepted(_answered(plan.builds, answer_to))
    return [
        each
        for each in found
        if each.code != "unknown-instruction" or messages.function_at(span_of(each)) not in accepted
    ]


def _of_ptxas(plan: PtxFile, answer_to: AnswerTo, messages: PtxasMessages) -> Iterator[Diagnostic]:
    seen: set[tuple[Verdict, Span, str | None]] = set()
    groups = [(kernel, kernel.builds) for kernel in plan.kernels]
    for kernel, builds in [*groups, *((None, (check,)) for check in plan.checks)]:
        gpus: dict[tuple[Verdict, Span, str | None], list[str]] = {}
        if not (answered := list(_answered(builds, answer_to))):
            continue
        for build, answer in answered:
            for each in dict.fromkeys(messages.of(build, answer, kernel)):
                gpus.setdefault(each, []).append(build.gpu.name)
        # A callee's message comes with each of its callers.
        for each in [each for each in gpus if each not in seen]:
            seen.add(each)
            yield for_gpus(*each, gpus[each], len(answered))


def _not_exact(
    plan: PtxFile, fits: Sequence[Sequence[Fit]], answer_to: AnswerTo
) -> Iterator[Diagnostic]:
    messages: dict[str, str] = {}
    affected: dict[str, list[tuple[PtxKernel, str]]] = {}
    for kernel, own in zip(plan.kernels, fits, strict=True):
        if "not-exact" in kernel.chosen.settings.ignore:
            continue
        for build, fit in zip(kernel.builds, own, strict=True):
            answer = None if build.job is None else answer_to(build.job)
            if reason := why_not_exact(build, answer, fit.exact):
                messages.setdefault(reason.kind, reason.message)
                affected.setdefault(reason.kind, []).append((kernel, build.gpu.name))
    for kind, pairs in affected.items():
        verdict = Verdict("not-exact", "information", messages[kind])
        first, gpu = pairs[0]
        only_gpu = gpu if all(other == gpu for _, other in pairs) else None
        if all(kernel is first for kernel, _ in pairs):
            yield verdict.at(first.definition.name_span, first.name, only_gpu)
        else:
            span = first.definition.unit.target_span or first.definition.name_span
            yield verdict.at(span, None, only_gpu)
