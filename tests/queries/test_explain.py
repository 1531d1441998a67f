import json

import pytest

from support import EXAMPLES, holding, kernel, module, run_command

ESTIMATED = ("--register-source", "estimated")
TILE = """.reg .b32 %r<9>; .reg .b64 %rd<4>; .reg .f32 %f<9>; .reg .pred %p<2>;
ld.param.u64 %rd1, [data];
mov.u32 %r1, %tid.x;
mad.wide.u32 %rd2, %r1, 4, %rd1;
.loc 1 10 3
ld.global.f32 %f5, [%rd2];
mov.f32 %f1, 0.0; mov.f32 %f2, 0.0; mov.u32 %r2, 0;
LOOP:
.loc 2 70 1, function_name $L__name, inlined_at 1 20 5
ld.shared.f32 %f3, [%r2];
ld.shared.f32 %f4, [%r2+4];
.loc 1 21 5
fma.rn.f32 %f1, %f3, %f4, %f1;
fma.rn.f32 %f2, %f4, %f4, %f2;
add.u32 %r2, %r2, 8;
setp.lt.u32 %p1, %r2, 800;
@%p1 bra LOOP;
st.global.v2.f32 [%rd2], {%f1, %f2};
st.global.f32 [%rd2+8], %f5;"""
FILES = '.file 1 "/src/tile.cu"\n.file 2 "helpers.h"'


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def explained(text, *flags):
    run = run_command("explain", "-", "--format", "json", *ESTIMATED, *flags, text=text)
    return json.loads(run.stdout)["files"][0]["kernels"][0]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_peak_and_its_holders(line_end):
    text = module(kernel(TILE, registers=""), FILES)
    found = explained(text.replace("\n", line_end))
    peak = found["peak"]
    assert (peak["live"], peak["line"]) == (8, line_of(text, "%f4, [%r2+4]"))
    assert peak["source"] == {"file": "/src/tile.cu", "line": 20}
    holders = {each["role"]: each for each in peak["holders"]}
    assert {role: (each["names"], each["idle"]) for role, each in holders.items()} == {
        "accumulator": (["%f1", "%f2"], 0),
        "shared-load": (["%f3", "%f4"], 0),
        "address": (["%rd2", "%r2"], 2),
        "global-load": (["%f5"], 1),
    }
    assert holders["accumulator"]["lines"] == [line_of(text, f"fma.rn.f32 %f{n}") for n in (1, 2)]
    assert holders["global-load"]["sources"] == [{"file": "/src/tile.cu", "line": 10}]
    (loop,) = found["loops"]
    assert (loop["line"], loop["live_on_entry"], loop["peak"]) == (line_of(text, "LOOP:"), 6, 8)
    assert {"line": line_of(text, "%tid.x"), "live": 1} in found["pressure"]


@pytest.mark.parametrize("name", ["saxpy", "sgemm", "softmax", "transpose"])
def test_the_holders_add_up_to_the_peak(name):
    found = explained((EXAMPLES / f"{name}.ptx").read_text())
    most = max(each["live"] for each in found["pressure"])
    assert sum(each["registers"] for each in found["peak"]["holders"]) == most
    assert found["peak"]["live"] == most


def test_the_chart_and_the_words():
    run = run_command("explain", EXAMPLES / "sgemm.ptx", "--kernel", "sgemm", *ESTIMATED)
    assert run.returncode == 0
    assert "█ peak" in run.stdout
    assert "64  accumulators, written at lines" in run.stdout
    plain = run_command("explain", EXAMPLES / "sgemm.ptx", *ESTIMATED, PYTHONIOENCODING="ascii")
    assert plain.stdout == run.stdout.replace("█", "#").replace("│", "|")


@pytest.mark.parametrize(
    ("code", "role"),
    [
        ("ld.f32 %f1, [%rd1];", "generic-load"),
        ("tex.1d.v4.f32.s32 {%f1, %f2, %f3, %f0}, [%rd1, {0}];", "texture-load"),
        ("mov.f32 %f1, 0.0; @%p1 bra E; ld.global.f32 %f1, [%rd1]; E:", "global-load"),
        ("ld.global.f32 %f1, [%rd1]; L: sin.approx.f32 %f1, %f1; @%p1 bra L;", "carried"),
        ("ld.global.f32 %f1, [%rd1]; L: add.f32 %f1, %f1, 1.0; @%p1 bra L;", "accumulator"),
    ],
)
def test_the_role_of_a_value(code, role):
    after = "bar.sync 0; ld.shared.b64 %rd2, [0]; st.shared.b64 [8], %rd2; st.shared.f32 [0], %f1;"
    holders = explained(module(kernel(code + after)))["peak"]["holders"]
    assert [each["role"] for each in holders if "%f1" in each["names"]] == [role]


@pytest.mark.parametrize(
    ("text", "says", "advises"),
    [
        (holding(25), "ptxas likely takes", False),
        (holding(100, bounds=".maxnreg 64"), "ptxas likely takes fewer", True),
    ],
)
def test_the_remarks_follow_the_count(text, says, advises):
    output = run_command("explain", "-", *ESTIMATED, text=module(text)).stdout
    assert (says in output, "Load fewer values" in output) == (True, advises)


def test_a_peak_inside_a_callee():
    callee = holding(30).replace(".visible .entry k(.param .u64 data)", ".func f(.param .u64 data)")
    text = module(callee, holding(5).replace("st.volatile", "call f, (%base); st.volatile", 1))
    found = explained(text)["callee"]
    assert (found["name"], found["held_by_callers"]) == ("f", 5)
    assert found["peak"]["live"] >= 30
    assert "while it calls f" in run_command("explain", "-", *ESTIMATED, text=text).stdout


def test_an_empty_kernel_has_no_peak():
    assert explained(module(kernel()))["peak"] is None
    assert "No value" in run_command("explain", "-", *ESTIMATED, text=module(kernel())).stdout


def test_broken_text_is_explained_and_its_error_told():
    run = run_command("explain", "-", text=module(holding(20)).replace("ret;", "add.f32 %v1, ,;"))
    assert run.returncode == 1
    assert "20  loaded from global memory" in run.stdout
    assert "[syntax-error]" in run.stdout


@pytest.mark.parametrize(
    ("flags", "says"), [((), "has 2 kernels"), (("--kernel", "third"), "'third'")]
)
def test_the_kernel_must_be_named(flags, says):
    text = module(kernel(name="first"), kernel(name="second"))
    run = run_command("explain", "-", *ESTIMATED, *flags, text=text)
    assert (run.returncode, says in run.stderr) == (2, True)


def test_a_source_files_name_cannot_drive_the_terminal():
    text = module(kernel(TILE, registers=""), '.file 1 "a\x1b[2J.cu"')
    assert r"a\x1b[2J.cu:20" in run_command("explain", "-", *ESTIMATED, text=text).stdout
