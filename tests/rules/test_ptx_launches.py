"""What PTX alone shows of a launch: its axes, its clusters, its registers and its tensor memory."""

import json

import pytest

import ptxfit
from support import findings, kernel, module, only_message, result_of, run_command
from support.gate import Project

REGISTERS = ".reg .b32 %r<10>; .reg .pred %p<4>; .shared .b32 slot;"


@pytest.mark.parametrize(
    ("text", "settings", "origin"),
    [
        (kernel(bounds=".reqntid 2, 2, 128"), {}, ".reqntid"),
        (kernel(), {"threads": "2x2x128"}, "an argument"),
        (kernel(), {"threads": (2, 2, 128)}, "an argument"),
        ("// ptxfit: threads=2x2x128\n" + kernel(), {}, "a ptxfit comment"),
    ],
)
def test_a_blocks_z_is_over_its_limit(text, settings, origin):
    assert only_message(module(text), **settings) == (
        f"This kernel cannot launch: its block is 2 x 2 x 128 (from {origin}), and z is over the "
        "limit of 64. Use 64 or fewer, or put the long axis in x."
    )
    assert findings(module(kernel()), threads="128x2x2") == []


@pytest.mark.parametrize(
    ("shape", "found"), [("4, 4", [("cluster-size", "information")]), ("8", [])]
)
def test_ptx_cannot_show_whether_the_host_allows_a_large_cluster(shape, found):
    assert findings(module(kernel(bounds=f".reqnctapercluster {shape}"), target="sm_90")) == found


@pytest.mark.parametrize(
    ("body", "dynamic"),
    [
        ("st.shared.u32 [%rd1], %r1;", None),
        ("isspacep.shared %p1, %rd1; @%p1 st.shared.u32 [%rd1], %r1;", 0),
        (".shared .b32 own; st.shared.u32 [own], %r1;", 0),
        ("st.global.u32 [%rd1], %r1;", 0),
    ],
)
def test_shared_memory_that_is_used_and_not_declared_has_an_unknown_size(body, dynamic):
    assert result_of(module(kernel(body))).launch.dynamic_shared == dynamic


def roles(role, lowered, raised, bounds):
    """`role` sets %p1 for the warps that give registers back."""
    body = f"""mov.u32 %r1, %tid.x; ld.param.u32 %r2, [data]; {role}
    @%p1 bra PRODUCER;
    setmaxnreg.inc.sync.aligned.u32 {raised}; st.shared.u32 [slot], 1; bra DONE;
    PRODUCER: setmaxnreg.dec.sync.aligned.u32 {lowered}; st.shared.u32 [slot], 2;
    DONE:"""
    return module(kernel(body, bounds=bounds, registers=REGISTERS), target="sm_90a")


FIRST = "setp.lt.u32 %p1, %r1, 128;"
BY_SHUFFLE = """shr.u32 %r3, %r1, 7; shfl.sync.idx.b32 %r4|%p2, %r3, 0, 31, -1;
    setp.eq.s32 %p1, %r4, 2;"""
BY_DATA = "setp.lt.u32 %p1, %r1, %r2;"
AFTER_A_RETURN = f"setp.eq.u32 %p2, %r2, 0; @%p2 ret; {FIRST}"
THREE = ".reqntid 384 .minnctapersm 1"


@pytest.mark.parametrize(
    ("role", "lowered", "raised", "bounds", "words"),
    [
        (FIRST, 40, 232, THREE, None),
        (FIRST, 24, 240, THREE, None),
        (FIRST, 40, 240, THREE, "40, 240 and 240 registers per thread, 520 in all"),
        (BY_SHUFFLE, 40, 240, THREE, "has only 504. Raise them to at most 232"),
        (AFTER_A_RETURN, 40, 240, THREE, "520 in all"),
        ("setp.lt.u32 %p1, %r1, 256;", 120, 256, THREE, None),
        (BY_DATA, 40, 240, THREE, None),
        (BY_DATA, 24, 240, ".reqntid 256 .minnctapersm 2", "264 in all"),
        (FIRST, 24, 240, ".maxntid 256 .minnctapersm 2", "264 in all"),
        (FIRST, 40, 240, ".maxntid 384 .minnctapersm 1", None),
        (FIRST, 40, 240, ".reqntid 192, 2 .minnctapersm 1", None),
    ],
)
def test_setmaxnreg_hangs_only_if_the_warpgroups_surely_ask_too_much(
    ptxas, role, lowered, raised, bounds, words
):
    report = ptxfit.analyze(roles(role, lowered, raised, bounds))
    errors = [each for each in report.diagnostics if each.severity == "error"]
    assert [each.code for each in errors] == (["setmaxnreg-budget"] if words else [])
    assert all(words in each.message for each in errors)


