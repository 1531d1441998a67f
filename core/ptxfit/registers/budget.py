"""The budget that ptxas sets itself: it spends registers on speed up to an occupancy step."""

from functools import lru_cache
from typing import NamedTuple

from ptxfit.hardware.architecture import Architecture
from ptxfit.hardware.gpus import Gpu
from ptxfit.hardware.limits import Demand, resident_blocks
from ptxfit.registers.cap import Cap, honoured_threads
from ptxfit.registers.habits import Habits
from ptxfit.registers.one_bank import OneBank
from ptxfit.registers.usage import Usage
from ptxfit.syntax.tree import Bounds

FEWEST = 4
"""What an empty kernel takes."""
MOST = 255
_WITH_OPAQUE_CALL = 24
# The stack pointer, the two that ptxas reserves, and temporaries that PTX does not show.
_OVERHEAD = 5
# The same, for a loop that only works on the values that it carries.
_BARE_OVERHEAD = 4
# With room to spare it takes up to two temporaries on top of that, and three from sm_90 on.
_FIRST_WITH_THREE_SPARE = 90
# How many of them depends on how many short-lived values there are, and on the kernel's length.
_SHORT_LIVED_THAT_USE_NONE = 2
_SHORT_LIVED_THAT_USE_ALL = 6
_UNUSED_WHEN_SHORT = 2
_STEPS_THAT_USE_ALL = 64
_TURING = 75
_LOWEST_STEP = 24
_GRANULE = 8
_THREADS_IF_UNBOUNDED = 128


class Budget(NamedTuple):
    """Shares of a register are kept until the count is rounded."""

    cap: Cap
    steps: tuple[int, ...]
    """The counts past which an SM holds fewer blocks. The last is the cap."""
    floor: int
    """The fewest that the calling convention and `wgmma` allow."""
    need: float
    """The fewest that ptxas reckons the kernel to run in without spilling."""
    wish: float
    """What it takes for speed if nothing holds it back."""
    goal: int
    """The step or the cap that it keeps to."""
    in_one_bank: int
    """The values that it wants in every other register."""


def budget_of(usage: Usage, gpu: Gpu, bounds: Bounds, cap: Cap, habits: Habits) -> Budget:
    sm, cap = gpu.architecture, cap._replace(registers=min(cap.registers, MOST))
    threads = honoured_threads(sm, bounds) or _THREADS_IF_UNBOUNDED
    steps = occupancy_steps(sm, threads, cap.registers)
    floor = max(_WITH_OPAQUE_CALL if usage.has_opaque_call else FEWEST, usage.traits.least)
    plain, leanest, fastest = usage.peaks
    for_text = habits.share_of_text * min(max(plain - leanest, 0), leanest)
    need = max(leanest + for_text + _OVERHEAD, usage.traits.least)
    for_speed = max(fastest - leanest, 0) * (habits.share_of_speed if cap.is_fixed else 1)
    wish = leanest + for_speed + _overhead_with_room(gpu, usage)
    goal = cap.registers if cap.is_fixed else step_from(steps, need)
    in_one_bank = _in_one_bank(usage.traits.one_bank, gpu)
    return Budget(cap, steps, min(floor, cap.registers), need, wish, goal, in_one_bank)


def step_from(steps: tuple[int, ...], count: float) -> int:
    """Return the first step that is not below `count`, else the last."""
    return next((step for step in steps if step >= count), steps[-1])


@lru_cache(maxsize=1024)
def occupancy_steps(sm: Architecture, threads: int, cap: int) -> tuple[int, ...]:
    def blocks(registers: int) -> int:
        return resident_blocks(Demand(sm, threads, registers, 0))

    counts = range(_LOWEST_STEP, cap, _GRANULE)
    return (*(count for count in counts if blocks(count + 1) < blocks(count)), cap)


def _in_one_bank(one_bank: OneBank, gpu: Gpu) -> int:
    """Turing stores through a uniform register, which is in neither bank."""
    is_turing = gpu.target is not None and gpu.target.number == _TURING
    return 0 if is_turing and one_bank.has_uniform_addresses else one_bank.values


def _overhead_with_room(gpu: Gpu, usage: Usage) -> float:
    """Return the overhead where no step or cap holds it down."""
    is_recent = gpu.target is not None and gpu.target.number >= _FIRST_WITH_THREE_SPARE
    spare = 3 if is_recent else 2
    short_lived = usage.peaks.fastest - usage.traits.settled
    share_used = (short_lived - _SHORT_LIVED_THAT_USE_NONE) / (
        _SHORT_LIVED_THAT_USE_ALL - _SHORT_LIVED_THAT_USE_NONE
    )
    unused_as_short = _UNUSED_WHEN_SHORT * max(1 - usage.traits.steps / _STEPS_THAT_USE_ALL, 0)
    return _BARE_OVERHEAD + min(spare * max(share_used, 0), spare - unused_as_short)
