"""`ptxfit sass`, `explain` and `bank-conflict` with the real ptxas and nvdisasm."""

import json
import re
import subprocess
from pathlib import Path

import pytest

import ptxfit
from support import EXAMPLES, ROOT, holding, kernel, module, run_command, tool
from support.machine_code import (
    clashing,
    cubin_of,
    instruction_counts,
    line_of,
    listing_of,
    nvdisasm_counts,
)

pytestmark = pytest.mark.usefixtures("nvdisasm")

SGEMM = (EXAMPLES / "sgemm.ptx").read_text()
TWICE = """.func (.param .b32 out) twice(.param .b32 in)
{
.reg .b32 x;
ld.param.b32 x, [in];
popc.b32 x, x;
st.param.b32 [out], x;
ret;
}"""
CALL = "{ .param .b32 a, b; st.param.b32 [a], %r1; call (b), twice, (a); ld.param.b32 %r1, [b]; }"
CALLING = f"ld.param.u64 %rd1, [data];\nld.u32 %r1, [%rd1];\n{CALL}\nst.u32 [%rd1], %r1;"


def lines_with(listing, opcode):
    return {each["line"] for each in listing["instructions"] if each["opcode"].startswith(opcode)}


def test_sgemm_is_whole_and_has_nvdisasms_counts(tmp_path):
    listing, cubin = listing_of(SGEMM), cubin_of(EXAMPLES / "sgemm.ptx", "sm_80", tmp_path)
    instructions, theirs = listing["instructions"], nvdisasm_counts(cubin)
    assert len(instructions) == instruction_counts(cubin)["sgemm"]
    # Its loop ends in a long branch, which nvdisasm takes for a call.
    differing = [
        each["opcode"] for each in instructions if each["live"] != theirs.get(each["offset"])
    ]
    assert differing == ["CALL.REL.NOINC"]
    assert listing["peak"]["live"] == max(theirs.values())

    fmas = [each for each in instructions if each["opcode"] == "FFMA"]
    assert len(fmas) == 512
    assert all("fma.rn.f32" in SGEMM.splitlines()[each["line"] - 1] for each in fmas)
    flagged = [each["text"] for each in fmas if each["trace"]["conflict"]]
    assert len(flagged) == 17
    for text in flagged:
        sources = set(map(int, re.findall(r"R(\d+)", text)[1:]))
        assert (len(sources), len({each % 2 for each in sources})) == (3, 1)


