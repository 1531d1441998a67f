import pytest

import ptxfit
from support import (
    estimated,
    findings,
    holding,
    kernel,
    module,
    only_message,
    result_of,
    with_shared,
)

WARNING, INFORMATION = [("low-occupancy", "warning")], [("low-occupancy", "information")]
CANNOT_LAUNCH = [("cannot-launch", "error")]
DYNAMIC = ".extern .shared .align 16 .b8 dynamic[];"
USES_DYNAMIC = "st.shared.u32 [dynamic], 1;"


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        (module(holding(40)), {"threads": 256}, []),
        (module(holding(120)), {"threads": 256}, WARNING),
        (module(holding(120)), {}, WARNING),
        (module(holding(120)), {"target_occupancy": "25%"}, []),
        (module(holding(120)), {"ignore": ["low-occupancy"]}, []),
        # Larger blocks would do, and nothing says that they are not used.
        (module(with_shared(48000)), {}, INFORMATION),
        (module(with_shared(48000)), {"threads": 256}, WARNING),
        (module(with_shared(48000, bounds=".maxntid 256")), {}, WARNING),
        (module(holding(120, bounds=".maxntid 256 .minnctapersm 2")), {}, []),
        (
            module(holding(120, bounds=".maxntid 256 .minnctapersm 2")),
            {"target_occupancy": 0.5},
            WARNING,
        ),
        (module(holding(120, bounds=".maxntid 256 .minnctapersm 1")), {}, []),
        (module(with_shared(48000, bounds=".maxntid 64 .minnctapersm 4")), {}, WARNING),
        # Neither an estimate nor a declared count can show that a kernel does not launch.
        (module(holding(200)), {"threads": 1024}, WARNING),
        (module(holding(200)), {"threads": 1024, "register_source": "declared"}, WARNING),
        (module(holding(300)), {"threads": 1024, "register_source": "declared"}, []),
        (module(kernel()), {"threads": 1025}, CANNOT_LAUNCH),
        (module(kernel(bounds=".reqntid 2048")), {}, CANNOT_LAUNCH),
        (module(kernel(bounds=".maxntid 2048")), {}, []),
        (module("// ptxfit: threads=512", kernel(bounds=".maxntid 256")), {}, CANNOT_LAUNCH),
        (module(kernel(bounds=".maxntid 256")), {"threads": 512}, []),
        (module(DYNAMIC, kernel(USES_DYNAMIC)), {"dynamic_shared": "164K"}, CANNOT_LAUNCH),
        (
            module(holding(300)),
            {"dynamic_shared": "164K", "register_source": "declared"},
            CANNOT_LAUNCH,
        ),
        (kernel(), {"dynamic_shared": "164K"}, WARNING),
        (module(with_shared(65536), target="sm_90"), {"threads": 512}, CANNOT_LAUNCH),
        (
            module(with_shared(65536), target="sm_90a"),
            {"threads": 512},
            [("shared-opt-in", "information")],
        ),
    ],
    ids=lambda value: "" if isinstance(value, str) else str(value),
)
def test_what_is_flagged(text, settings, expected):
    assert findings(text, **settings) == expected
    if expected == CANNOT_LAUNCH and (occupancy := result_of(text, **settings).occupancy):
        assert occupancy.blocks_per_sm == 0


def test_an_estimate_warns_only_if_its_whole_range_misses():
    text = module(holding(70, bounds=".maxntid 64"), target="sm_75")
    registers = result_of(text).registers
    likeliest, best = (
        ptxfit.occupancy("sm_75", 64, count).ratio for count in (registers.count, registers.low)
    )
    assert likeliest < best, "pick a kernel whose range spans an occupancy step"
    for target, expected in ((likeliest, []), (best, INFORMATION), (best + 0.01, WARNING)):
        assert findings(text, target_occupancy=target) == expected


