"""Advice keeps quiet where the author has chosen, and is possible, a gain and no guess."""

import pytest

import ptxfit
from support import findings, holding, kernel, module, only_message, with_shared

DYNAMIC = ".extern .shared .align 16 .b8 dynamic[];"
MMA = "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%rd1, %rd2}, {%rd1}, {%rd2}, {%rd1, %rd2};"
TILE = ".shared .align 8 .b8 tile[48000]; st.shared.u32 [tile], 1;"
WAIT = "{0}: mbarrier.try_wait.parity.shared.b64 %p1, [tile], 0; @!%p1 bra {0};"
PRODUCER, CONSUMER = WAIT.format("empty"), WAIT.format("full")
BY_WARP = "mov.u32 %r1, %tid.x; setp.lt.u32 %p2, %r1, 32; @%p2 bra other;"


def with_a_tile(body, bounds=".maxntid 128"):
    return module(kernel(f"{TILE}\n{body}", bounds=bounds), target="sm_90")


@pytest.mark.parametrize(
    "text",
    [
        with_a_tile("", ".maxntid 128 .minnctapersm 1"),
        with_a_tile(MMA),
        with_a_tile("bar.arrive 1, 64;"),
        with_a_tile(f"{BY_WARP} {PRODUCER} ret; other: {CONSUMER}"),
    ],
    ids=["asks for one block", "tensor cores", "named barriers", "mbarriers"],
)
def test_what_the_author_chose_is_flagged_only_under_a_target(text):
    assert findings(text) == []
    assert findings(text, target_occupancy=0.5) == [("low-occupancy", "warning")]


@pytest.mark.parametrize(
    "text",
    [
        with_a_tile(""),
        with_a_tile("", ".maxntid 128 .minnctapersm 5"),
        with_a_tile(f"{PRODUCER} {CONSUMER}"),
        with_a_tile(f"again: {BY_WARP} {PRODUCER} other: {CONSUMER} @%p2 bra again;"),
        module(kernel(MMA, bounds=".maxntid 32"), target="sm_86"),
    ],
    ids=["plain", "gets too few", "every warp waits", "in one loop", "tensor cores, small blocks"],
)
def test_an_ordinary_kernel_warns(text):
    assert findings(text) == [("low-occupancy", "warning")]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (
            module(DYNAMIC, holding(120).replace("ret;", "st.shared.u32 [dynamic], 1;")),
            {"threads": 256},
        ),
        (module(holding(120)), {}),
        (module(holding(120, bounds=".reqnctapercluster 2"), target="sm_90"), {"threads": 256}),
    ],
    ids=["unknown shared memory", "assumed block", "clusters"],
)
def test_no_blocks_are_promised_while_a_limit_is_unknown(text, settings):
    message = only_message(text, **settings)
    assert "Another block may fit at" in message
    assert "would fit" not in message


def test_no_message_says_to_ignore_it():
    message = only_message(module(with_shared(48000, bounds=".maxntid 64")), target_occupancy=1)
    assert "ignore" not in message


@pytest.mark.parametrize(
    ("bounds", "threads", "remedy"),
    [
        (".maxntid 256 .minnctapersm 4", None, "Ask for 3 blocks, which allows 80"),
        (".maxntid 1024 .minnctapersm 1", None, "896 threads per block, the cap can be 72"),
        (".maxntid 1024", None, "896 threads per block, the cap can be 72"),
        (".maxntid 1024", 512, "Lower the bound to the 512 threads that it has, which allows 128"),
        (".maxnreg 64", 512, "Raise it, to at most 128"),
        (".maxnreg 64", 1024, "Only a smaller block lifts that"),
        (".maxnreg 64", None, "Raise it if a block has at most 896 threads"),
    ],
)
def test_the_remedy_for_spills_is_possible(ptxas, bounds, threads, remedy):
    text = module(holding(90, bounds=bounds))
    (only,) = ptxfit.analyze(text, threads=threads, target_occupancy=0).diagnostics
    assert (only.code, only.severity) == ("spills", "warning")
    assert remedy in only.message


def test_a_few_bytes_of_spills_are_a_finding_only_if_the_rule_is_enabled(ptxas):
    def report(values, **settings):
        return ptxfit.analyze(module(holding(values, bounds=".maxnreg 32")), **settings)

    spilled = ((n, report(n).kernel("k").results[0].spill_store_bytes) for n in range(24, 34))
    values = next(n for n, size in spilled if 0 < size <= 16)
    assert report(values).diagnostics == ()
    assert [each.code for each in report(values, enable="spills").diagnostics] == ["spills"]


def test_a_dump_is_on_the_wrong_target_only_if_no_module_runs():
    dump = module(kernel(), target="sm_80") + module(kernel(), target="sm_90")
    assert findings(dump, gpus="A100") == []
    assert set(findings(dump, gpus="T4")) == {("wrong-target", "warning")}
