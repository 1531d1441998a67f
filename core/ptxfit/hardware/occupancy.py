"""The occupancy of a launch, as NVIDIA's calculator gives it.

There is one deliberate difference. Where barriers alone bind, NVIDIA's header also names the next
tightest limits, and `limiters` does not. Clusters and cache preferences are not modelled.
"""

from dataclasses import dataclass, field

from ptxfit.hardware.architecture import WARP_SIZE, Architecture, warps_in
from ptxfit.hardware.arguments import whole_number
from ptxfit.hardware.gpus import find_gpu
from ptxfit.hardware.limits import Demand, Limits, limits_of, resident_blocks
from ptxfit.hardware.steps import Steps, nearest_steps


@dataclass(frozen=True, slots=True)
class Occupancy:
    """How one launch fills an SM."""

    blocks_per_sm: int
    resident_warps: int
    ratio: float
    limiters: tuple[str, ...]
    """The sorted names of the limits that bind."""
    limits: Limits
    upper_bound: bool
    """Something outside the model may lower the result."""
    _demand: Demand = field(repr=False)

    @property
    def gain(self) -> Steps:
        """The least cut in registers, shared memory or block size that fits another block."""
        return nearest_steps(self._demand, gain=True)

    @property
    def loss(self) -> Steps:
        """The least growth in registers, shared memory or block size that loses a block."""
        return nearest_steps(self._demand, gain=False)


def occupancy(
    gpu: str | Architecture,
    threads: int,
    registers: int,
    static_shared: int = 0,
    dynamic_shared: int = 0,
    barriers: int = 0,
    carveout: int | None = None,
    shared_opt_in: bool = True,
) -> Occupancy:
    """How many blocks of `threads` threads, with `registers` registers each, fit on one SM.

    Shared memory is in bytes per block. `carveout` is the percentage of the SM's shared memory
    that the kernel prefers. Without `shared_opt_in` a block may have 48 KiB at most.
    """
    if shared_opt_in not in (True, False):
        raise ValueError(f"shared_opt_in must be True or False, not {shared_opt_in!r}")
    threads = whole_number("threads", threads, least=1)
    figures = (registers, static_shared, dynamic_shared, barriers, carveout)
    return occupancy_of(_checked_demand(gpu, threads, *figures, shared_opt_in=shared_opt_in))


def best_block_size(
    gpu: str | Architecture,
    registers: int,
    static_shared: int = 0,
    dynamic_shared: int = 0,
    barriers: int = 0,
    carveout: int | None = None,
    max_threads: int = 1024,
) -> int:
    """The largest block size that keeps the most threads resident; 0 if nothing launches."""
    max_threads = whole_number("max_threads", max_threads, least=1)
    figures = (registers, static_shared, dynamic_shared, barriers, carveout)
    demand = _checked_demand(gpu, max_threads, *figures)
    best_size = most_threads = 0
    for size in block_sizes(min(max_threads, demand.architecture.threads_per_block)):
        threads = size * resident_blocks(demand._replace(threads=size))
        if threads > most_threads:
            best_size, most_threads = size, threads
    return best_size


def block_sizes(largest: int) -> list[int]:
    """`largest`, then each lower number of whole warps."""
    return [largest, *range((warps_in(largest) - 1) * WARP_SIZE, 0, -WARP_SIZE)]


def occupancy_of(demand: Demand, upper_bound: bool = False) -> Occupancy:
    limits = limits_of(demand)
    by_name = {name: getattr(limits, name) for name in limits}
    blocks = min(limit for limit in by_name.values() if limit is not None)
    warps = blocks * warps_in(demand.threads)
    binding = [name for name, limit in by_name.items() if limit == blocks]
    ratio = warps / demand.architecture.warps_per_sm
    return Occupancy(blocks, warps, ratio, tuple(sorted(binding)), limits, upper_bound, demand)


def _checked_demand(
    gpu: str | Architecture,
    threads: int,
    registers: int,
    static_shared: int,
    dynamic_shared: int,
    barriers: int,
    carveout: int | None,
    shared_opt_in: bool = True,
) -> Demand:
    architecture = find_gpu(gpu).architecture
    # -1 is how CUDA spells "no preference".
    percentage = -1 if carveout is None else whole_number("carveout", carveout, -1, 100)
    return Demand(
        architecture,
        threads,
        whole_number("registers", registers),
        whole_number("static_shared", static_shared)
        + whole_number("dynamic_shared", dynamic_shared),
        whole_number("barriers", barriers, most=architecture.barriers_per_block),
        None if percentage == -1 else percentage,
        shared_opt_in,
    )
