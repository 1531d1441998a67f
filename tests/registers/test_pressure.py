"""Live registers at each instruction, and the orders that ptxas may choose."""

import random

import pytest

from ptxfit.inputs.ptx.chunks import summarize
from ptxfit.syntax.macros import Macros
from support import kernel

LOAD = "ld.global.u32 {}, [%rd3];\n".format
STORE = "st.global.u32 [%rd3], {};\n".format
WGMMA = "wgmma.mma_async {{%r1}}, 0, 0, {};".format
AGAIN = "@%p2 bra L;"
HALVES = ".reg .b16 %h<4>;"


def pressure(text):
    (only,) = summarize(text, Macros()).pressures.values()
    return only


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
        # So are dead code, repeated work, and the halves of a packed word.
        (LOAD("%r1") + LOAD("%r2") + "xor.b32 %r3, %r2, %r1;" + STORE("%r1"), 1),
        (LOAD("%r1") + "brev.b32 %r2, %r1; brev.b32 %r3, %r1;" + STORE("%r2") + STORE("%r3"), 1),
        (HALVES + LOAD("%r1") + "mov.b32 {%h1, %h2}, %r1;" + STORE("%h1") + STORE("%h2"), 1),
        # Shared memory takes only the lower half of an address.
        (LOAD("%rd1") + "xor.b64 %rd2, %rd1, 4; st.shared.u32 [%rd2], 0;", 1),
        (LOAD("%rd1") + "xor.b64 %rd2, %rd1, 4; st.global.u32 [%rd2], 0;", 2),
        # A sum that may wrap is no offset of a wider address. Its reader widens it.
        (
            LOAD("%r1")
            + "add.u32 %r2, %r1, 8; cvt.u64.u32 %rd1, %r2;"
            + STORE("%rd1")
            + STORE("%r1"),
            2,
        ),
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
        # In a loop, the old value may be the last turn's.
        ("L:" + LOAD("%r2") + STORE("%r2") + "@%p1 " + LOAD("%r1") + STORE("%r1") + AGAIN, 2),
        # These read their first operand, unless wgmma is told to start afresh.
        (LOAD("%r1") + LOAD("%r2") + STORE("%r2") + "nanosleep.u32 %r1;", 2),
        (LOAD("%r1") + LOAD("%r2") + STORE("%r2") + WGMMA(1), 2),
        (LOAD("%r1") + LOAD("%r2") + STORE("%r2") + "setp.ne.b32 %p1, 0, 0;" + WGMMA("%p1"), 1),
        (LOAD("%r1") + STORE("%r1") + "ret;" + LOAD("%r2") + STORE("%r1") + STORE("%r2"), 1),
        (LOAD("%r1") + "{ .reg .b32 %r1;" + LOAD("%r1") + STORE("%r1") + "}" + STORE("%r1"), 2),
    ],
)
def test_peak_of_live_registers(body, live):
    assert pressure(kernel(body)).profile.peak == live


@pytest.mark.parametrize(
    ("load", "store", "live"),
    [
        ("global.nc", STORE("%r9"), 9),
        ("global", "", 9),
        ("global", STORE("%r9"), 2),
        ("shared", "", 2),
    ],
)
def test_loads_that_cannot_change_are_kept_across_a_loop(load, store, live):
    sums = "".join(f"ld.{load}.u32 %r{n}, [{4 * n}]; xor.b32 %r9, %r9, %r{n};" for n in range(8))
    body = f"mov.u32 %r9, 0; L: {sums} {store} @%p1 bra L;" + STORE("%r9")
    assert pressure(kernel(body)).profile.peak == live


@pytest.mark.parametrize("end", ["ret;", ""])
def test_a_result_in_a_register_is_needed(end):
    body = LOAD("a") + LOAD("b") + "xor.b32 out, a, b;"
    text = f".func (.reg .b32 out) f() {{ .reg .b32 a, b; {body} {end} }}"
    assert list(pressure(text).profile.live)[:3] == [1, 2, 2]


def test_packed_halves_stay_in_one_word_where_branches_meet():
    arm = "bar.sync 0;" + LOAD("%r1") + "mov.b32 {%h1, %h2}, %r1;"
    body = f"mov.b16 %h1, 0; mov.b16 %h2, 0; @%p1 bra E; {arm} E:" + STORE("%h1") + STORE("%h2")
    assert pressure(kernel(HALVES + body)).profile.peak == 1


def test_of_equal_peaks_the_one_in_a_loop_is_shown():
    text = kernel(LOAD("%r1") + "L: brev.b32 %r1, %r1; @%p1 bra L;" + STORE("%r1"))
    assert pressure(text).profile.peak_start == text.index("brev")


def test_reordering_can_save_registers():
    loads = "".join(f"ld.global.nc.u32 %r{n}, [%rd3+{4 * n}];" for n in range(1, 9))
    sums = "".join(f"xor.b32 %r1, %r1, %r{n};" for n in range(2, 9))
    peaks = pressure(kernel(loads + sums + STORE("%r1"))).traits.peaks
    assert (peaks.plain, peaks.leanest, peaks.fastest) == (8, 2, 8)


def test_the_fastest_order_does_not_start_loads_as_early_as_the_text_does():
    loads = "".join(f"ld.shared.f32 %v{n}, [{4 * n}];" for n in range(100))
    sums = "".join(f"add.f32 %v0, %v0, %v{n};" for n in range(1, 100))
    text = kernel(loads + sums + "st.shared.f32 [0], %v0;", registers=".reg .f32 %v<100>;")
    peaks = pressure(text).traits.peaks
    assert (peaks.plain, peaks.leanest) == (100, 2)
    assert 10 < peaks.fastest < 40


