"""The library, the commands and the editor take a file for the same kind."""

import json

import pytest

import ptxfit
from ptxfit.inputs import CUDA, CUDA_HEADERS, KINDS, PTX, PYTHON, kind_of
from ptxfit.inputs.base import Input
from support import kernel, module, run_command
from support.cuda import holder, reported, write


@pytest.mark.parametrize(
    ("path", "text", "language", "kind"),
    [
        *((f"k{ending}", "__global__ void k() {}", None, CUDA) for ending in CUDA_HEADERS),
        ("K.CU", "", None, CUDA),
        ("k.py", "...", None, PYTHON),
        ("k.txt", "", None, PTX),
        (None, "", None, PTX),
        ("untitled:1", "", "cuda-cpp", CUDA),
        ("k.cu", "", "plaintext", CUDA),
        ("k.ptx", "", "cpp", PTX),
        ("k.cu", "// From k.cu\n/* by nvcc */\n.version 8.5", None, PTX),
        ("k.inc", "#define N 4\n.entry k() {}", None, PTX),
        ("k.py", "\ufeff.version 8.5", None, PTX),
    ],
)
def test_the_kind_of_a_file(path, text, language, kind):
    assert kind_of(path, text, language) is kind


def test_each_row_of_the_table_has_its_input():
    assert all(issubclass(each.load(), Input) for each in KINDS)


def test_a_header_is_cuda_to_the_library_and_to_the_commands(nvcc, tmp_path):
    header = write(tmp_path, k_hh=holder(40))
    (own,) = ptxfit.analyze(header.read_text(), path=header).kernels
    (listed,) = reported(header)[0]["kernels"]
    assert own.name == listed["name"] == "_Z4holdPVf"
    assert own.results[0].registers.count == listed["results"][0]["registers"]["count"] > 40


def test_the_library_gives_the_variants_that_the_command_does(triton_project):
    report = ptxfit.analyze(triton_project.read_text(), path=triton_project)
    files = json.loads(run_command("report", triton_project, "--format=json").stdout)["files"]
    counts = [file["kernels"][0]["results"][0]["registers"]["count"] for file in files]
    assert [each.results[0].registers.count for each in report.kernels] == counts
    assert {(each.name, each.line, each.file) for each in report.kernels} == {("matmul", 10, None)}
    listed = [(file["path"], each["message"]) for file in files for each in file["diagnostics"]]
    assert [(each.file, each.message) for each in report.diagnostics] == listed != []


@pytest.mark.parametrize(
    ("text", "cause"),
    [("@triton.jit\ndef k(): pass", "has none of its kernels"), ("x = 1", "no @triton.jit")],
)
def test_python_with_no_variants_says_why(text, cause):
    report = ptxfit.analyze(text, path="k.py")
    (only,) = report.diagnostics
    assert report.kernels == ()
    assert only.code == "not-exact"
    assert cause in only.message


def test_ptx_under_the_path_of_its_python_is_ptx():
    assert ptxfit.analyze(module(kernel()), path="k.py").kernel("k").results