@pytest.mark.parametrize(
    ("text", "settings", "says"),
    [
        (
            module(holding(170)),
            {"gpus": "RTX 4090", "threads": 256},
            "17% on RTX 4090, below the 50% target, limited by registers (~",
        ),
        (
            module(holding(200, bounds=".maxnreg 129")),
            {"threads": 256},
            "128 registers (1 fewer) would fit 2 blocks; a cap that forces this may cause spills.",
        ),
        (module(holding(123)), {}, "256 threads per block is assumed"),
        (
            module(with_shared(41024)),
            {"threads": 256},
            "40 KiB of shared memory (64 B less) would fit 4 blocks.",
        ),
        (
            module(holding(200, bounds=".maxnreg 81")),
            {"threads": 256, "dynamic_shared": "60K", "ignore": "shared-opt-in"},
            "80 registers (1 fewer) and 54912 B of shared memory (6528 B less) would fit 3",
        ),
        (
            module(with_shared(7168)),
            {"threads": 256, "carveout": 0},
            "A carve-out of 100% would fit 8",
        ),
        (
            module(kernel("bar.sync 7;"), target="sm_120"),
            {"threads": 64},
            "6 barriers (2 fewer) would fit 4 blocks.",
        ),
        (
            module(kernel(), target="sm_86"),
            {"threads": 32},
            "limited by block slots. Blocks of 64 threads would reach 67%.",
        ),
        (
            module(kernel(), target="sm_86"),
            {"threads": 64, "target_occupancy": "67%"},
            "66.67% on sm_86, below the 67% target",
        ),
        (
            module(kernel(bounds=".reqntid 32"), target="sm_86"),
            {},
            "with .reqntid changed to match",
        ),
        (
            module(kernel()),
            {"dynamic_shared": "164K"},
            "over the limit of 163 KiB per block. Use 1 KiB less",
        ),
        (
            module("// ptxfit: threads=512", kernel(bounds=".maxntid 256")),
            {},
            "over its .maxntid of 256",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_messages_name_the_cause_and_the_remedy(text, settings, says):
    assert says in only_message(text, **settings)


@pytest.mark.parametrize(
    ("target", "gpu", "arch"),
    [
        ("sm_80", "T4", None),
        ("sm_80", "H100", "sm_90"),
        ("sm_80", "sm_90a", "sm_90a"),
        ("sm_90a", "H100", "sm_90a"),
        ("sm_90a", "B200", None),
        ("sm_100f", "B300", "sm_103f"),
        ("sm_103f", "B200", None),
        ("sm_100f", "RTX 5090", None),
        ("sm_101a", "Thor", "sm_110a"),
        ("sm_101", "B300", "sm_103"),
        ("sm_13", None, "sm_80"),
        ("compute_75", None, "sm_75"),
        ("sm_990", None, None),
    ],
)
def test_which_gpu_runs_which_target(target, gpu, arch):
    report = estimated(module(kernel(), kernel(name="other"), target=target), gpus=gpu)
    assert [each.arch for each in report.kernel("k").results] == ([arch] if arch else [])
    found = [(each.code, each.line, each.column, each.gpu) for each in report.diagnostics]
    assert found == ([] if arch else [("wrong-target", 2, 9, gpu)])


@pytest.mark.parametrize(
    ("body", "bounds", "is_bound"),
    [
        ("", "", False),
        (USES_DYNAMIC, "", True),
        ("", ".reqnctapercluster 2", True),
        ("barrier.cluster.arrive;", "", True),
        ("tcgen05.alloc.cta_group::1.sync.aligned.b32 [%rd1], 32;", "", True),
    ],
)
def test_upper_bounds(body, bounds, is_bound):
    text = module(DYNAMIC, kernel(body, bounds=bounds), target="sm_100a")
    assert result_of(text).occupancy.upper_bound is is_bound


def test_declared_registers_feed_the_model_up_to_the_limit():
    fits, over = (result_of(module(holding(n)), register_source="declared") for n in (253, 254))
    assert (fits.registers.count, fits.registers.source) == (255, "declared")
    assert (fits.occupancy.blocks_per_sm, over.occupancy) == (1, None)
