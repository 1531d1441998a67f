"""`sass` and `explain` on machine code alone."""

import os
import subprocess

import pytest

from support.binaries import (
    FATBIN,
    KERNELS,
    as_ptxas_said,
    built,
    log_of,
    output_of,
    saved,
)

INLINING = """#include "twice.h"
__device__ float square(float x) { return x * x; }
extern "C" __global__ void k(float *p) {
    p[0] = twice(square(p[1]));
}
"""


def test_the_listing_has_only_that_kernel_and_all_its_spills(
    nvcc, nvdisasm, tmp_path, capsys, monkeypatch
):
    path = saved(tmp_path, "k.fatbin", built(*FATBIN))
    monkeypatch.setenv("PTXFIT_PTXAS", str(tmp_path / "none"))
    arguments = path, "--kernel=capped", "--gpu=H100", "--format=json"
    ((kernel,),) = (each["kernels"] for each in output_of(capsys, "sass", *arguments)["files"])
    (listing,), truth = kernel["listings"], as_ptxas_said("sm_90", *FATBIN)[kernel["name"]]
    assert {each["function"] for each in listing["instructions"]} == {kernel["name"]}
    assert sum(each["spill_store_bytes"] for each in listing["instructions"]) == truth["spills"] > 0
    peak = output_of(capsys, "explain", *arguments)["files"][0]["kernels"][0]["machine_code"][
        "peak"
    ]
    assert peak["live"] == listing["peak"]["live"] == sum(e["registers"] for e in peak["holders"])
    assert peak["holders"][0]["role"] == "global-load"
    assert "Build it with -lineinfo" in output_of(capsys, "explain", *arguments[:-1])


def test_lines_are_the_innermost_in_the_kernels_file(nvcc, nvdisasm, tmp_path, capsys, monkeypatch):
    saved(tmp_path, "twice.h", "__device__ float twice(float x) { return __expf(x); }")
    source = saved(tmp_path, "k.cu", INLINING)
    subprocess.run([nvcc, "-cubin", "-lineinfo", "-arch=sm_90", source], cwd=tmp_path, check=True)
    monkeypatch.chdir(tmp_path)
    (file,) = output_of(capsys, "sass", "k.cubin", "--format=json")["files"]
    lines = {e["opcode"]: e["line"] for e in file["kernels"][0]["listings"][0]["instructions"]}
    assert lines["MUFU.EX2"] == 4
    assert "k.cu:2     " in (shown := output_of(capsys, "explain", "k.cubin"))
    assert "return x * x;" in shown
    os.utime(source, (0, (tmp_path / "k.cubin").stat().st_mtime + 9))
    assert "return x * x;" not in output_of(capsys, "explain", "k.cubin")


@pytest.mark.parametrize(
    ("command", "is_a_log", "cause"),
    [("sweep", False, "built already"), ("sass", True, "no code"), ("explain", True, "no code")],
)
def test_a_question_that_needs_more_is_refused(
    command, is_a_log, cause, nvcc, nvdisasm, tmp_path, capsys
):
    path = saved(tmp_path, "k", (log_of if is_a_log else built)(*FATBIN, text=KERNELS))
    assert cause in output_of(capsys, command, path, "--kernel=tile", status=2)
