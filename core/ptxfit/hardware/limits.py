"""How many blocks each resource of an SM allows, by NVIDIA's allocation rules."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ptxfit.hardware.architecture import TENSOR_COLUMNS, WARP_SIZE, Architecture, round_up, warps_in

# A block has to fit as if the register file had four parts, even on sm_60, which has two.
BLOCK_WARP_UNIT = 4


class Demand(NamedTuple):
    """What one block asks of an SM."""

    architecture: Architecture
    threads: int
    registers: int
    shared: int
    barriers: int = 0
    carveout: int | None = None
    shared_opt_in: bool = True
    tensor_columns: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Limits(Mapping[str, int | None]):
    """The blocks that each resource allows; None means any number. Also reads as a mapping."""

    warps: int
    blocks: int
    registers: int | None
    shared: int | None
    barriers: int | None

    def __getitem__(self, resource: str) -> int | None:
        if resource not in self.__match_args__:
            raise KeyError(resource)
        blocks: int | None = getattr(self, resource)
        return blocks

    def __iter__(self) -> Iterator[str]:
        return iter(self.__match_args__)

    def __len__(self) -> int:
        return len(self.__match_args__)

    def __hash__(self) -> int:
        return hash(tuple(self.values()))


@dataclass(frozen=True, slots=True, eq=False)
class LimitsWithTensorMemory(Limits):
    tensor_memory: int
    """The blocks that can hold their columns at once. Any others wait for them."""


def limits_of(demand: Demand) -> Limits:
    """Only a kernel that takes tensor memory has a limit for it."""
    if not demand.tensor_columns:
        return Limits(*_block_limits(demand))
    return LimitsWithTensorMemory(*_block_limits(demand), TENSOR_COLUMNS // demand.tensor_columns)


def resident_blocks(demand: Demand) -> int:
    blocks = min(each for each in _block_limits(demand) if each is not None)
    return min(blocks, TENSOR_COLUMNS // demand.tensor_columns) if demand.tensor_columns else blocks


def _block_limits(demand: Demand) -> tuple[int, int, int | None, int | None, int | None]:
    sm = demand.architecture
    warps = warps_in(demand.threads)
    warp_slots = min(sm.warps_per_sm, sm.threads_per_sm // WARP_SIZE)
    return (
        warp_slots // warps if demand.threads <= sm.threads_per_block else 0,
        sm.blocks_per_sm,
        _by_registers(sm, warps, demand.registers),
        _by_shared(demand),
        sm.barriers_per_sm // demand.barriers if sm.barriers_per_sm and demand.barriers else None,
    )


def register_budget(sm: Architecture, threads: int, blocks: int) -> int:
    """The most registers per thread that ptxas allows when `blocks` blocks must fit."""
    warps = warps_in(threads)
    units = min(
        sm.registers_per_sm // sm.register_unit // round_up(warps * blocks, BLOCK_WARP_UNIT),
        sm.registers_per_block // sm.register_unit // round_up(warps, BLOCK_WARP_UNIT),
    )
    return min(sm.registers_per_thread, units * sm.register_unit // WARP_SIZE)


def _by_registers(sm: Architecture, warps: int, registers: int) -> int | None:
    if registers == 0:
        return None
    per_warp = round_up(registers * WARP_SIZE, sm.register_unit)
    per_block = per_warp * round_up(warps, BLOCK_WARP_UNIT)
    if registers > sm.registers_per_thread or per_block > sm.registers_per_block:
        return 0
    warps_per_partition = sm.registers_per_sm // sm.sub_partitions // per_warp
    return warps_per_partition * sm.sub_partitions // warps


def _by_shared(demand: Demand) -> int | None:
    sm = demand.architecture
    if demand.shared > (sm.shared_per_block_optin if demand.shared_opt_in else sm.shared_per_block):
        return 0
    per_block = round_up(demand.shared + sm.shared_reserved_per_block, sm.shared_unit)
    if per_block == 0:
        return None
    pool = sm.shared_per_sm
    if demand.carveout is not None:
        wanted = max(per_block, demand.carveout * sm.shared_per_sm // 100)
        pool = next((size for size in sm.carveouts if size >= wanted), pool)
    return pool // per_block
