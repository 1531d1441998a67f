"""`uncoalesced`: a warp touches far more sectors of global memory than it uses."""

from functools import partial

from ptxfit.findings import Severity
from ptxfit.memory.accesses import Access
from ptxfit.model.memory import KernelMemory, badness_of_waste
from ptxfit.render.memory import stride_phrase
from ptxfit.rules.accesses import on_each_line
from ptxfit.rules.rule import Rule, only_if_enabled


def _describe(access: Access, memory: KernelMemory) -> tuple[Severity, str]:
    assert access.shown is not None
    price, where = access.shown.price, " in a loop" if access.is_in_a_loop else ""
    touches = f"a warp touches {price.cost}"
    if access.stride is not None:
        apart = stride_phrase(access.stride, access.form, memory)
        touches = f"{apart}, so a warp touches up to {price.cost}"
    return "information", (
        f"Uncoalesced {access.form.kind}{where}: {touches} sectors of global memory, where "
        f"{price.ideal} would do. Let neighbouring lanes take neighbouring elements."
    )


RULE = Rule(
    "uncoalesced",
    "A warp touches far more sectors of global memory than it uses.",
    check_memory=partial(on_each_line, "uncoalesced", badness_of_waste, _describe),
    fails_check=only_if_enabled,
)
