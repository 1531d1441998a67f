"""The limits of one kind of SM."""

from collections.abc import Sequence
from dataclasses import dataclass

from ptxfit.hardware.arguments import whole_number

WARP_SIZE = 32
REGISTER_BYTES = 4
USUAL_SHARED_PER_BLOCK = 48 * 1024
"""What a block gets on every GPU, unless the host opts in to more."""
TENSOR_COLUMNS = 512
"""The tensor memory of an SM that has any."""

_POSITIVE_LIMITS = (
    "threads_per_sm",
    "warps_per_sm",
    "blocks_per_sm",
    "threads_per_block",
    "registers_per_sm",
    "registers_per_block",
    "registers_per_thread",
    "register_unit",
    "sub_partitions",
    "shared_unit",
    "barriers_per_block",
)
_SIZES = (
    "shared_per_sm",
    "shared_per_block",
    "shared_per_block_optin",
    "shared_reserved_per_block",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Architecture:
    """Sizes are bytes and registers are 32-bit. Build one to describe a device of your own."""

    name: str = "custom"
    compute_capability: str | None = None
    family: str | None = None
    threads_per_sm: int
    warps_per_sm: int
    blocks_per_sm: int
    threads_per_block: int
    registers_per_sm: int
    registers_per_block: int
    registers_per_thread: int
    register_unit: int
    """A warp's registers are rounded up to a multiple of this."""
    sub_partitions: int
    """The register file is split in this many parts, and a warp lives in one."""
    shared_per_sm: int
    shared_per_block: int
    shared_per_block_optin: int
    shared_reserved_per_block: int
    shared_unit: int
    carveouts: Sequence[int] = ()
    """The sizes that an SM's shared memory can be set to. Empty where it is fixed."""
    barriers_per_sm: int | None = None
    """None where barriers do not limit occupancy."""
    barriers_per_block: int = 16
    min_register_cap: int | None = None
    """ptxas raises a lower cap to this."""

    def __post_init__(self) -> None:
        for name in _POSITIVE_LIMITS:
            whole_number(name, getattr(self, name), least=1)
        for name in _SIZES:
            whole_number(name, getattr(self, name))
        for name in ("barriers_per_sm", "min_register_cap"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least=1)
        if not isinstance(self.carveouts, Sequence):
            raise ValueError(f"carveouts must be a list of sizes, not {self.carveouts!r}")
        sizes = (whole_number("carveouts", size, 0, self.shared_per_sm) for size in self.carveouts)
        object.__setattr__(self, "carveouts", tuple(sorted(sizes)))


def round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def warps_in(threads: int) -> int:
    return -(-threads // WARP_SIZE)
