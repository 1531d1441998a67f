"""The table of architectures and named GPUs.

The allocation rules are from `cuda_occupancy.h` 13.5, and the sizes from CCCL's architecture traits
and the CUDA C++ Programming Guide. The numbers of SMs are from published descriptions of the
devices, and have no bearing on occupancy. sm_101 is the former name of sm_110.

Where the sources disagree:

- sm_120 has 24 block slots and 100 KiB, although the Blackwell tuning guide says 32 and 128.
- sm_103 has 32 barriers, as the 13.5 header says. The 13.0 header says 64.
- A thread has at most 255 registers, or 63 on sm_30, although the header accepts more.
"""

from typing import NamedTuple

from ptxfit.hardware.architecture import USUAL_SHARED_PER_BLOCK, WARP_SIZE, Architecture

_K = 1024
_CARVEOUT_STEPS = (0, 8, 16, 32, 64, 100, 132, 164, 196, 228)


def _architecture(
    number: int,
    family: str,
    warps: int,
    blocks: int,
    shared: int,
    barriers: int | None = None,
    *,
    carveouts: tuple[int, ...] = (),
    registers_per_sm: int = 64 * _K,
    registers_per_block: int = 64 * _K,
    registers_per_thread: int = 255,
    sub_partitions: int = 4,
) -> Architecture:
    """`shared` and `carveouts` are in KiB."""
    reserved = _K if number >= 80 else 0
    if number >= 80:
        carveouts = tuple(step for step in _CARVEOUT_STEPS if step <= shared)
    return Architecture(
        name=f"sm_{number}",
        compute_capability=f"{number // 10}.{number % 10}",
        family=family,
        threads_per_sm=warps * WARP_SIZE,
        warps_per_sm=warps,
        blocks_per_sm=blocks,
        threads_per_block=1024,
        registers_per_sm=registers_per_sm,
        registers_per_block=registers_per_block,
        registers_per_thread=registers_per_thread,
        register_unit=256,
        sub_partitions=sub_partitions,
        shared_per_sm=shared * _K,
        shared_per_block=USUAL_SHARED_PER_BLOCK,
        shared_per_block_optin=shared * _K - reserved if number >= 70 else USUAL_SHARED_PER_BLOCK,
        shared_reserved_per_block=reserved,
        shared_unit=128 if number >= 80 else 256,
        carveouts=tuple(step * _K for step in carveouts),
        barriers_per_sm=barriers,
        min_register_cap=24 if number >= 70 else 16 if number >= 50 else None,
    )


ARCHITECTURES = {
    architecture.name: architecture
    for architecture in (
        # Number, family, then per SM: warps, blocks, shared memory, barriers.
        _architecture(30, "Kepler", 64, 16, 48, registers_per_thread=63),
        _architecture(35, "Kepler", 64, 16, 48),
        _architecture(37, "Kepler", 64, 16, 112, registers_per_sm=128 * _K),
        _architecture(50, "Maxwell", 64, 32, 64),
        _architecture(52, "Maxwell", 64, 32, 96),
        _architecture(53, "Maxwell", 64, 32, 64, registers_per_block=32 * _K),
        _architecture(60, "Pascal", 64, 32, 64, sub_partitions=2),
        _architecture(61, "Pascal", 64, 32, 96),
        _architecture(62, "Pascal", 64, 32, 64, registers_per_block=32 * _K),
        _architecture(70, "Volta", 64, 32, 96, carveouts=(0, 8, 16, 32, 64, 96)),
        _architecture(72, "Volta", 64, 32, 96, carveouts=(0, 8, 16, 32, 64, 96)),
        _architecture(75, "Turing", 32, 16, 64, carveouts=(32, 64)),
        _architecture(80, "Ampere", 64, 32, 164),
        _architecture(86, "Ampere", 48, 16, 100),
        _architecture(87, "Ampere", 48, 16, 164),
        _architecture(88, "Ampere", 48, 16, 100),
        _architecture(89, "Ada", 48, 24, 100),
        _architecture(90, "Hopper", 64, 32, 228, 64),
        _architecture(100, "Blackwell", 64, 32, 228, 64),
        _architecture(101, "Blackwell", 48, 24, 228, 24),
        _architecture(103, "Blackwell", 64, 32, 228, 32),
        _architecture(107, "Rubin", 32, 16, 228, 16),
        _architecture(110, "Blackwell", 48, 24, 228, 24),
        _architecture(120, "Blackwell", 48, 24, 100, 24),
        _architecture(121, "Blackwell", 48, 24, 100, 24),
    )
}


class Product(NamedTuple):
    name: str
    arch: str
    sm_count: int
    short_names: tuple[str, ...] = ()


PRODUCTS = (
    Product("P100", "sm_60", 56),
    Product("V100", "sm_70", 80),
    Product("T4", "sm_75", 40),
    Product("A100", "sm_80", 108),
    Product("A10", "sm_86", 72),
    Product("A40", "sm_86", 84),
    Product("RTX 3090", "sm_86", 82),
    Product("Jetson AGX Orin 64GB", "sm_87", 16, ("Jetson AGX Orin", "AGX Orin")),
    Product("Jetson Orin NX 16GB", "sm_87", 8, ("Jetson Orin NX", "Orin NX")),
    Product("L4", "sm_89", 58),
    Product("L40S", "sm_89", 142),
    Product("RTX 4090", "sm_89", 128),
    Product("H100 SXM", "sm_90", 132, ("H100",)),
    Product("H100 PCIe", "sm_90", 114),
    Product("H200", "sm_90", 132),
    Product("B200", "sm_100", 148),
    Product("GB200", "sm_100", 152),
    Product("B300", "sm_103", 148),
    Product("GB300", "sm_103", 152),
    Product("VR NVL72", "sm_107", 212),
    Product("Jetson AGX Thor", "sm_110", 20, ("AGX Thor", "Thor")),
    Product("RTX 5090", "sm_120", 170),
    Product("RTX PRO 6000 Blackwell", "sm_120", 188, ("RTX PRO 6000",)),
    Product("GB10", "sm_121", 48),
)