def test_sgemms_on_sm_80_seldom_conflict(ptxas):
    tool("g++")
    command = [Path(ptxas).with_name("nvcc"), "-ptx", "-arch=sm_80", "sgemms.cu", "-o", "-"]
    text = subprocess.check_output(command, cwd=ROOT / "benchmarks", text=True)
    run = run_command("sass", "-", "--kernel=*8x8*", "--format=json", text=text)
    kernels = json.loads(run.stdout)["files"][0]["kernels"]
    assert len(kernels) == 5
    for each in kernels:
        traces = [i["trace"] for i in each["listings"][0]["instructions"] if i["opcode"] == "FFMA"]
        assert sum(trace["conflict"] for trace in traces) < 0.02 * len(traces), each["name"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_lines_are_the_files_whatever_ptxas_is_spared(line_end):
    second = clashing("second").replace("\nfma", "\n\n/* é\n*/ .loc 1 7 1\n  fma")
    text = module("// Notes.", '.file 1 "k.cu"', holding(3, name="first"), second)
    listing = listing_of(text.replace("\n", line_end), "--kernel=second")
    lines = [line_of(text, "fma.rn.f32 %clash"), line_of(text, "fma.rn.f32 %fine")]
    assert lines_with(listing, "FFMA") == set(lines)
    conflicts = {each["line"]: each["bank_conflicts"] for each in listing["lines"]}
    assert [conflicts[each] for each in lines] == [1, 0]


def test_a_callees_lines_are_its_own():
    text = module(TWICE, kernel(CALLING))
    assert lines_with(listing_of(text), "POPC") == {line_of(text, "popc")}


@pytest.mark.parametrize("is_by_pointer", [False, True])
def test_the_arguments_of_an_unknown_callee_are_live_until_the_call(is_by_pointer):
    text = module(".extern .func (.param .b32 out) twice(.param .b32 in);", kernel(CALLING))
    if is_by_pointer:
        call = "shape: .callprototype (.param .b32 _) _ (.param .b32 _); call (b), %rd2, (a), shape"
        body = CALLING.replace("call (b), twice, (a)", f"ld.u64 %rd2, [%rd1+8]; {call}")
        text = module(TWICE, ".global .u64 table[1] = {twice};", kernel(body))
    listing = listing_of(text)
    assert lines_with(listing, "CALL") == {line_of(text, "call (b)")}
    (call,) = [each for each in listing["instructions"] if each["opcode"].startswith("CALL")]
    stack_pointer, argument, return_address, kept_for_later = 1, 1, 2, 2
    expected = stack_pointer + argument + return_address + kept_for_later + 2 * is_by_pointer
    assert (call["live"], listing["is_recounted"]) == (expected, True)


def test_values_stay_live_across_a_routine_of_ptxass_own(tmp_path):
    division = "div.rn.f32 %v0, %v0, %v1;\nst.volatile"
    (path := tmp_path / "k.ptx").write_text(module(holding(60).replace("st.volatile", division, 1)))
    instructions = listing_of(path.read_text())["instructions"]
    at = next(at for at, each in enumerate(instructions) if each["opcode"].startswith("CALL"))
    before, routine = instructions[at - 1], [i for i in instructions if i["function"] != "k"]
    assert nvdisasm_counts(cubin_of(path, "sm_80", tmp_path))[before["offset"]] < 50
    assert 60 <= before["live"] <= 68
    assert {each["line"] for each in routine} == {None}
    assert min(each["live"] for each in routine[:20]) >= 60


@pytest.mark.parametrize(
    "body",
    [
        holding(40, bounds=".maxnreg 24"),
        # More spills than nvdisasm marks, above an array that is no spill.
        holding(500, bounds=".maxnreg 24").replace(
            "ret;",
            ".local .align 4 .b8 table[64]; .reg .b64 at; st.local.f32 [table+4], %v1;"
            "ld.u64 at, [%base]; ld.local.f32 %v1, [at]; st.f32 [%base], %v1; ret;",
        ),
    ],
    ids=["few", "many"],
)
def test_the_spills_at_the_lines_add_up_to_ptxass(body):
    listing = listing_of(module(body))
    for kind in ("spill_store_bytes", "spill_load_bytes"):
        assert sum(each[kind] for each in listing["lines"]) == listing["result"][kind] > 0


def test_the_text_has_each_gpus_listing_with_its_notes():
    text = module(clashing())
    output = run_command("sass", "-", "--gpu=A100", "--gpu=H100", text=text).stdout
    on_a100, on_h100 = output.split("// k on ")[1:]
    row = rf"(?m)^ +{line_of(text, 'fma.rn.f32 %clash')} +\w+ +\d+ +FFMA .*\[bank conflict: R.*fma"
    assert re.search(row, on_a100)
    assert ("assumed" in on_a100, "assumed" in on_h100) == (False, True)


def test_explain_has_the_true_counts_and_says_so():
    text = module(holding(40, bounds=".maxnreg 24"))
    output = run_command("explain", "-", text=text).stdout
    (explained,) = json.loads(run_command("explain", "-", "--format=json", text=text).stdout)[
        "files"
    ][0]["kernels"]
    true = explained["machine_code"]
    assert true["peak"]["live"] == max(each["live"] for each in true["pressure"]) <= 24
    assert explained["peak"]["live"] >= 40
    assert sum(each["registers"] for each in true["peak"]["holders"]) == true["peak"]["live"]
    assert re.findall(r"(\d+) registers are live", output) == [str(true["peak"]["live"])]
    assert "true counts on sm_80, by nvdisasm" in output
    assert re.search(rf"(?m) {true['peak']['live']}  █+ peak$", output)
    assert re.search(r"Spill stores: \d+ B at lines", output)


def test_bank_conflicts_are_off_until_enabled():
    text = module(clashing())
    assert ptxfit.analyze(text).diagnostics == ()
    (found,) = ptxfit.analyze(text, enable="bank-conflict").diagnostics
    assert (found.code, found.severity, found.kernel) == ("bank-conflict", "hint", "k")
    assert found.line == line_of(text, "fma.rn.f32 %clash")
    assert re.search(r"'FFMA .*' loses 1 cycle: R\d+, R\d+ and R\d+ share bank 0", found.message)
    asking = text.replace(".visible", "// ptxfit: enable=bank-conflict\n.visible")
    assert [each.code for each in ptxfit.analyze(asking).diagnostics] == ["bank-conflict"]
    assert ptxfit.analyze(asking, ignore="bank-conflict").diagnostics == ()


@pytest.mark.parametrize(
    ("text", "flags", "status", "says"),
    [
        (module(kernel("add.s32 %r1, %r1")), [], 1, "syntax errors"),
        (module(kernel("add.s32 %r1, %r1, %rd1;")), [], 1, "does not build the kernel for sm_80"),
        (module(kernel()), ["--gpu=T4"], 1, "None of the chosen GPUs"),
        (module(kernel()), ["--register-source=estimated"], 2, "only ptxas makes machine code"),
        (module(kernel(), kernel(name="other")), [], 2, "Give --kernel"),
    ],
    ids=["syntax", "refused", "target", "source", "choice"],
)
def test_why_there_is_no_listing(text, flags, status, says):
    run = run_command("sass", "-", *flags, text=text)
    assert (run.returncode, says in run.stderr, "Offset" in run.stdout) == (status, True, False)
