"""The figures are of the code that would really run: its target, its flags and its link."""

import json
import os
import re
import subprocess

import pytest

from support import PINNED_NVCC, PINNED_PTXAS, run_command
from support.cuda import entry, first_result, holder, nvcc_figures, reported, said, write

pytestmark = pytest.mark.usefixtures("nvcc")

CALLEE = holder(60, "callee").replace("__global__", "__device__ __noinline__")
CALLER = (
    "__device__ void callee(volatile float *);\n__global__ void {}k(float *p) {{ callee(p); }}\n"
)


def linked_registers(folder, *names):
    """What the real build's link says of the kernel `k`."""
    subprocess.run(
        [PINNED_NVCC, "-arch=sm_80", "-rdc=true", "-cubin", *names], cwd=folder, check=True
    )
    cubins = [f"{each}bin" for each in names]
    command = [PINNED_NVCC.with_name("nvlink"), "-v", "-arch=sm_80", "-o", "all.cubin", *cubins]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr
    return int(re.search(r"'_Z1kP\w+':\n.*used (\d+) registers", output)[1])


@pytest.mark.parametrize(
    ("gpu", "condition", "arch", "is_large"),
    [
        ("H100", "defined(__CUDA_ARCH_FEAT_SM90_ALL)", "sm_90a", True),
        ("B200", "__CUDA_ARCH_SPECIFIC__ == 1000", "sm_100a", True),
        ("B200", "defined(__CUDA_ARCH_FEAT_SM90_ALL)", "sm_100", False),
        ("sm_90", "defined(__CUDA_ARCH_FEAT_SM90_ALL)", "sm_90", False),
    ],
)
def test_a_product_gets_its_a_target_where_the_code_differs(
    tmp_path, gpu, condition, arch, is_large
):
    write(tmp_path, size_h=f"#if {condition}\n#define SIZE 60\n#else\n#define SIZE 4\n#endif\n")
    (file,) = reported(write(tmp_path, k_cu='#include "size.h"\n' + holder("SIZE")), "--gpu", gpu)
    result = first_result(file)
    assert (result["arch"], result["registers"]["count"] > 60) == (arch, is_large)


def test_an_instruction_that_no_text_spells_out_also_gets_the_a_target(tmp_path):
    text = """__global__ void __maxnreg__(168) k() {
        asm volatile("setmax" "nreg.dec.sync.aligned.u32 24;"); }"""
    (file,) = reported(write(tmp_path, k_cu=text), "--gpu=H100")
    assert first_result(file)["arch"] == "sm_90a"


def test_older_ptx_is_compiled_as_that_and_assembled_for_the_gpu(tmp_path):
    source = write(tmp_path, k_cu=holder("__CUDA_ARCH__ == 750 ? 60 : 4"))
    flags = ["-gencode=arch=compute_75,code=sm_90"]
    (file,) = reported(source, "--gpu=H100", "--cuda-flags=-arch=compute_75")
    (truth,) = nvcc_figures(source, None, *flags).values()
    assert (first_result(file)["arch"], first_result(file)["registers"]["count"]) == (
        "sm_90",
        truth["registers"],
    )


