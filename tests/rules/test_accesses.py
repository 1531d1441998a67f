"""`shared-conflict`, `uncoalesced` and `ptxfit memory`, on PTX."""

import json

import pytest

from support import estimated, findings, kernel, module, run_command

START = """.shared .align 16 .b8 tile[32768];
mov.u32 %r1, %tid.x; mov.u32 %r2, tile; ld.param.u64 %rd1, [data];
"""


def strided(stride, access="ld.shared.u32 %r4, [%r3];"):
    return f"mad.lo.s32 %r3, %r1, {stride}, %r2;\n{access}\n"


def ptx(*body, bounds=".reqntid 1024"):
    return module(kernel(START + "".join(body), bounds=bounds))


def memory(text, *flags):
    run = run_command(
        "memory", "-", "--register-source=estimated", "--format=json", *flags, text=text
    )
    return json.loads(run.stdout)["kernels"][0]


@pytest.mark.parametrize(
    ("stride", "severities"),
    [(4, []), (8, ["information"]), (16, ["information"]), (32, ["warning"])],
)
def test_a_conflict_is_a_warning_from_8_ways(stride, severities):
    assert findings(ptx(strided(stride))) == [("shared-conflict", each) for each in severities]


@pytest.mark.parametrize("bounds", ["", ".maxntid 1024"])
def test_an_assumed_block_gives_no_finding_and_no_cost(bounds):
    text = ptx(strided(128), "ld.shared.u32 %r4, [tile];", bounds=bounds)
    assert "shared-conflict" not in dict(findings(text))
    by_lane, alike = memory(text)["accesses"]
    assert (by_lane["cost"], "block's shape" in by_lane["reason"], alike["cost"]) == (None, True, 1)


def test_one_number_is_no_shape_for_a_kernel_that_reads_two_axes():
    text = ptx("mov.u32 %r5, %tid.y; mad.lo.s32 %r2, %r5, 4, %r2;", strided(128), bounds="")
    assert findings(text, threads=1024) == []
    assert findings(text, threads="32x32") == [("shared-conflict", "warning")]
    assert (
        "reads its threads' y index" in run_command("memory", "-", "--threads=64", text=text).stdout
    )


def test_an_unrolled_access_has_one_finding_and_loops_come_first():
    copies = "".join(f"ld.shared.u32 %r4, [%r3+{1024 * each}];\n" for each in range(4))
    again = "setp.ne.s32 %p1, %r4, 0; vote.sync.all.pred %p2, %p1, -1; @%p2 bra L;"
    loop = f"L:\n{strided(8)}add.s32 %r2, %r2, 512;\n{again}"
    first, second = estimated(ptx(strided(128, copies), loop)).diagnostics
    assert (first.line > second.line, "in a loop" in first.message) == (True, True)
    assert second.message.startswith("32-way")


def test_accesses_from_one_line_of_source_have_one_finding():
    text = ptx(".loc 1 7 0\n", strided(8), strided(64)) + '.file 1 "k.cu"\n'
    assert [each.message[:6] for each in estimated(text).diagnostics] == ["16-way"]


def test_a_kernel_gets_at_most_eight_findings_of_a_rule():
    found = estimated(ptx(*(strided(8 * each) for each in range(1, 12)))).diagnostics
    assert len(found) == 8
    assert sum("3 more lines like this" in each.message for each in found) == 1


def test_they_fail_a_gate_only_once_enabled():
    spread = "mad.wide.u32 %rd2, %r1, 64, %rd1; st.global.u32 [%rd2], %r1;"
    text, flags = (
        ptx(strided(128), spread),
        ("--fail-on=information", "--register-source=estimated"),
    )
    assert [code for code, _ in findings(text)] == ["shared-conflict", "uncoalesced"]
    for more, status in (([], 0), (["--enable=uncoalesced"], 1), (["--enable=shared-conflict"], 1)):
        assert run_command("check", "-", *flags, *more, text=text).returncode == status


def test_the_json_of_an_access_and_of_its_remedies():
    own = memory(ptx(strided(128), bounds=".reqntid 32, 2"), "--gpu=A100")
    assert (own["name"], own["threads"]) == ("k", [32, 2, 1])
    assert own["accesses"] == [
        {"file": "-", "line": 10, "space": "shared", "kind": "load", "bytes": 4, "cost": 32}
        | {"ideal": 1, "reason": None, "cost_range": [32, 32], "has_stride": False}
    ]
    padding = {"row_bytes": 128, "added_bytes": 4, "shared": 33792, "blocks_per_sm": 4}
    swizzle = {"shift": 5, "mask": 124}
    assert own["remedies"] == [{"array": "tile", "padding": padding, "swizzle": swizzle}]


def test_a_remedy_keeps_wide_accesses_whole_and_clears_them_too():
    rows = strided(128, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r3];")
    copy = strided(16, "cp.async.cg.shared.global [%r3], [%rd1], 16;")
    own = memory(ptx(rows, copy, bounds=".reqntid 32"))
    costs = [(each["space"], each["kind"], each["cost"]) for each in own["accesses"]]
    assert costs == [("shared", "load", 32), ("shared", "store", 4), ("global", "load", 1)]
    (remedies,) = own["remedies"]
    assert remedies["padding"]["added_bytes"] == 16
    assert remedies["swizzle"] == {"shift": 3, "mask": 112}


@pytest.mark.parametrize(("row", "added"), [(68, 4), (324, 4), (512, 8)])
def test_the_padding_is_of_the_row_that_the_code_steps_by(row, added):
    tile = f".shared .align 4 .b8 rows[{16 * row}]; mov.u32 %r5, rows; mov.u32 %r6, %tid.y;"
    body = ptx(tile, "mad.lo.s32 %r2, %r6, 4, %r5;", strided(row), bounds=".reqntid 16, 8")
    (remedies,) = memory(body)["remedies"]
    assert (remedies["padding"]["row_bytes"], remedies["padding"]["added_bytes"]) == (row, added)


def test_no_remedy_is_promised_for_an_array_with_an_unknown_address():
    gather = "add.s32 %r5, %r2, %r4; ld.shared.u32 %r6, [%r5];"
    own = memory(ptx(strided(128), gather))
    assert own["remedies"] == [{"array": "tile", "padding": None, "swizzle": None}]


def test_a_kernel_that_cannot_be_read_has_no_costs():
    run = run_command("memory", "-", text=ptx(strided(128), "add.s32 %r1, ,;"))
    assert (run.returncode, "[syntax-error]" in run.stderr) == (1, True)
    assert "passes" not in run.stdout


def test_a_loop_with_two_ways_in_is_not_followed():
    tangle = "setp.eq.u32 %p1, %r1, 0; @%p1 bra B;\nA: add.s32 %r1, %r1, 1;\nB:\n"
    (access,) = memory(ptx(tangle, strided(128), "@%p2 bra A;"))["accesses"]
    assert "too complex" in access["reason"]


def test_inline_assembly_has_the_line_that_it_starts_on():
    load = "// begin inline asm\n.loc 1 7 0\nmov.u32 %r4, 0;\n.loc 1 8 0\n{}// end inline asm\n"
    text = ptx(load.format(strided(64)), ".loc 1 8 0\n", strided(8)) + '.file 1 "k.py"\n'
    assert [each.message[:6] for each in estimated(text).diagnostics] == ["16-way", "2-way "]
