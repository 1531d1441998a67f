"""`shared-conflict`: a warp's lanes ask one bank of shared memory for several words."""

from functools import partial

from ptxfit.findings import Severity
from ptxfit.memory.accesses import Access, Remedies
from ptxfit.model.memory import KernelMemory, badness_of_conflict
from ptxfit.render.memory import access_name, padding_phrase, swizzle_phrase, ways
from ptxfit.rules.accesses import on_each_line
from ptxfit.rules.rule import Rule, only_if_enabled

_LEAST_WARNED_OF = 8


def _describe(access: Access, memory: KernelMemory) -> tuple[Severity, str]:
    assert access.cost is not None
    price, joined = access.cost.price, access.lessened
    sentences = [
        f"{ways(price)} conflict in shared memory's banks: this {access_name(access, memory)}"
        f"{', in a loop,' if access.is_in_a_loop else ''} takes {price.cost} passes, where "
        f"{price.ideal} would do."
    ]
    if joined is not None:
        sentences.append(f"If ptxas joins it with its neighbours, the conflict is {ways(joined)}.")
    sentences.append(memory.layout_advice or _advice(memory.trace.remedies_of(access)))
    return "warning" if access.conflict >= _LEAST_WARNED_OF else "information", " ".join(sentences)


def _advice(remedies: Remedies | None) -> str:
    if remedies is not None and remedies.padding is not None:
        return f"Add {padding_phrase(remedies.padding)}."
    if remedies is not None and remedies.swizzle is not None:
        return f"Swizzle the array: {swizzle_phrase(remedies)}."
    return "Let a warp's lanes take words that lie in different banks."


RULE = Rule(
    "shared-conflict",
    "Threads of a warp wait for the same bank of shared memory.",
    check_memory=partial(on_each_line, "shared-conflict", badness_of_conflict, _describe),
    fails_check=only_if_enabled,
)
