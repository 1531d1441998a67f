"""The textbook occupancy model: plain division, with no allocation rounding.

It ignores allocation units, the parts of the register file, reserved shared memory and barriers.
All of those waste room, so it is never too low. For example, it fits one block of 800 threads with
80 registers on sm_80, where none fits: a quarter of the register file holds 6 such warps, and 25
warps put 7 in one quarter.
"""

from typing import TypedDict

from ptxfit.hardware.architecture import round_up
from ptxfit.hardware.arguments import whole_number


class SimpleOccupancy(TypedDict):
    blocks_per_sm: int
    resident_warps: int
    occupancy: float


def simple_occupancy(
    threads_per_block: int,
    registers_per_thread: int,
    shared_mem_per_block: int,
    max_threads_per_sm: int,
    max_warps_per_sm: int,
    max_blocks_per_sm: int,
    max_registers_per_sm: int,
    max_shared_mem_per_sm: int,
    warp_size: int = 32,
) -> SimpleOccupancy:
    """Divide each resource of an SM by what a block of whole warps takes of it.

    This can be too high for a real GPU; `occupancy` has NVIDIA's own rules.
    """
    warp_size = whole_number("warp_size", warp_size, least=1)
    threads = round_up(whole_number("threads_per_block", threads_per_block, least=1), warp_size)
    warps = threads // warp_size
    registers = whole_number("registers_per_thread", registers_per_thread) * threads
    shared = whole_number("shared_mem_per_block", shared_mem_per_block)
    warp_slots = whole_number("max_warps_per_sm", max_warps_per_sm, least=1)
    available_and_taken = (
        (whole_number("max_threads_per_sm", max_threads_per_sm), threads),
        (warp_slots, warps),
        (whole_number("max_blocks_per_sm", max_blocks_per_sm), 1),
        (whole_number("max_registers_per_sm", max_registers_per_sm), registers),
        (whole_number("max_shared_mem_per_sm", max_shared_mem_per_sm), shared),
    )
    blocks = min(available // taken for available, taken in available_and_taken if taken)
    return {
        "blocks_per_sm": blocks,
        "resident_warps": blocks * warps,
        "occupancy": blocks * warps / warp_slots,
    }