@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        ("-Xptxas --maxntid=1024,--minnctapersm=2", {}),
        ("-Xptxas -maxrregcount=archmin", {}),
        ("-maxrregcount=48", {"NVCC_APPEND_FLAGS": "-maxrregcount=40 -arch=sm_80"}),
        ("-maxrregcount=48", {"NVCC_PREPEND_FLAGS": "-maxrregcount=40"}),
        ("", {"NVCC_APPEND_FLAGS": "-Xcicc -O0"}),
    ],
)
def test_caps_and_the_users_variables_count(tmp_path, monkeypatch, flags, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    source = write(tmp_path, k_cu=holder(70))
    (file,) = reported(source, "--gpu=A100", f"--cuda-flags={flags}")
    (truth,) = nvcc_figures(source, "sm_80", *flags.split()).values()
    assert truth["registers"] < 70
    assert (first_result(file)["registers"]["count"], said(file, "not-exact")) == (
        truth["registers"],
        "",
    )


def test_a_figure_is_not_shown_as_exact_if_a_flag_that_changes_code_is_dropped(tmp_path):
    arguments = write(tmp_path, k_cu=holder(70)), "--cuda-flags=-Xcicc -O0"
    (file,) = reported(*arguments)
    registers = first_result(file)["registers"]
    assert registers["low"] < registers["count"] < registers["high"]
    assert "dropped '-Xcicc -O0', which can change the code" in said(file, "not-exact")
    assert f" ~{registers['count']} " in run_command("report", *arguments).stdout


@pytest.mark.parametrize(
    ("flags", "condition"),
    [
        ("-Xcompiler -fopenmp", "defined(_OPENMP)"),
        ("-Xcompiler=-ffast-math", "defined(__FAST_MATH__)"),
        ("-Xcompiler -march=of-another-machine", "1"),
        ("--default-stream per-thread", "defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)"),
        ("-arch=sm_80 -gencode arch=compute_90,code=sm_90", "(__CUDA_ARCH_LIST__) == 900"),
    ],
)
def test_the_macros_that_flags_define_are_defined(tmp_path, flags, condition):
    text = f"#if {condition}\n{holder(4)}#endif\n"
    (file,) = reported(write(tmp_path, k_cu=text), "--gpu=A100", f"--cuda-flags={flags}")
    assert [each["display_name"][:4] for each in file["kernels"]] == ["hold"]


def test_a_standard_that_nvcc_lacks_falls_back_to_its_newest(tmp_path):
    source = write(tmp_path, k_cu="consteval int n() { return 60; }\n" + holder("n()"))
    assert first_result(*reported(source, "--cuda-flags=-std=c++26"))["registers"]["count"] > 60


def test_the_users_host_compiler_is_passed_as_a_flag(watched_nvcc, tmp_path):
    reported(write(tmp_path, k_cu=holder(4)), NVCC_CCBIN="g++")
    assert [each.startswith("-ccbin g++ ") for each in watched_nvcc.runs] == [True]


def test_the_builds_toolkit_runs_if_ptxfit_has_found_it_too(watched_nvcc, tmp_path, monkeypatch):
    ptxas = watched_nvcc.folder / "ptxas"
    ptxas.write_text(f'#!/bin/sh\ntouch "{ptxas}.ran"\nexec "{PINNED_PTXAS}" "$@"\n')
    ptxas.chmod(0o755)
    for name in ("PTXFIT_NVCC", "PTXFIT_PTXAS"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(PINNED_NVCC.parent), prepend=":")
    commands = [entry(tmp_path, f"{watched_nvcc.path} -c k.cu")]
    source = write(tmp_path, k_cu=holder(4), compile_commands_json=commands)
    reported(source, "--no-cache")
    assert watched_nvcc.runs == []
    reported(source, "--no-cache", CUDA_HOME="", PATH=f"{os.environ['PATH']}:{watched_nvcc.folder}")
    assert (len(watched_nvcc.runs), ptxas.with_suffix(".ran").exists()) == (1, True)


@pytest.mark.parametrize(
    "files",
    [
        {"k_cu": CALLEE + CALLER.format("")},
        {"k_cu": "__global__ void k(double *p) { *p = p[1] / p[2] + sqrt(p[3]); }"},
        {"k_cu": CALLER.format(""), "idle_cu": "// callee", "callee_cu": CALLEE},
        {
            "k_cu": CALLER.format(""),
            "middle_cu": "__device__ void last(volatile float *);\n"
            "__device__ void callee(volatile float *p) { last(p); }",
            "last_cu": CALLEE.replace("callee", "last"),
        },
        {
            "k_cu": "__global__ void k(void (**f)(volatile float *)) { f[0](0); }",
            "table_cu": CALLEE + "__device__ void (*table)(volatile float *) = callee;",
        },
    ],
    ids=["same file", "ptxas's own call", "another file", "a chain", "a pointer"],
)
def test_under_rdc_a_kernel_has_the_figures_of_the_link(tmp_path, files):
    names = [each.replace("_", ".") for each in files]
    commands = [entry(tmp_path, f"nvcc -arch=sm_80 -dc {each}", each) for each in names]
    (file,) = reported(write(tmp_path, **files, compile_commands_json=commands))
    count = linked_registers(tmp_path, *names)
    assert count > 24
    assert first_result(file)["registers"] == {
        "count": count,
        "source": "ptxas",
        "low": count,
        "high": count,
    }
    assert said(file, "not-exact") == ""


def test_a_callee_is_from_the_same_target_or_else_in_doubt(tmp_path):
    def figures(targets):
        pairs = zip(("k.cu", "heavy.cu", "light.cu"), targets, strict=True)
        commands = [
            entry(tmp_path, f"nvcc -dc {name} -o {at}/{name}.o", name) for name, at in pairs
        ]
        write(tmp_path, compile_commands_json=commands)
        (file,) = reported(tmp_path / "k.cu")
        return first_result(file)["registers"], said(file, "not-exact")

    write(tmp_path, k_cu=CALLER.format(""), heavy_cu=CALLEE, light_cu=CALLEE.replace("60", "1"))
    registers, doubt = figures(["a.dir", "b.dir", "a.dir"])
    assert (registers["low"], registers["high"], doubt) == (24, 24, "")
    registers, doubt = figures(["obj", "obj", "obj"])
    assert registers["low"] < registers["count"]
    assert "Several files define 'callee'" in doubt


def test_a_callees_own_flags_give_its_spills_and_its_doubts(tmp_path):
    flags = {"k.cu": "", "c.cu": "-maxrregcount=32 -Xcicc -O3"}
    commands = [entry(tmp_path, f"nvcc -dc {flags[each]} {each}", each) for each in flags]
    source = write(tmp_path, k_cu=CALLER.format(""), c_cu=CALLEE, compile_commands_json=commands)
    (file,) = reported(source)
    assert first_result(file)["callee_spill_store_bytes"] > 0
    assert "For c.cu, which may define a callee: ptxfit dropped" in said(file, "not-exact")


def test_a_kernel_that_launches_another_is_linked_with_the_runtime(tmp_path):
    text = "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }"
    (file,) = reported(write(tmp_path, k_cu=text), "--cuda-flags=-rdc=true")
    assert (len(file["kernels"]), said(file, "not-exact")) == (2, "")


def test_no_bound_is_offered_that_breaks_the_link(tmp_path):
    commands = [entry(tmp_path, f"nvcc -dc {each}", each) for each in ("k.cu", "c.cu")]
    source = write(tmp_path, k_cu=CALLER.format(""), c_cu=CALLEE, compile_commands_json=commands)
    run = run_command("sweep", source, "--format=json", "--threads=256")
    bounds = json.loads(run.stdout)["files"][0]["kernels"][0]["bounds"]
    assert {"does not link" in each["failure"] for each in bounds} == {True}


@pytest.mark.parametrize(("phase", "status"), [("-c", 1), ("-ptx", 0)])
def test_a_missing_callee_is_an_error_where_the_build_has_no_link(tmp_path, phase, status):
    commands = [entry(tmp_path, f"nvcc {phase} k.cu")]
    source = write(tmp_path, k_cu=CALLER.format(""), compile_commands_json=commands)
    (file,) = reported(source, status=status)
    assert ("'callee' has no body" in said(file, "nvcc")) == bool(status)


def test_a_link_error_is_a_finding(tmp_path):
    commands = [entry(tmp_path, f"nvcc -arch=sm_80 -dc {each}", each) for each in ("k.cu", "c.cu")]
    text = CALLER.format("__launch_bounds__(1024, 2) ")
    (file,) = reported(
        write(tmp_path, k_cu=text, c_cu=CALLEE, compile_commands_json=commands), status=1
    )
    (error,) = [each for each in file["diagnostics"] if each["code"] == "nvcc"]
    assert re.search(
        r"does not link: .*'k' with max regcount of 32 calls .*'callee'", error["message"]
    )
    assert (error["line"], error["kernel"]) == (2, "_Z1kPf")


def test_with_a_callee_missing_every_view_has_a_lower_bound(tmp_path):
    arguments = write(tmp_path, k_cu=CALLER.format("")), "--cuda-flags=-rdc=true"
    (file,) = reported(*arguments)
    result = first_result(file)
    assert (result["registers"]["low"], result["registers"]["high"]) == (24, 255)
    assert result["occupancy"]["upper_bound"]
    assert "lower bound: they leave out 'callee'" in said(file, "not-exact")
    for command in ("report", "explain"):
        assert "≥24" in run_command(command, *arguments).stdout


@pytest.mark.parametrize("gpu", ["A100", "H100"])
@pytest.mark.parametrize(
    ("text", "flags", "code"),
    [
        ('__global__ void k() {\n  asm volatile("trap.wrong;");\n}', "", "ptxas"),
        ('__device__ void unused() {\n  asm volatile("trap.wrong;");\n}', "-rdc=true", "ptxas"),
        ("struct T { double d[4200]; };\n__global__ void k(T t) {}", "", "nvcc"),
    ],
    ids=["assembly", "assembly in no kernel", "parameters"],
)
def test_a_fault_is_a_finding_at_its_line(tmp_path, gpu, text, flags, code):
    (file,) = reported(
        write(tmp_path, k_cu=text), f"--gpu={gpu}", f"--cuda-flags={flags}", status=1
    )
    assert {(d["code"], d["line"]) for d in file["diagnostics"] if d["severity"] == "error"} == {
        (code, 2)
    }
