"""Occupancy as one figure of a launch varies, and the others stay."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ptxfit.hardware.architecture import WARP_SIZE, round_up
from ptxfit.hardware.limits import Demand
from ptxfit.hardware.occupancy import Occupancy, occupancy_of
from ptxfit.wording import byte_size, counted

Figure = Literal["registers", "threads", "shared"]

_ROUND_FIGURES: dict[Figure, int] = {"registers": 8, "threads": WARP_SIZE, "shared": 1024}


class Curve(NamedTuple):
    figure: Figure
    launch: Demand
    varied: Demand
    """The launch with no `.maxntid`, since the point is to see other sizes."""
    limit: int
    """The most that a block can have."""

    @property
    def own(self) -> int:
        value: int = getattr(self.launch, self.figure)
        return value

    @property
    def end(self) -> int:
        """The last value on the axis."""
        return max(self.limit, self.own, 1)

    @property
    def round_end(self) -> int:
        """The end, rounded up so that the axis divides evenly."""
        return round_up(self.end, _ROUND_FIGURES[self.figure])

    @property
    def own_ratio(self) -> float:
        return occupancy_of(self.launch).ratio

    def occupancy_at(self, value: int) -> Occupancy:
        change: dict[str, Any] = {self.figure: value}
        return occupancy_of(self.varied._replace(**change))

    def ratio_at(self, value: int) -> float:
        return self.occupancy_at(value).ratio

    def steps(self) -> Iterator[tuple[int, float]]:
        """Yield each level of occupancy, with the last value that has it."""
        if self.figure == "threads":
            sizes = range(WARP_SIZE, self.limit + 1, WARP_SIZE)
            yield from ((size, self.ratio_at(size)) for size in sizes)
        else:
            values = range(self.limit + 1)
            while values:
                ratio = self.ratio_at(values[0])
                # More never fits better, so a bisection finds the edge.
                length = bisect_right(values, -ratio, key=lambda at: -self.ratio_at(at))
                yield values[length - 1], ratio
                values = values[length:]
        if self.end > self.limit:
            yield self.end, 0.0

    def ticks(self) -> list[int]:
        """Return the values to label: both ends, and the round steps that leave the last room."""
        step = 1 << (self.round_end // 4 - 1).bit_length() if self.end > 8 else self.end
        return [0, *range(step, int(self.end * 0.78) + 1, step), self.end]

    def tick(self, value: int) -> str:
        return byte_size(value) if self.figure == "shared" and value else str(value)

    @property
    def label(self) -> str:
        """The label for the launch's own place on the curve."""
        if self.figure == "shared":
            return f"{byte_size(self.own)} shared"
        return counted(self.own, "register" if self.figure == "registers" else "thread")


def curves_of(launch: Demand, most_threads: int) -> list[Curve]:
    """Return the three curves. `most_threads` is the hardware's limit for a block."""
    sm = launch.architecture
    free = launch._replace(architecture=replace(sm, threads_per_block=most_threads))
    return [
        Curve("registers", launch, launch, sm.registers_per_thread),
        Curve("threads", launch, free, most_threads),
        Curve("shared", launch, launch, sm.shared_per_block_optin),
    ]
