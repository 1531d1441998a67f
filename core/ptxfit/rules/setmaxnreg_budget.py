"""`setmaxnreg-budget`: warpgroups wait for registers that their block does not own.

A block owns what its threads start with. `setmaxnreg.inc` waits for others to give enough back.
"""

from collections.abc import Iterator, Sequence

from ptxfit.findings import Finding
from ptxfit.hardware.architecture import round_up
from ptxfit.model.fit import Fit
from ptxfit.registers.warp_roles import WARPGROUP_SIZE, RegisterRequests
from ptxfit.rules.rule import Rule
from ptxfit.wording import counted, listed

_STEP = 8


def _check(fit: Fit) -> Iterator[Finding]:
    if fit.exact is None or fit.exact.is_doubted or not fit.shares_out_registers:
        return
    start = round_up(fit.result.registers.count, _STEP)
    for each in fit.per_launch:
        if counts := _counts_that_hang(each, start):
            yield Finding("setmaxnreg-budget", "error", _message(counts, start))
            return


def _counts_that_hang(fit: Fit, start: int) -> list[int] | None:
    """Return what each warpgroup asks for, if the block surely lacks that."""
    requests, launch, written = fit.resources.register_requests, fit.result.launch, fit.written
    groups, source = launch.threads // WARPGROUP_SIZE, launch.threads_source
    has_one_axis = fit.block is None or fit.block[1:] == (1, 1) or len(set(requests)) == 1
    is_unsure = written is not None and (written.varies or not fit.resources.host.is_certain)
    if source == "assumed" or launch.threads % WARPGROUP_SIZE or not has_one_axis:
        return None
    # Under a mere bound, it has to hang at every size at which any warpgroup asks for more.
    is_a_bound = source == "maxntid" or (source == "source" and is_unsure)
    sizes = range(1, groups + 1) if is_a_bound else [groups]
    asking = (requests[:each] for each in sizes if any(e.raised_to for e in requests[:each]))
    outcomes = [_over_budget(each, start) for each in asking]
    return outcomes[-1] if outcomes and all(outcomes) else None


def _over_budget(requests: Sequence[RegisterRequests], start: int) -> list[int] | None:
    least = [_least_held(each, start) for each in requests]
    for at, each in enumerate(requests):
        counts = [*least[:at], each.raised_to or 0, *least[at + 1 :]]
        if each.raised_to and sum(counts) > start * len(requests):
            return counts
    return None


def _least_held(requests: RegisterRequests, start: int) -> int:
    if requests.lowered_to is not None:
        return min(requests.lowered_to, start)
    return max(requests.raised_to or 0, start) if requests.must_raise else start


def _message(counts: Sequence[int], start: int) -> str:
    owned, raised = start * len(counts), [each for each in counts if each > start]
    most = (owned - sum(counts) + sum(raised)) // max(len(raised), 1) // _STEP * _STEP
    remedy = f"Raise them to at most {most}, or have the others give more back."
    if most <= start:
        remedy = "Have other warpgroups give registers back with setmaxnreg.dec."
    return (
        f"This kernel hangs: setmaxnreg asks for {listed(list(map(str, counts)))} registers per "
        f"thread, {sum(counts)} in all, and a block of {counted(len(counts), 'warpgroup')} that "
        f"start with {start} has only {owned}. {remedy}"
    )


RULE = Rule("setmaxnreg-budget", "The warps ask for more registers than the block has.", _check)
