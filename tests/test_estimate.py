"""The estimate against ptxas, on small kernels that each show one of its habits."""

from functools import partial

import pytest

from support import estimated, holding, kernel, module, ptxas_figures, result_of

ARCHITECTURES = ("sm_75", "sm_80", "sm_86", "sm_90", "sm_120")
SIZES = (10, 20, 36, 64, 80, 104, 150, 200)
REGISTERS = """.reg .b32 %i, %j, %t, %turns; .reg .b64 %all, %own, %next; .reg .pred %more;
.reg .f32 %x, %sum, %v<256>; .reg .b32 %r<256>;"""
START = """ld.param.u64 %all, [data]; ld.global.u32 %turns, [%all];
mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %all;"""


def looping(before, turn, after, name):
    again = "add.u32 %i, %i, 1; setp.lt.u32 %more, %i, %turns; @%more bra TURN;"
    lines = [START, *before, "mov.u32 %i, 0;", "TURN:", *turn, again, *after]
    return kernel("\n".join(lines), name=name, registers=REGISTERS)


def carried(size, name="k", is_mixed=True):
    """A loop of FMAs on this many floats. Unless they are mixed, ptxas keeps them to one bank."""
    loads = [f"ld.global.f32 %v{n}, [%own+{512 * n}];" for n in range(size)]
    factors = [f"%v{(n + 1) % size}" if is_mixed else "0.5" for n in range(size)]
    turn = [f"fma.rn.f32 %v{n}, %v{n}, {factors[n]}, 1.0;" for n in range(size)]
    stores = [f"st.global.f32 [%own+{512 * n}], %v{n};" for n in range(size)]
    return looping(loads, turn, stores, name)


def seeded(size, name="k"):
    """Integers that all start from the thread's index, which does not make them one value."""
    seeds = [f"add.u32 %r{n}, %t, {7 * n};" for n in range(size)]
    turn = [f"mad.lo.u32 %r{n}, %r{n}, %r{(n + 1) % size}, %i;" for n in range(size)]
    stores = [f"st.global.u32 [%own+{512 * n}], %r{n};" for n in range(size)]
    return looping(seeds, turn, stores, name)


def filtering(size, name="k"):
    """An inner loop over this many constant taps, which ptxas unrolls and then hoists."""
    turn = [
        "ld.global.f32 %x, [%own]; mov.f32 %sum, 0.0; mov.u32 %j, 0; mov.u64 %next, %all;",
        "TAP: ld.global.nc.f32 %v0, [%next]; fma.rn.f32 %sum, %sum, %x, %v0;",
        "add.u64 %next, %next, 4; add.u32 %j, %j, 1;",
        f"setp.lt.u32 %more, %j, {size}; @%more bra TAP;",
        "st.global.f32 [%own], %sum; add.u64 %own, %own, 4096;",
    ]
    return looping([], turn, [], name)


def registers_of(text):
    return result_of(module(text)).registers


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize(
    "shape",
    [carried, partial(carried, is_mixed=False), seeded, filtering, holding],
    ids=["mixed", "one bank", "seeded", "hoisted", "volatile"],
)
def test_plain_kernels_of_every_size_are_estimated_closely(shape, arch):
    text = module(*(shape(size, name=f"k{size}") for size in SIZES), target="sm_75")
    report = estimated(text, gpus=arch)
    misses = []
    for name, figures in ptxas_figures(text, arch).items():
        ours, real = report.kernel(name).results[0].registers, figures["registers"]
        assert ours.count == pytest.approx(real, rel=0.06, abs=5), name
        misses += [name] * (not ours.low <= real <= ours.high)
    assert len(misses) <= 1, misses


@pytest.mark.parametrize("shape", [carried, seeded])
def test_one_more_value_takes_one_more_register(shape):
    counts = [registers_of(shape(size)).count for size in range(10, 201)]
    assert counts == list(range(counts[0], counts[0] + len(counts)))


@pytest.mark.parametrize("size", SIZES)
def test_the_range_is_narrow_where_a_loop_holds_the_values(size):
    registers = registers_of(carried(size))
    assert registers.low <= size + 6 <= registers.high <= registers.low + 8


def test_the_range_is_narrow_where_a_barrier_holds_the_values_and_wide_without_it():
    loads = "".join(f"ld.global.f32 %v{n}, [%own+{512 * n}];" for n in range(100))
    stores = "".join(f"st.shared.f32 [{4 * n}], %v{n};" for n in range(100))
    held, free = (
        registers_of(kernel(START + loads + between + stores, registers=REGISTERS))
        for between in ("bar.sync 0;", "")
    )
    assert held.high - held.low <= 8 < free.high - free.low
