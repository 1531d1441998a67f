"""`unknown-instruction`: the parser doubts an opcode, and ptxas has not accepted it.

Once ptxas refuses the line it is an error, and stands for ptxas's own.
"""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.rules.not_exact import refusal_in
from ptxfit.rules.ptxas import answered
from ptxfit.rules.rule import Rule, RuleContext


def _check(context: RuleContext) -> Iterator[Finding]:
    ptx = context.ptx
    if not (doubts := [each for each in ptx.problems if each.code == RULE.code]):
        return
    answers = list(answered(ptx.builds, context.results))
    built = {
        build.excerpt
        for build, answer in answers
        if build.excerpt is not None and answer.fault is None and not answer.log.errors
    }
    accepted = {item for each in built for _, part in each.parts for item in part.items}
    refused = {
        span.line
        for build, answer in answers
        if build.excerpt is not None and refusal_in(build, answer) is None
        for error in answer.log.errors
        if error.line is not None and (span := build.excerpt.span_of(error.line))
    }
    silenced = {each.name for each in ptx.kernels if "ptxas" in each.chosen.settings.ignore}
    silenced_elsewhere = "ptxas" in ptx.chosen.settings.ignore
    for doubt in doubts:
        is_silenced = doubt.kernel in silenced if doubt.kernel else silenced_elsewhere
        owner = ptx.program.function_at(doubt.span)
        if doubt.span.line in refused and not is_silenced:
            yield doubt._replace(severity="error")
        elif owner is None or owner.function not in accepted:
            yield doubt


RULE = Rule("unknown-instruction", "An opcode is not in PTX.", check_ptx=_check)
