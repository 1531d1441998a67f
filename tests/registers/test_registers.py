from dataclasses import replace

import pytest

import ptxfit
from ptxfit.hardware.devices import ARCHITECTURES
from support import EXAMPLES, holding, kernel, module, ptxas_figures, result_of


@pytest.mark.parametrize(
    ("declarations", "registers", "predicates"),
    [
        (".reg .f32 %f<8>; .reg .b32 %r<4>; .reg .pred %p<2>;", 12, 2),
        (".reg .u16 a; .reg .b8 b; .reg .f16x2 c;", 3, 0),
        (".reg .f64 a<2>, b; .reg .b128 c;", 10, 0),
        (".reg .v4 .f32 %v<2>; .reg.v2.u64 w;", 12, 0),
        (".reg .b32 a; { .reg .b32 a; { .reg .pred p, q; } }", 2, 2),
        ("// .reg .b32 a;\n/* .reg .b32 b; */ .local .b32 c;", 0, 0),
        (".reg .b32 %r<2000000000>;", 2_000_000_000, 0),
    ],
)
def test_declared(declarations, registers, predicates):
    text = module(".func f() { .reg .b32 %x<9>; }", kernel("call f;", registers=declarations))
    declared = ptxfit.parse(text).kernel("k").declared
    assert (declared.registers, declared.predicates) == (registers, predicates)


@pytest.mark.parametrize("callee", [".extern .func f();", ".func f() { call f; }"])
def test_an_external_or_recursive_call_has_a_floor(callee):
    assert result_of(module(callee, kernel("call f;"))).registers.low == 24


def test_a_callee_counts_on_top_of_what_lives_across_the_call():
    callee = holding(60).replace(".visible .entry k(.param .u64 data)", ".func f(.param .u64 data)")
    calls = holding(50).replace("st.volatile", "call f, (%base); st.volatile", 1)
    assert result_of(module(callee, calls)).registers.high >= 110


def test_a_long_chain_of_calls():
    chain = [".func f0() { ret; }", *(f".func f{n + 1}() {{ call f{n}; }}" for n in range(3000))]
    assert result_of(module(*chain, kernel("call f3000;"))).registers.high >= 254


def test_the_range_is_narrow_where_the_cap_decides():
    free, capped = (result_of(module(holding(84, bounds=b))).registers for b in ("", ".maxnreg 48"))
    assert free.low < free.high
    assert (capped.low, capped.count, capped.high) == (48, 48, 48)


@pytest.mark.parametrize("most", [3, 63, 10**9])
def test_a_device_of_ones_own_with_another_register_limit(most):
    device = replace(ARCHITECTURES["sm_80"], compute_capability=None, registers_per_thread=most)
    registers = result_of(module(holding(100)), gpus=[device]).registers
    assert 0 < registers.low <= registers.count <= registers.high <= min(most, 255)


CAPS = [
    ("", None, 255),
    ("", 40, 40),
    ("", 8, 24),
    (".maxnreg 100", 40, 100),
    (".maxnreg 100 .maxntid 1024", None, 100),
    (".maxntid 16, 16 .minnctapersm 3", None, 80),
    (".reqntid 256 .minnctapersm 2 .maxnreg 72", None, 72),
    (".reqntid 256 .minnctapersm 4 .maxnreg 72", None, 64),
    (".minnctapersm 8", None, 255),
    (".maxntid 512", 40, 128),
    (".maxntid 512 .minnctapersm 5", None, 128),
]


@pytest.mark.parametrize(("bounds", "maxrregcount", "cap"), CAPS)
def test_register_cap(bounds, maxrregcount, cap):
    registers = result_of(module(holding(270, bounds=bounds)), maxrregcount=maxrregcount).registers
    assert cap - 2 <= registers.count <= registers.high <= cap


@pytest.mark.parametrize(("bounds", "maxrregcount", "cap"), CAPS)
def test_ptxas_keeps_to_that_cap(bounds, maxrregcount, cap):
    flags = [f"--maxrregcount={maxrregcount}"] if maxrregcount else []
    figures = ptxas_figures(module(holding(270, bounds=bounds)), "sm_80", *flags)
    assert figures["k"]["registers"] <= cap


@pytest.mark.parametrize(("bounds", "count"), [(".maxntid 384 .minnctapersm 1", 168), ("", 4)])
def test_setmaxnreg_takes_the_whole_budget_if_that_is_known(bounds, count):
    text = module(kernel("setmaxnreg.inc.sync.aligned.u32 232;", bounds=bounds), target="sm_90a")
    assert result_of(text).registers.count == count


@pytest.mark.parametrize("name", ["saxpy", "sgemm", "transpose"])
def test_examples_are_estimated_within_their_range(name):
    text = (EXAMPLES / f"{name}.ptx").read_text()
    (real,) = ptxas_figures(text, "sm_80").values()
    registers = result_of(text, name).registers
    assert registers.low <= real["registers"] <= registers.high
