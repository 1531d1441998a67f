"""`double-precision`: floats are widened to double, computed with, and narrowed again."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.places import Mention
from ptxfit.rules.rule import Rule, RuleContext, only_if_enabled, pointing_at


def _check(context: RuleContext) -> Iterator[Finding]:
    for kernel in context.ptx.kernels if context.ptx.causes else ():
        mentions = (
            context.places.of_widening(owner, each)
            for owner, causes in context.causes_in(kernel)
            for each in causes.widenings
        )
        # An unrolled loop has the same statement many times.
        for mention in {(e.file, e.span): e for e in mentions if e is not None}.values():
            finding = Finding("double-precision", "information", _message(mention))
            yield pointing_at(mention, finding._replace(kernel=kernel.name))


def _message(mention: Mention) -> str:
    return (
        f"{mention.words or 'This'} widens a float to double, which is computed with and narrowed "
        "again. Doubles take twice the registers, and on most GPUs run at 1/32 of the rate or "
        f"less. {mention.remedy or 'Compute in .f32, with 0f constants.'}"
    )


RULE = Rule(
    "double-precision",
    "Floats are computed with as doubles.",
    check_ptx=_check,
    fails_check=only_if_enabled,
)
