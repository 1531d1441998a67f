"""`register-cliff`: a few registers fewer would fit another block.

An estimate is not good to a few registers, so it is never flagged. Below the target, either
`low-occupancy` says more or the author has chosen.
"""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.render.descriptions import register_step
from ptxfit.rules.rule import Rule
from ptxfit.wording import counted

_NEAR = 8


def _check(fit: Fit) -> Iterator[Finding]:
    occupancy, registers = fit.result.occupancy, fit.result.registers
    if (
        RULE.code not in fit.chosen.settings.enable  # The steps take time to work out.
        or occupancy is None
        or registers.source == "estimated"
        or "registers" not in occupancy.limiters
        or fit.result.launch.dynamic_shared is None
        or not fit.meets_target(occupancy)
    ):
        return
    step = occupancy.gain.registers
    if step is None or -step.change > _NEAR or fit.shares_out_registers:
        return
    verb = "would fit" if fit.knows_every_limit else "leave room for"
    remedy = "try a launch bound; a sweep of the bounds shows what it would spill."
    if (launch := fit.result.launch).threads_source == "assumed":
        setting = fit.terms.setting("threads")
        remedy = f"give the block size as {setting}; {launch.threads} is assumed."
    message = (
        f"{register_step(step)} {verb} {counted(step.blocks_per_sm, 'block')} per SM on "
        f"{fit.gpu.name}, not {occupancy.blocks_per_sm}. Keep fewer values live, or {remedy}"
    )
    yield Finding("register-cliff", "information", message, names_its_gpus=True)


RULE = Rule(
    "register-cliff",
    "A few registers fewer would fit another block.",
    _check,
    gives_way_to=("cannot-launch",),
    is_on_by_default=False,
)
