import dataclasses
import random

import pytest

import ptxfit
from ptxfit.hardware.devices import ARCHITECTURES


@pytest.mark.parametrize(
    ("gpu", "launch", "blocks", "limiters"),
    [
        ("sm_80", {"threads": 256, "registers": 81}, 2, ("registers",)),
        ("sm_80", {"threads": 96, "registers": 90}, 6, ("registers",)),
        ("sm_80", {"threads": 256, "registers": 32}, 8, ("registers", "warps")),
        ("sm_80", {"threads": 800, "registers": 80}, 0, ("registers",)),
        ("sm_80", {"threads": 1025, "registers": 0}, 0, ("warps",)),
        ("sm_120", {"threads": 32, "registers": 24}, 24, ("blocks",)),
        ("sm_120", {"threads": 32, "registers": 24, "barriers": 4}, 6, ("barriers",)),
        ("sm_86", {"threads": 128, "registers": 32, "dynamic_shared": 51200}, 1, ("shared",)),
        (
            "sm_86",
            {"threads": 32, "registers": 8, "dynamic_shared": 49153, "shared_opt_in": False},
            0,
            ("shared",),
        ),
        (
            "sm_80",
            {"threads": 32, "registers": 8, "static_shared": 7168, "carveout": 10},
            4,
            ("shared",),
        ),
    ],
)
def test_blocks_per_sm(gpu, launch, blocks, limiters):
    result = ptxfit.occupancy(gpu, **launch)
    assert (result.blocks_per_sm, result.limiters) == (blocks, limiters)


def test_the_result_has_each_limit():
    result = ptxfit.occupancy("RTX 4090", threads=256, registers=129)
    assert result.limits == {
        "warps": 6,
        "blocks": 24,
        "registers": 1,
        "shared": 100,
        "barriers": None,
    }
    assert (result.limits.registers, result.resident_warps, result.ratio) == (1, 8, 8 / 48)
    assert dataclasses.astuple(result.gain.registers) == (128, -1, 2)


@pytest.mark.parametrize("seed", range(25))
def test_steps_match_a_walk(seed):
    rng = random.Random(seed)
    sm = rng.choice(list(ARCHITECTURES.values()))
    launch = {
        "threads": rng.randint(1, 1024),
        "registers": rng.randint(1, 63),
        "static_shared": rng.randint(0, 20000),
        "carveout": rng.choice([None, 0, 40]),
    }
    result = ptxfit.occupancy(sm, **launch)
    for figure, argument, least, most in (
        ("registers", "registers", 1, sm.registers_per_thread),
        ("threads", "threads", 1, 1024),
        ("shared", "static_shared", 0, 300_000),
    ):
        now = launch[argument]
        for steps, values in (
            (result.gain, range(now, least - 1, -1)),
            (result.loss, range(now, most + 1)),
        ):
            walk = (
                (v, v - now, ptxfit.occupancy(sm, **launch | {argument: v}).blocks_per_sm)
                for v in values
                if v < 1100 or v % 128 < 2  # Shared memory goes in units of 128 bytes at least.
            )
            expected = next((each for each in walk if each[2] != result.blocks_per_sm), None)
            step = getattr(steps, figure)
            assert (step and dataclasses.astuple(step)) == expected


def test_best_block_size():
    assert ptxfit.best_block_size("sm_80", registers=81) == 640
    assert ptxfit.best_block_size("sm_80", registers=32, max_threads=300) == 256
    assert ptxfit.best_block_size("sm_80", registers=32, dynamic_shared=200_000) == 0


@pytest.mark.parametrize(
    "name", ["sm_90", "SM 90", "sm90a", "compute_90", "9.0", "h100", "H100-PCIe", "NVIDIA H200"]
)
def test_gpu_names(name):
    assert ptxfit.occupancy(name, 32, 8).limits.shared == 228


def test_an_architecture_of_ones_own():
    fields = dataclasses.asdict(ARCHITECTURES["sm_80"]) | {
        "registers_per_sm": 131072,
        "carveouts": [],
    }
    del fields["name"], fields["compute_capability"], fields["family"]
    assert ptxfit.occupancy(ptxfit.Architecture(**fields), 256, 128).blocks_per_sm == 4
    with pytest.raises(ValueError, match="register_unit"):
        ptxfit.Architecture(**fields | {"register_unit": 0})


@pytest.mark.parametrize(
    "wrong",
    [
        {"gpu": "H10O"},
        {"gpu": "sm_80a"},
        {"gpu": None},
        {"threads": 0},
        {"threads": 1.5},
        {"threads": True},
        {"registers": -1},
        {"static_shared": "4K"},
        {"dynamic_shared": -1},
        {"barriers": 17},
        {"carveout": 101},
        {"shared_opt_in": "no"},
    ],
    ids=str,
)
def test_a_nonsensical_argument_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        ptxfit.occupancy(**{"gpu": "sm_80", "threads": 32, "registers": 8} | wrong)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((100, 64, 2048, 1024, 32, 16, 32768, 49152), (4, 16, 0.5)),
        ((256, 0, 16384, 2048, 64, 32, 65536, 49152), (3, 24, 0.375)),
        ((2048, 32, 1024, 1536, 48, 16, 65536, 49152), (0, 0, 0.0)),
        ((32, 0, 0, 2048, 64, 16, 0, 0), (16, 16, 0.25)),
        ((65, 1, 0, 512, 32, 16, 65536, 0, 64), (4, 8, 0.25)),
    ],
)
def test_simple_occupancy(arguments, expected):
    keys = ("blocks_per_sm", "resident_warps", "occupancy")
    assert ptxfit.simple_occupancy(*arguments) == dict(zip(keys, expected, strict=True))


def test_simple_occupancy_names_a_nonsensical_argument():
    with pytest.raises(ValueError, match="threads_per_block"):
        ptxfit.simple_occupancy(0, 32, 0, 2048, 64, 32, 65536, 49152)
