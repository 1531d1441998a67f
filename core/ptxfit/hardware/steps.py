"""The least change in one figure of a launch that gains or loses a block."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ptxfit.hardware.limits import Demand, resident_blocks


@dataclass(frozen=True, slots=True)
class Step:
    """At `value`, which is `change` away from the present figure, this many blocks fit."""

    value: int
    change: int
    blocks_per_sm: int


@dataclass(frozen=True, slots=True)
class Steps:
    """The nearest step of each figure; None where changing that figure alone moves nothing."""

    registers: Step | None
    shared: Step | None
    threads: Step | None


@lru_cache(maxsize=4096)
def nearest_steps(demand: Demand, *, gain: bool) -> Steps:
    sm = demand.architecture
    blocks = resident_blocks(demand)

    def nearest(figure: str, least: int, most: int) -> Step | None:
        def blocks_at(value: int) -> int:
            change: dict[str, Any] = {figure: value}
            return resident_blocks(demand._replace(**change))

        now: int = getattr(demand, figure)
        values = range(min(now - 1, most), least - 1, -1) if gain else range(now + 1, most + 1)
        # Asking for more never fits more blocks, so a bisection finds the edge.
        index = bisect_left(values, True, key=lambda value: blocks_at(value) != blocks)
        if index == len(values):
            return None
        return Step(values[index], values[index] - now, blocks_at(values[index]))

    return Steps(
        nearest("registers", 1, sm.registers_per_thread),
        nearest("shared", 0, sm.shared_per_sm + 1),
        nearest("threads", 1, sm.threads_per_block),
    )
