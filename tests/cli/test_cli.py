import json
from importlib.metadata import version

import pytest

from support import EXAMPLES, holding, kernel, module
from support import run_command as ptxfit


def test_report_as_json(ptxas):
    run = ptxfit("report", "examples/saxpy.ptx", "--gpu", "h100", "--format", "json")
    report = json.loads(run.stdout)
    occupancy = report["files"][0]["kernels"][0]["results"][0]["occupancy"]
    assert occupancy.pop("gain")["threads"] == {"value": 224, "change": -32, "blocks_per_sm": 9}
    assert occupancy.pop("loss")["registers"] == {"value": 33, "change": 23, "blocks_per_sm": 6}
    result = {
        "gpu": "H100",
        "arch": "sm_90",
        "registers": {"count": 10, "source": "ptxas", "low": 10, "high": 10},
        "static_shared": 0,
        "barriers": 0,
        "callee_spill_store_bytes": 0,
        "stack_bytes": 0,
        "spill_store_bytes": 0,
        "spill_load_bytes": 0,
        "launch": {
            "threads": 256,
            "threads_source": "assumed",
            "dynamic_shared": 0,
            "dynamic_shared_source": "none",
        },
        "occupancy": {
            "blocks_per_sm": 8,
            "resident_warps": 64,
            "ratio": 1.0,
            "limiters": ["warps"],
            "limits": {"warps": 8, "blocks": 32, "registers": 16, "shared": 228, "barriers": None},
            "upper_bound": False,
        },
    }
    saxpy = {
        "name": "_Z5saxpyifPKfPf",
        "display_name": "saxpy(int, float, float const*, float*)",
        "line": 15,
        "declared": {"registers": 27, "predicates": 2},
        "results": [result],
        "file": None,
    }
    file = {"path": "examples/saxpy.ptx", "kernels": [saxpy], "diagnostics": []}
    assert (run.returncode, report) == (0, {"schema": 1, "files": [file]})


def test_an_error_in_a_file_gives_status_1_and_the_whole_output():
    run = ptxfit("report", "-", text=module(kernel("mov.u32 %r1 1;"), kernel(name="sound")))
    assert run.returncode == 1
    assert "-:7:13: error: Expected ',' or ';', not '1'. [syntax-error]" in run.stdout
    assert "note: k: The figures leave out 1 statement" in run.stdout
    assert "\nsound " in run.stdout


def test_an_unreadable_path_gives_status_2_and_hides_nothing(tmp_path):
    run = ptxfit("report", "gone.ptx", tmp_path, EXAMPLES, "--format", "json")
    assert (run.returncode, len(json.loads(run.stdout)["files"])) == (2, 4)
    gone, empty = run.stderr.splitlines()
    assert gone == "ptxfit: gone.ptx: No such file or directory"
    assert "no .ptx file" in empty


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("report examples --gpu H10O", "Did you mean 'H100'?"),
        ("report examples --threads lots", "--threads: expected a block size"),
        ("report examples --register-source ptxas --ptxas /gone", "--ptxas names /gone"),
        ("sweep examples/saxpy.ptx --ptxas /gone", "This needs ptxas"),
        ("sweep examples/saxpy.ptx --register-source declared", "only ptxas knows spills"),
        ("doctor gone.ptx", "No such file"),
        ("report examples --kernel sgem", "Did you mean 'sgemm'?"),
        ("calc --gpu T4 --threads 32", "--registers"),
        ("calc --gpu T4 --threads 32 --registers 8 --barriers 17", "barriers must be from 0 to 16"),
        ("calc --gpu T4 --gpu L4 --threads 32 --registers 8", "one GPU"),
        ("", "usage"),
    ],
)
def test_a_wrong_call(arguments, says):
    run = ptxfit(*arguments.split())
    assert run.returncode == 2
    assert says in run.stderr


@pytest.mark.parametrize(("flags", "threads"), [([], [64, 128]), (["--kernel", "tu*"], [128])])
def test_a_flag_beats_a_kernels_comment_only_with_kernel(flags, threads):
    text = module("// ptxfit: threads=64", kernel(name="tuned"), kernel())
    run = ptxfit("report", "-", "--threads", "16x8", "--format", "json", *flags, text=text)
    kernels = json.loads(run.stdout)["files"][0]["kernels"]
    assert [each["results"][0]["launch"]["threads"] for each in kernels] == threads


def test_declared_over_the_limit_says_so():
    run = ptxfit("report", "-", "--register-source", "declared", text=module(holding(300)))
    assert run.returncode == 0
    assert "302 declared registers is over the hardware's limit of 255" in run.stdout


def test_output_suits_any_terminal(tmp_path):
    (tmp_path / "é\x1b[2J.ptx").write_bytes((EXAMPLES / "softmax.ptx").read_bytes())
    run = ptxfit("report", ".", cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert run.stdout.startswith("./\\xe9\\x1b[2J.ptx\n")
    assert "<=100%" in run.stdout


def test_calc_as_json():
    flags = "--gpu sm_86 --threads 128 --registers 32 --static-shared 64 --dynamic-shared 48K"
    result = json.loads(ptxfit("calc", *flags.split(), "--format", "json").stdout)
    assert (result["blocks_per_sm"], result["limiters"]) == (2, ["shared"])


def test_gpus():
    listing = json.loads(ptxfit("gpus", "--format", "json").stdout)
    assert {"name": "T4", "arch": "sm_75", "sm_count": 40} in listing["gpus"]
    table = ptxfit("gpus").stdout
    assert all(each["name"] in table for each in listing["gpus"] + listing["architectures"])


def test_the_version_is_printed_with_no_command_loaded():
    run = ptxfit("--version", PYTHONVERBOSE="1")
    assert run.returncode == 0
    assert run.stdout == f"ptxfit {version('ptxfit')}\n"
    assert "ptxfit.cli.options" in run.stderr
    assert "ptxfit.cli.commands" not in run.stderr
