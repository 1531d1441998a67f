"""`partial-warp`: a block pays for threads that it does not have.

A few threads in all are serial work, and a size that follows the data is no slip.
"""

import re
from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.hardware.architecture import WARP_SIZE, round_up
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import template_parts
from ptxfit.rules.rule import Rule
from ptxfit.wording import counted

_USUAL_ROW_UNIT = 8
_A_FEW_BLOCKS = 8


def _check(fit: Fit) -> Iterator[Finding]:
    threads = fit.result.launch.threads
    whole = round_up(threads, WARP_SIZE)
    if whole == threads or threads > fit.demand.architecture.threads_per_block:
        return
    is_serial = threads < WARP_SIZE and 0 < (fit.grid_blocks or 0) <= _A_FEW_BLOCKS
    is_serial |= threads == 1 and fit.resources.usage is None  # A binary shows no grid.
    if is_serial or any(each.demand.threads % WARP_SIZE == 0 for each in fit.with_other_blocks):
        return
    sizes = f"{whole - WARP_SIZE} or {whole}" if whole > WARP_SIZE else str(whole)
    message = (
        f"A block of {counted(threads, 'thread')} takes the room of {whole}, as an SM hands out "
        f"whole warps. Use {sizes} threads."
    )
    yield Finding("partial-warp", "information", message)


def _is_sized_by_its_data(kernel: AnalyzedKernel) -> bool:
    """A template may have a thread for each element of a row, as of an attention head of 80."""
    threads = kernel.worst_fit.result.launch.threads
    arguments = re.findall(r"\b[0-9]+", template_parts(kernel.name)[1])
    return (threads < WARP_SIZE or threads % _USUAL_ROW_UNIT == 0) and str(threads) in arguments


RULE = Rule(
    "partial-warp", "The block size is not a multiple of 32.", _check, spares=_is_sized_by_its_data
)
