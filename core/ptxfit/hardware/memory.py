"""What one request of a warp costs: passes through shared memory's banks, or global sectors.

A request is an address for each lane, or None for a lane that takes no part.

NVIDIA describes how wide loads are grouped on Volta and Turing, and other GPUs are assumed to do
the same: https://forums.developer.nvidia.com/t/unexpected-shared-memory-bank-conflict/77228/2
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.hardware.architecture import WARP_SIZE

BANKS, BANK_BYTES = 32, 4
PASS_BYTES = BANKS * BANK_BYTES
SECTOR_BYTES = 32
WIDEST_SHARED_ACCESS = 16

Request = Sequence[int | None]


class Price(NamedTuple):
    cost: int
    ideal: int

    @property
    def ratio(self) -> float:
        return self.cost / self.ideal


def sectors_of(request: Request, width: int) -> Price:
    """Count the sectors of a request whose lanes each take `width` bytes, at most a sector."""
    addresses = {each for each in request if each is not None}
    sectors = {each // SECTOR_BYTES for each in addresses}
    return Price(len(sectors), -(-len(addresses) * width // SECTOR_BYTES))


def passes_of(request: Request, width: int, is_a_matrix: bool = False) -> Price:
    """Count a request's passes. Each group of lanes that is served together takes at least one."""
    together = lanes_served_together(request, width, is_a_matrix)
    passes = [_most_in_one_bank(each, width) for each in _groups(request, together)]
    apart = _lanes_of_a_pass(width)
    if together == apart or None not in request:
        return Price(sum(passes), len(passes))
    # NVIDIA does not say whether idle lanes let groups merge, so that alone makes no conflict.
    return Price(sum(passes), min(sum(passes), len([*_groups(request, apart)])))


def lanes_served_together(request: Request, width: int, is_a_matrix: bool = False) -> int:
    """Return the size of the groups: a warp, a half for 8 bytes, or a quarter for 16.

    Groups are twice as large where lanes n and n ^ 1, or n and n ^ 2, all share their addresses.
    NVIDIA states this for loads. For stores it is taken too, as it gives the lower cost.
    """
    lanes = _lanes_of_a_pass(width)
    may_merge = lanes < WARP_SIZE and not is_a_matrix
    return 2 * lanes if may_merge and (_is_paired(request, 1) or _is_paired(request, 2)) else lanes


def _lanes_of_a_pass(width: int) -> int:
    return min(PASS_BYTES // width, WARP_SIZE)


def _is_paired(request: Request, distance: int) -> bool:
    pairs = ((address, request[lane ^ distance]) for lane, address in enumerate(request))
    return all(one == other or one is None or other is None for one, other in pairs)


def _groups(request: Request, lanes: int) -> Iterator[list[int]]:
    for first in range(0, len(request), lanes):
        if group := [each for each in request[first : first + lanes] if each is not None]:
            yield group


def _most_in_one_bank(addresses: list[int], width: int) -> int:
    """An access is aligned to its width, so its first word stands for the others."""
    unit = max(width, BANK_BYTES)
    banks = [each % (PASS_BYTES // unit) for each in {each // unit for each in addresses}]
    return 1 if len(set(banks)) == len(banks) else max(Counter(banks).values())
