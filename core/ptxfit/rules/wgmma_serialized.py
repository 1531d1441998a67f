"""`wgmma-serialized`: ptxas makes each `wgmma` wait for the one before, and says so."""

import re
from collections.abc import Iterator
from functools import partial

from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.places import Mention
from ptxfit.model.ptx import Build
from ptxfit.rules.kernels import on_each_gpu
from ptxfit.rules.rule import Rule, RuleContext, only_if_enabled, pointing_at
from ptxfit.toolchain.ptxas_log import CITED_LINE, SERIALIZED, Message

_CAUSES = {
    "Extern calls|function boundary": (
        "a call that is not inlined crosses it. Inline the callee, or move the call out of the "
        "kernel; printf and assert are such calls."
    ),
    "insufficient register": (
        "it cannot keep the accumulators in place. Touch them only after wgmma.wait_group, and "
        "if nothing else does, allow more registers or use a smaller tile."
    ),
    "defining input registers": (
        "other instructions write its inputs while it is in flight. Write them before wgmma.fence."
    ),
    "(?:reading|defining) accumulator": (
        "other instructions use its accumulators while it is in flight. Touch them only after "
        "wgmma.wait_group."
    ),
    "divergent path": (
        "it has to add a fence or a wait of its own where the warps may diverge. Put wgmma.fence "
        "before each group, and branch only on values that the whole warp shares."
    ),
}
_ANY_CAUSE = "of {}. Keep to wgmma.fence, the wgmmas, wgmma.commit_group and wgmma.wait_group."


def _check(context: RuleContext) -> Iterator[Finding]:
    for kernel in (each for each in context.ptx.kernels if each.resources.warpgroup_mma):
        yield from on_each_gpu(kernel, partial(_of_a_fit, context, kernel))


def _of_a_fit(context: RuleContext, kernel: AnalyzedKernel, fit: Fit) -> Iterator[Finding]:
    build, functions = kernel.build_of(fit), (kernel.name, *kernel.resources.callees)
    if build.job is None or (answer := context.results.peek(build.job)) is None:
        return
    messages = [each for each in answer.log.messages if any(map(each.is_about, functions))]
    if said := next(filter(None, (SERIALIZED.search(each.text) for each in messages)), None):
        known = (words for pattern, words in _CAUSES.items() if re.search(pattern, said[1]))
        message = (
            "ptxas serializes the wgmma pipeline, so that each waits for the last, because "
            f"{next(known, _ANY_CAUSE.format(said[1]))}"
        )
        wait = _added_wait(context, build, messages)
        yield pointing_at(wait, Finding("wgmma-serialized", "warning", message))


def _added_wait(context: RuleContext, build: Build, messages: list[Message]) -> Mention | None:
    """Return where ptxas had to add a wait, which is where the accumulators are touched early."""
    waits = (CITED_LINE.search(each.text) for each in messages if "warpgroup.wait" in each.text)
    found = next(filter(None, waits), None)
    span = build.excerpt.span_of(int(found[1])) if found and build.excerpt else None
    return span and context.statement_at(span)


RULE = Rule(
    "wgmma-serialized",
    "ptxas serializes the wgmma pipeline.",
    check_ptx=_check,
    fails_check=only_if_enabled,
)
