"""`wgmma-serialized`: ptxas makes each `wgmma` wait for the one before, and says so."""

import re
from collections.abc import Iterator
from functools import partial

from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.rules.kernels import on_each_gpu
from ptxfit.rules.rule import Rule, RuleContext, only_if_enabled, pointing_at
from ptxfit.toolchain.ptxas_log import SERIALIZED

_CAUSES = {
    "Extern calls|function boundary": (
        "a call that is not inlined crosses it. Inline the callee, or move the call out of the "
        "kernel; printf and assert are such calls."
    ),
    "insufficient register": (
        "it has too few registers for it. Allow more registers, or use a smaller tile."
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
_TOUCHED = "this uses accumulators while they are in flight. Move it after wgmma.wait_group."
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
        uses = ((owner, own.early_use) for owner, own in context.causes_in(kernel))
        places = (context.places.of_statement(owner, *use) for owner, use in uses if use)
        place = next(places, None)
        known = (words for pattern, words in _CAUSES.items() if re.search(pattern, said[1]))
        cause = _TOUCHED if place else next(known, _ANY_CAUSE.format(said[1]))
        message = (
            "ptxas serializes the wgmma pipeline, so each wgmma waits for the one before, "
            f"because {cause}"
        )
        yield pointing_at(place, Finding("wgmma-serialized", "warning", message))


RULE = Rule(
    "wgmma-serialized",
    "ptxas serializes the wgmma pipeline.",
    check_ptx=_check,
    fails_check=only_if_enabled,
)
