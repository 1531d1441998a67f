"""`double-precision`: floats are widened to double, computed with, and narrowed again."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.places import Mention
from ptxfit.rules.rule import Rule, RuleContext, only_if_enabled, pointing_at
from ptxfit.wording import counted

_MOST_OF_A_KERNEL = 8


def _check(context: RuleContext) -> Iterator[Finding]:
    for kernel in context.ptx.kernels if context.ptx.causes else ():
        mentions = (
            context.places.of_widening(owner, each)
            for owner, causes in context.causes_in(kernel)
            for each in causes.widenings
        )
        # An unrolled loop has the same statement many times.
        by_place = {(each.file or "", each.span): each for each in mentions if each is not None}
        shown = [by_place[each] for each in sorted(by_place)[:_MOST_OF_A_KERNEL]]
        for mention in shown:
            message = _message(mention)
            if mention is shown[-1] and (rest := len(by_place) - len(shown)):
                message += f" The kernel has {counted(rest, 'more statement')} like this."
            finding = Finding("double-precision", "information", message, kernel=kernel.name)
            yield pointing_at(mention, finding)


def _message(mention: Mention) -> str:
    return (
        f"{mention.words or 'This'} widens a float to double for arithmetic, and narrows the "
        "result again. Doubles take twice the registers, and 2 to 64 times as long. "
        f"{mention.remedy or 'Compute in .f32, with 0f constants.'}"
    )


RULE = Rule(
    "double-precision",
    "Arithmetic on floats is done in double precision.",
    check_ptx=_check,
    fails_check=only_if_enabled,
)
