"""`unknown-instruction`: the parser doubts an opcode, and ptxas has not accepted it."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.rules.ptxas import answered, function_at
from ptxfit.rules.rule import Rule, RuleContext


def _check(context: RuleContext) -> Iterator[Finding]:
    ptx = context.ptx
    if not (doubts := [each for each in ptx.problems if each.code == RULE.code]):
        return
    built = {
        build.excerpt
        for build, answer in answered(ptx.builds, context.results)
        if build.excerpt is not None and answer.fault is None and not answer.log.errors
    }
    accepted = {item for each in built for _, part in each.parts for item in part.items}
    for doubt in doubts:
        owner = function_at(ptx.program, doubt.span)
        if owner is None or owner.function not in accepted:
            yield doubt


RULE = Rule("unknown-instruction", "An opcode is not in PTX.", check_ptx=_check)
