"""The estimate against ptxas, on small kernels that each show one of its habits."""

from functools import partial

import pytest

from ptxfit.cli import main
from support import estimated, holding, kernel, module, ptxas_figures, result_of

ARCHITECTURES = ("sm_75", "sm_80", "sm_86", "sm_90", "sm_120")
SIZES = (10, 20, 36, 64, 80, 104, 150, 200)
REGISTERS = """.reg .b32 %i, %j, %t, %turns; .reg .b64 %all, %own, %next; .reg .pred %more;
.reg .f32 %x, %sum, %v<256>; .reg .b32 %r<256>; .reg .b64 %q<128>;"""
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


def hashing(size, name="k"):
    """64-bit states, each multiplied by a constant that no address could be scaled by."""
    count, turn = size // 2, []
    loads = [f"ld.global.u64 %q{n}, [%own+{512 * n}];" for n in range(count)]
    for n in range(count):
        turn += [f"mul.lo.u64 %next, %q{n}, 0x9E3779B97F4A7C15;"]
        turn += [f"add.u64 %q{n}, %next, %q{(n + 1) % count};"]
    stores = [f"st.global.u64 [%own+{512 * n}], %q{n};" for n in range(count)]
    return looping(loads, turn, stores, name)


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


@pytest.mark.parametrize("size", [12, 32, 60, 80])
def test_the_range_allows_for_the_partial_products_of_64_bit_multiplications(size):
    text = module(hashing(size), target="sm_80")
    ours, real = result_of(text).registers, ptxas_figures(text, "sm_80")["k"]["registers"]
    assert real >= size + 10
    assert ours.low <= real <= ours.high


@pytest.mark.parametrize("opcode", ["mul.lo.u64", "mad.lo.s64"])
@pytest.mark.parametrize("operands", ["%rd1", "%rd1, {%p1, %p2}"])
def test_a_64_bit_product_that_is_half_typed_still_gets_an_estimate(opcode, operands):
    registers = registers_of(kernel(f"{opcode} {operands}; st.global.u64 [%rd3], %rd1;"))
    assert registers.source == "estimated"
    assert registers.count < 12


def test_the_range_passes_the_step_that_holds_the_count():
    loads = "".join(f"ld.global.f32 %v{n}, [%own+{512 * n}];" for n in range(60))
    sums = "".join(f"add.f32 %v0, %v0, %v{n};" for n in range(1, 60))
    text = kernel(f"{START}{loads}{sums}st.global.f32 [%own], %v0;", registers=REGISTERS)
    registers = result_of(module(text, target="sm_80")).registers
    assert registers.count <= 32 < registers.high <= 36


def test_the_range_reaches_a_step_that_the_need_only_just_passes():
    text = module(carried(121, is_mixed=False), target="sm_80")
    ours, real = result_of(text).registers, ptxas_figures(text, "sm_80")["k"]["registers"]
    assert ours.low <= real <= 128 < ours.count


def test_the_range_reaches_far_down_where_ptxas_gives_up_on_a_large_block():
    text = module(carried(220).replace("\n{", " .maxntid 512\n{", 1), target="sm_86")
    ours, real = result_of(text).registers, ptxas_figures(text, "sm_86")["k"]["registers"]
    assert ours.low <= real < ours.count == 128


@pytest.mark.parametrize("is_mixed", [True, False])
def test_a_count_that_one_bank_doubles_is_explained_as_such(is_mixed, tmp_path, capsys):
    (path := tmp_path / "k.ptx").write_text(module(carried(100, is_mixed=is_mixed)))
    assert main(["explain", str(path), "--register-source", "estimated"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert ("in every other register. Storing them as vectors" in said) is not is_mixed
