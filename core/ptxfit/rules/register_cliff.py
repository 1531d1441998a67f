"""`register-cliff`: a few registers fewer would fit another block.

An estimate is not good to a few registers, so it is never flagged.
"""

from ptxfit.analysis.descriptions import register_step
from ptxfit.analysis.fit import Fit
from ptxfit.findings import Verdict
from ptxfit.wording import counted

_NEAR = 8


def register_cliff(fit: Fit) -> Verdict | None:
    occupancy, registers = fit.result.occupancy, fit.result.registers
    if (
        occupancy is None
        or registers.source == "estimated"
        or "registers" not in occupancy.limiters
    ):
        return None
    step = occupancy.gain.registers
    if step is None or -step.change > _NEAR or fit.shares_out_registers:
        return None
    message = (
        f"{register_step(step)} would fit {counted(step.blocks_per_sm, 'block')} per SM on "
        f"{fit.gpu.name}, not {occupancy.blocks_per_sm}. Keep fewer values live, or try a launch "
        "bound: `ptxfit sweep` shows what it would spill."
    )
    return Verdict("register-cliff", "information", message)