def test_an_estimate_is_no_ground_for_a_hang():
    assert ("setmaxnreg-budget", "error") not in findings(roles(FIRST, 40, 240, THREE))


def take(columns, guard=""):
    return f"{guard} tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slot], {columns};"


def give(columns, guard=""):
    return f"{guard} tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r9, {columns};"


def with_tensor_memory(body):
    start = "mov.u32 %r1, %tid.x; ld.param.u32 %r2, [data]; setp.lt.u32 %p1, %r1, 32;"
    body = f"{start} setp.eq.u32 %p2, %r2, 0; {body}"
    return kernel(body, bounds=".reqntid 128", registers=REGISTERS)


@pytest.mark.parametrize(
    ("body", "blocks"),
    [
        (take(512), 1),
        (f"mov.b32 %r3, 128; {take('%r3')}", 4),
        (take("%r2"), 16),
        (take(256) + take(256), 1),
        (take(256) + give(256) + take(128), 2),
        (take(512, "@%p1") + take(32, "@%p1"), 0),
        (take(512, "@%p1") + give(512, "@!%p1") + take(512, "@%p1"), 1),
        (take(512, "@%p2") + take(64, "@!%p2"), 8),
        (f"@%p2 bra SMALL; {take(512)} ret; SMALL: {take(128)}", 4),
        (f"AGAIN: {take(512)} {give(512)} @%p2 bra AGAIN;", 1),
    ],
)
def test_tensor_memory_bounds_the_blocks(body, blocks):
    text = module(with_tensor_memory(body), target="sm_100a", version="8.7")
    occupancy = result_of(text).occupancy
    assert occupancy.limits["tensor_memory"] == occupancy.blocks_per_sm == blocks
    assert "tensor_memory" in occupancy.limiters
    assert occupancy.upper_bound
    assert (("cannot-launch", "error") in findings(text)) == (blocks == 0)


def test_other_kernels_have_no_limit_for_tensor_memory():
    assert "tensor_memory" not in result_of(module(kernel())).occupancy.limits


def test_more_columns_are_a_regression_and_a_record_that_knew_of_none_is_not(tmp_path):
    project, target = Project(tmp_path, "--register-source=estimated"), {"target": "sm_100a"}
    project.write(with_tensor_memory(take(128)), version="8.7", **target)
    project.record()
    recorded = project.baseline.read_text()
    project.write(with_tensor_memory(take(256)), version="8.7", **target)
    assert project.check().returncode == 1
    project.baseline.write_text(recorded.replace('"blocks_per_sm": 4', '"blocks_per_sm": 16'))
    assert project.check().returncode == 0


def test_tritons_metadata_gives_the_columns(tmp_path):
    (tmp_path / "k.ptx").write_text(module(kernel(), target="sm_100a", version="8.7"))
    (tmp_path / "k.json").write_text(json.dumps({"num_warps": 4, "shared": 0, "tmem_size": 576}))
    run = run_command("report", tmp_path / "k.ptx", "--register-source=estimated")
    assert "error: This kernel cannot launch on sm_100a: a block takes 576 columns" in run.stdout


@pytest.mark.parametrize("mask", ["", "::16b", "::32b"])
def test_a_multicast_of_any_width_makes_the_blocks_an_upper_bound(mask):
    def is_an_upper_bound(multicast):
        copy = f"cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes{multicast}"
        text = module(kernel(f"{copy} [%r1], [%rd1], 16, [%r2], %r3;"), target="sm_90")
        return result_of(text).occupancy.upper_bound

    assert is_an_upper_bound(f".multicast::cluster{mask}")
    assert not is_an_upper_bound("")
