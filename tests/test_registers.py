import random

import pytest

import ptxfit
from ptxfit.registers.flow import Block
from ptxfit.registers.liveness import Access, live_slots
from support import EXAMPLES, holding, kernel, module, ptxas_figures, result_of

OVERHEAD = 6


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


def peak(body, *items):
    return result_of(module(*items, kernel(body))).registers.count - OVERHEAD


LOAD = "ld.global.u32 {}, [%rd3];\n".format
STORE = "st.global.u32 [%rd3], {};\n".format


@pytest.mark.parametrize(
    ("body", "live"),
    [
        (LOAD("%r1") + STORE("%r1") + LOAD("%r2") + STORE("%r2"), 1),
        (LOAD("%r1") + LOAD("%r2") + STORE("%r1") + STORE("%r2"), 2),
        ("ld.global.u64 %rd1, [%rd3];" + LOAD("%r1") + "st.global.u32 [%rd1], %r1;", 3),
        # Parameters, constants, copies and offsets are free.
        (
            "ld.param.u64 %rd1, [data]; mov.u32 %r2, 7;"
            + LOAD("%r1")
            + "mad.lo.u32 %r3, %r1, %r2, %r1; st.global.u32 [%rd1], %r3;",
            1,
        ),
        (LOAD("%r1") + "mov.u32 %r2, %r1; add.u32 %r3, %r1, 8; st.shared.u32 [%r3], %r2;", 1),
        # A loop keeps %r1 for its next turn.
        (LOAD("%r1") + "L:" + STORE("%r1") + LOAD("%r2") + STORE("%r2") + "@%p1 bra L;", 2),
        (
            LOAD("%r1")
            + "T: .branchtargets L; L:"
            + STORE("%r1")
            + LOAD("%r2")
            + "brx.idx %r2, T;",
            2,
        ),
        # A guarded write keeps the old value, unless there is none.
        (LOAD("%r1") + LOAD("%r2") + STORE("%r2") + "@%p1 " + LOAD("%r1") + STORE("%r1"), 2),
        (LOAD("%r2") + STORE("%r2") + "@%p1 " + LOAD("%r1") + STORE("%r1"), 1),
        # These read their first operand.
        (LOAD("%r1") + LOAD("%r2") + STORE("%r2") + "nanosleep.u32 %r1;", 2),
        (LOAD("%r1") + LOAD("%r2") + STORE("%r2") + "wgmma.mma_async {%r1}, 0, 0;", 2),
        (
            LOAD("%r1")
            + STORE("%r1")
            + "ret;"
            + LOAD("%r2")
            + LOAD("%r3")
            + STORE("%r2")
            + STORE("%r3"),
            1,
        ),
        (LOAD("%r1") + "{ .reg .b32 %r1;" + LOAD("%r1") + STORE("%r1") + "}" + STORE("%r1"), 2),
    ],
)
def test_peak_of_live_registers(body, live):
    assert peak(body) == live


def test_a_callee_stacks_on_what_lives_across_the_call():
    callee = holding(30).replace(".visible .entry k(.param .u64 data)", ".func f(.param .u64 data)")
    alone = peak("call f, (%rd3);", callee)
    assert alone >= 30
    assert peak(LOAD("%r1") + "call f, (%rd3);" + STORE("%r1"), callee) == alone + 1


@pytest.mark.parametrize("callee", [".extern .func f();", ".func f() { call f; }"])
def test_an_external_or_recursive_call_has_a_floor(callee):
    assert result_of(module(callee, kernel("call f;"))).registers.count == 24


def test_a_long_chain_of_calls():
    chain = [".func f0() { ret; }", *(f".func f{n + 1}() {{ call f{n}; }}" for n in range(3000))]
    assert result_of(module(*chain, kernel("call f3000;"))).registers.count == 255


def test_the_range_is_a_third_either_way_within_the_cap():
    free, capped = (result_of(module(holding(84, bounds=b))).registers for b in ("", ".maxnreg 96"))
    assert (free.source, free.low, free.count, free.high) == ("estimated", 60, 90, 120)
    assert (capped.count, capped.high) == (90, 96)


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
    text = module(holding(270, bounds=bounds))
    assert result_of(text, maxrregcount=maxrregcount).registers.count == cap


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


@pytest.mark.parametrize("seed", range(40))
def test_liveness_matches_a_search_of_every_path(seed):
    rng = random.Random(seed)
    slots = [rng.choice([1, 2, 4]) for _ in range(6)]
    blocks = [
        Block(3 * n, 3 * n + 3, tuple(rng.sample(range(7), rng.randint(0, 2)))) for n in range(7)
    ]
    accesses = [
        Access(*(rng.choices(range(6), k=rng.randint(0, 2)) for _ in "rk")) for _ in range(21)
    ]

    def following(index):
        return (
            [blocks[n].start for n in blocks[index // 3].successors]
            if index % 3 == 2
            else [index + 1]
        )

    def is_read_after(index, value):
        seen, pending = set(), following(index)
        while pending:
            at = pending.pop()
            if value in accesses[at].reads:
                return True
            if at not in seen and value not in accesses[at].kills:
                seen.add(at)
                pending += following(at)
        return False

    expected = [sum(slots[v] for v in range(6) if is_read_after(index, v)) for index in range(21)]
    assert live_slots(blocks, accesses, slots) == expected
