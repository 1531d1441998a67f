"""`partial-warp`: a block pays for threads that it does not have."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.hardware.architecture import WARP_SIZE, round_up
from ptxfit.model.fit import Fit
from ptxfit.rules.rule import Rule
from ptxfit.wording import counted


def _check(fit: Fit) -> Iterator[Finding]:
    threads = fit.result.launch.threads
    whole = round_up(threads, WARP_SIZE)
    if whole == threads or threads > fit.demand.architecture.threads_per_block:
        return
    sizes = f"{whole - WARP_SIZE} or {whole}" if whole > WARP_SIZE else str(whole)
    message = (
        f"A block of {counted(threads, 'thread')} takes the room of {whole}, as an SM hands out "
        f"whole warps. Use {sizes} threads."
    )
    yield Finding("partial-warp", "information", message)


RULE = Rule("partial-warp", "A block is not whole warps.", _check)