def test_predicates_past_a_threads_seven_take_registers():
    def leanest(count):
        tests = [f"{LOAD('%r1')} setp.eq.u32 %q{n}, %r1, {n}; bar.sync 0;" for n in range(count)]
        uses = [f"@%q{n} " + STORE(n) for n in range(count)]
        text = kernel(f".reg .pred %q<{count}>;" + "".join(tests + uses))
        return pressure(text).traits.peaks.leanest

    assert (leanest(7), leanest(27)) == (1, 11)


@pytest.mark.parametrize(("index", "held"), [("%ctaid.x", 1), ("%tid.x", 2)])
def test_what_a_warp_shares_takes_none_of_a_threads_registers(index, held):
    body = f"mov.u32 %r1, {index};" + STORE("%r1") + LOAD("%r2") + STORE("%r2") + STORE("%r1")
    assert pressure(kernel(body)).traits.peaks.leanest == held


SUM = "mad.wide.u32 %rd1, %r1, 4, %rd2; ld.global.f32 %f1, [%rd1]; add.f32 %f2, %f2, %f1;"
NEXT = "add.u32 %r1, %r1, 1;"


@pytest.mark.parametrize(
    ("loop", "copies"),
    [
        (f"L: {SUM} {NEXT} setp.lt.u32 %p1, %r1, %r2; @%p1 bra L;", 4),
        (f"L: {SUM} {NEXT} setp.lt.u32 %p1, %r1, 12; @%p1 bra L;", 12),
        (f"L: setp.ge.u32 %p1, %r1, 12; @%p1 bra E; {SUM} {NEXT} bra L; E:", 12),
        (f"L: setp.lt.u32 %p1, %r1, 12; @!%p1 bra E; {SUM} {NEXT} bra L; E:", 1),
        (f"L: {SUM} {NEXT} setp.ge.u32 %p1, %r1, 12; @%p1 bra E; bra L; E:", 1),
        (f'L: .pragma "nounroll"; {SUM} {NEXT} setp.lt.u32 %p1, %r1, 12; @%p1 bra L;', 1),
    ],
)
def test_small_loops_are_unrolled(loop, copies):
    start = "ld.param.u32 %r2, [data]; mov.u32 %r1, 0; mov.f32 %f2, 0.0;"
    text = kernel(start + loop + STORE("%f2"))
    found = pressure(text)
    # The loads of all the copies are in flight at once, beside four other words.
    assert found.traits.peaks.fastest == copies + 4
    assert [each.start for each in found.profile.loops] == [text.index("L:")]


def random_function(rng, blocks, sizes):
    """Each instruction as its text, its reads, its writes, and where it can go."""
    code = []
    starts = [4 * block for block in range(blocks)]
    for block in range(blocks):
        # A barrier keeps ptxas from predicating the block, and no volatile access is dead.
        code.append((f"B{block}: bar.sync 0;", (), (), [len(code) + 1]))
        for _ in range(2):
            value = rng.randrange(len(sizes))
            kind = f"volatile.global.b{32 * sizes[value]}"
            if rng.random() < 0.5:
                code.append((f"ld.{kind} %v{value}, [0];", (), (value,), [len(code) + 1]))
            else:
                code.append((f"st.{kind} [0], %v{value};", (value,), (), [len(code) + 1]))
        to, onward = rng.randrange(blocks), [len(code) + 1] * (block + 1 < blocks)
        ends = [(f"@%p bra B{to};", [starts[to], *onward])] * 4
        text, ways = rng.choice([*ends, (f"bra B{to};", [starts[to]]), ("ret;", [])])
        code.append((text, (), (), ways))
    return code


def live_by_search(code, sizes):
    """A value is live on an edge if some path writes it before, and reads it after."""

    def reached(starts, stops=()):
        seen, pending = set(starts), list(starts)
        while pending:
            if (at := pending.pop()) not in stops:
                pending += set(code[at][3]) - seen
                seen.update(code[at][3])
        return seen

    runs = sorted(reached([0]))
    before, after = dict.fromkeys(runs, 0), dict.fromkeys(runs, 0)
    for value, size in enumerate(sizes):
        writers = [at for at in runs if value in code[at][2]]
        written = reached([to for at in writers for to in code[at][3]])
        wanted = {at for at in runs if any(value in code[n][1] for n in reached([at], writers))}
        for at in runs:
            before[at] += size * (at in written and at in wanted)
            is_wanted_after = not wanted.isdisjoint(code[at][3])
            after[at] += size * ((at in written or at in writers) and is_wanted_after)
    return [max(before[at], after[at]) for at in runs]


@pytest.mark.parametrize("seed", range(10))
def test_liveness_matches_a_search_of_every_path(seed):
    rng = random.Random(seed)
    for _ in range(60):
        sizes = [rng.choice([1, 1, 2, 4]) for _ in range(rng.randint(1, 6))]
        code = random_function(rng, rng.randint(1, 12), sizes)
        registers = "".join(f".reg .b{32 * size} %v{n};" for n, size in enumerate(sizes))
        body = "\n".join(each[0] for each in code)
        text = f".entry k() {{ .reg .pred %p; {registers}\n{body}\n}}"
        assert list(pressure(text).profile.live) == live_by_search(code, sizes), text
