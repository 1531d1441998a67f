"""How one kernel on one GPU differs from its record."""

from dataclasses import replace
from functools import lru_cache
from typing import Literal, NamedTuple

from ptxfit.hardware.architecture import TENSOR_COLUMNS
from ptxfit.hardware.limits import resident_blocks
from ptxfit.hardware.occupancy import occupancy_of
from ptxfit.model.fit import Fit
from ptxfit.model.launch import carveout_of
from ptxfit.model.records import Record, record_of

Status = Literal["regressed", "incomparable", "new", "removed", "improved", "changed", "unchanged"]
"""The kinds of change, in the order in which they are listed."""


class Change(NamedTuple):
    name: str
    """The name that stays the same from build to build."""
    before: Record | None
    after: Record | None
    former_name: str | None = None
    is_relaunched: bool = False
    """Whether `before` is worked out for today's launch, and is not as it was recorded."""
    recounted: Fit | None = None
    """Where another estimator made the record: today's fit, with the recorded registers."""

    @property
    def gpu(self) -> str:
        record = self.after or self.before
        return record.gpu if record else ""

    @property
    def pair(self) -> tuple[Record, Record] | None:
        """Before and after, if they can be compared."""
        before = self.before
        after = self.after if self.recounted is None else record_of(self.recounted)
        return (before, after) if before and after and before.kind == after.kind else None

    @property
    def status(self) -> Status:
        if (pair := self.pair) is None:
            return "new" if not self.before else "removed" if not self.after else "incomparable"
        before, after = pair
        if holds_less(before, after) or spills_more(before, after):
            return "regressed"
        # Only today's cap can lower a recount, and the other estimator may have been over it.
        is_capped = self.recounted is not None and after.registers < before.registers
        if (holds_less(after, before) and not is_capped) or spills_more(after, before):
            return "improved"
        return "unchanged" if before.figures == after.figures else "changed"


def holds_less(before: Record, after: Record) -> bool:
    """Compare resident warps, as half the blocks at twice the size are no loss."""
    return after.resident_warps < before.resident_warps


def spills_more(before: Record, after: Record) -> bool:
    if before.spill_store_bytes is None or after.spill_store_bytes is None:
        return False
    more_stores = after.spill_store_bytes - before.spill_store_bytes
    more_loads = (after.spill_load_bytes or 0) - (before.spill_load_bytes or 0)
    return more_stores > 0 or more_stores + more_loads > 0


def relaunched(before: Record, after: Record, fit: Fit) -> Record:
    """Return the record under today's launch, if that now comes from another source.

    Otherwise an editor that knows nothing of CI's `--threads` would see a regression. So would a
    release that reads more of the launch than the one that made the record.
    """
    if before.blocks_per_sm is None:
        return before
    record = _with_todays_launch(before, after, fit)
    columns = fit.demand.tensor_columns
    # No record has its columns, but its blocks show whether they were the limit.
    if columns and 0 < before.blocks_per_sm < _blocks_of(before, fit, 0):
        columns = TENSOR_COLUMNS // before.blocks_per_sm
    if record == before and not columns:
        return before
    record = record._replace(blocks_per_sm=_blocks_of(record, fit, columns))
    return before if record.figures == before.figures else record


def _with_todays_launch(before: Record, after: Record, fit: Fit) -> Record:
    # Another of its launches may now be the worst, while the recorded one is still made.
    is_still_made = any(
        each.threads == before.threads and before.dynamic_shared in (None, each.dynamic_shared)
        for each in (own.result.launch for own in fit.of_all_launches)
    )
    record = before
    if before.threads_source != after.threads_source or is_still_made:
        record = record._replace(threads=after.threads)
    sources = {before.dynamic_shared_source, after.dynamic_shared_source}
    is_unused = sources == {"none", "source"} and not fit.resources.uses_dynamic_shared
    if (len(sources) > 1 and "none" not in sources) or is_unused or is_still_made:
        record = record._replace(dynamic_shared=after.dynamic_shared)
    _, origin = carveout_of(fit.resources, fit.chosen, fit.written)
    is_new = before.carveout is None and origin == "source"
    return record._replace(carveout=after.carveout) if is_new else record


def _blocks_of(record: Record, fit: Fit, tensor_columns: int) -> int:
    demand = fit.demand._replace(
        architecture=fit.gpu.architecture,
        threads=record.threads,
        registers=record.registers,
        shared=record.shared,
        barriers=record.barriers,
        carveout=record.carveout,
        tensor_columns=tensor_columns,
    )
    return resident_blocks(demand)


@lru_cache(maxsize=512)
def recounted(fit: Fit, count: int) -> Fit:
    """Return the fit as it would be with an estimate of `count` registers, kept within its cap.

    What still differs from a record with that count does not rest on the estimate.
    """
    count, own = min(count, fit.cap.registers), fit.result.registers
    step = count - own.count
    registers = replace(own, count=count, low=max(own.low + step, 0), high=own.high + step)
    demand = fit.demand._replace(registers=count)
    is_upper_bound = fit.result.occupancy is not None and fit.result.occupancy.upper_bound
    occupancy = occupancy_of(demand, is_upper_bound)
    result = replace(fit.result, registers=registers, occupancy=occupancy)
    return replace(fit, result=result, demand=demand)
