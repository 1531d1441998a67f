"""Launches in CUDA source that fail, and those that only may."""

import json

import pytest

import ptxfit
from ptxfit.model.names import bare_name
from support import run_command
from support.cuda import SHARING, holder, write

HEAD = f"""#define KERNEL(name) __global__ void name(float *p) {SHARING}
#define OPT_IN(k, bytes) cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)
extern float *p; extern int n; void prepare(const void *); void *arguments[] = {{&p}};
template <class F> void in_clusters(F kernel, int grid, unsigned size) {{
    cudaLaunchAttribute shape = {{cudaLaunchAttributeClusterDimension}};
    shape.val.clusterDim = {{size, 1, 1}};
    cudaLaunchConfig_t config = {{grid, 128, 0, 0, &shape, 1}};
    cudaLaunchKernelEx(&config, kernel, p);
}}
"""
ALLOWED = "cudaFuncSetAttribute(@, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);"
COOPERATIVE = "cudaLaunchCooperativeKernel(@, {}, 1024, arguments);"
ERROR, DOUBT = ("cannot-launch", "error"), ("cannot-launch", "information")
CODES = ("cannot-launch", "cluster-size", "shared-opt-in")

# `@` is the kernel. Each case has its one finding on an H100, and words of that finding.
CASES = {
    "block_z": ("@<<<1, dim3(2, 2, 128)>>>(p);", ERROR, "z is over the limit of 64"),
    "block_z_at_its_limit": ("@<<<1, dim3(2, 2, 64)>>>(p);", None, ""),
    "block_z_with_a_run_time_x": ("@<<<1, dim3(n, 1, 65)>>>(p);", ERROR, "? x 1 x 65"),
    "grid_y": ("@<<<dim3(n, 65536), 32>>>(p);", ERROR, "Use 65535 or fewer"),
    "long_grid_x": ("@<<<dim3(1 << 30, 65535), 32>>>(p);", None, ""),
    "empty_grid": ("@<<<100 / 128, 128>>>(p);", ERROR, "x must be at least 1"),
    "threads": ("if (n) @<<<1, 2048>>>(p);", ERROR, "Use 1024 threads or fewer"),
    "threads_by_a_choice": ("@<<<1, n ? 2048 : 64>>>(p);", DOUBT, "one of several sizes"),
    "threads_ruled_out": ("int t = 2048; if (t > 1024) t = 1024; @<<<1, t>>>(p);", None, ""),
    "no_opt_in": ("@<<<1, 128, 49153>>>(p);", ERROR, "MaxDynamicSharedMemorySize, 49153)"),
    "at_48_kib": ("@<<<1, 128, 49152>>>(p);", None, ""),
    "opted_in": ("OPT_IN(@, 65536); @<<<1, 128, 65536>>>(p);", None, ""),
    "opted_in_at_run_time": ("OPT_IN(@, n); @<<<1, 128, 65536>>>(p);", None, ""),
    "small_opt_in": ("OPT_IN(@, 60000); @<<<1, 128, 65536>>>(p);", ERROR, "only 60000 B"),
    "refused_opt_in": ("OPT_IN(@, 300000); @<<<1, 128, 65536>>>(p);", ERROR, "232448 B"),
    "opt_in_elsewhere": (
        "prepare((void *)@); @<<<1, 128, 65536>>>(p);",
        ("shared-opt-in", "information"),
        "unless the host opts in",
    ),
    "run_time_shared": ("@<<<1, 128, n>>>(p);", None, ""),
    "too_much": ("OPT_IN(@, 240000); @<<<1, 128, 240000>>>(p);", ERROR, "227 KiB"),
    "too_much_if": ("OPT_IN(@, 240000); if (n) @<<<1, 128, 240000>>>(p);", DOUBT, "by device"),
    "resident": (COOPERATIVE.format(264), None, ""),
    "not_resident": (COOPERATIVE.format(265), ERROR, "Launch 264 or fewer"),
    "run_time_grid": (COOPERATIVE.format("n"), None, ""),
    "portable": ("in_clusters(@, 16, 8);", None, ""),
    "not_portable": ("in_clusters(@, 16, 16);", ("cluster-size", "warning"), "NonPortable"),
    "allowed": (f"{ALLOWED} in_clusters(@, 16, 16);", None, ""),
    "partial_cluster": ("in_clusters(@, 10, 4);", ERROR, "multiple of 4, such as 12"),
}


def found_in(path, text, gpus="H100", **settings):
    report = ptxfit.analyze(text, path=path, gpus=gpus, **settings)
    return [each for each in report.diagnostics if each.code in CODES]


def test_each_fault_is_told_once_at_its_launch(nvcc, tmp_path):
    lines = (
        f"KERNEL(@)\nvoid run_{name}() {{ {code} }}\n".replace("@", name)
        for name, (code, *_) in CASES.items()
    )
    text = HEAD + "".join(lines)
    found = found_in(tmp_path / "k.cu", text)
    by_name = {bare_name(each.kernel): each for each in found}
    assert len(by_name) == len(found)
    assert {name: (each.code, each.severity) for name, each in by_name.items()} == {
        name: outcome for name, (_, outcome, _) in CASES.items() if outcome
    }
    for name, each in by_name.items():
        assert CASES[name][2] in each.message
        assert each.code == "shared-opt-in" or f"run_{name}()" in text.split("\n")[each.line - 1]


LARGE = "OPT_IN(k, 131072); k<<<1, 128, 131072>>>(p);"


@pytest.mark.parametrize(
    ("code", "severity"),
    [
        (f"int main() {{ if (cudaMalloc(&p, 4)) return 1; {LARGE} }}", "error"),
        (f"int main() {{ {LARGE} k<<<1, 128>>>(p); }}", "error"),
        (f"int main() {{ if (n < 90) return 0; {LARGE} }}", "information"),
        (
            "int main() { cudaDeviceProp d; cudaGetDeviceProperties(&d, 0);"
            f"if (d.major < 9) exit(0); {LARGE} }}",
            "information",
        ),
        (f"void large() {{ {LARGE} }} void small() {{ k<<<1, 128>>>(p); }}", "information"),
    ],
)
def test_too_large_for_one_gpu_is_an_error_only_if_the_host_has_no_way_round(
    nvcc, tmp_path, code, severity
):
    (found,) = found_in(tmp_path / "k.cu", f"{HEAD}KERNEL(k)\n{code}", "RTX 4090,A100")
    assert (found.code, found.severity, found.gpu) == ("cannot-launch", severity, "RTX 4090")


@pytest.mark.parametrize(
    ("other", "code"),
    [
        ("__global__ void k(float *); void prepare() { OPT_IN(k, 65536); }", "shared-opt-in"),
        ("__global__ void k(float *p) {} void prepare() { OPT_IN(k, 65536); }", "cannot-launch"),
        ("void prepare() { /* k */ }", "cannot-launch"),
    ],
)
def test_another_file_may_opt_in(nvcc, tmp_path, other, code):
    write(tmp_path, other_cu=other)
    text = f"{HEAD}KERNEL(k)\nvoid run() {{ k<<<1, 128, 65536>>>(p); }}"
    assert [each.code for each in found_in(tmp_path / "k.cu", text)] == [code]


def test_a_launch_that_the_devices_own_limit_guards_is_no_error(nvcc, tmp_path):
    text = f"""__global__ void k(float *p) {SHARING}
    void run() {{
        cudaDeviceProp device;
        cudaGetDeviceProperties(&device, 0);
        if (2048 <= device.maxThreadsPerBlock) k<<<1, 2048>>>(0);
    }}"""
    assert [each.severity for each in found_in(tmp_path / "k.cu", text)] == ["information"]


def test_a_launch_among_a_macros_arguments_has_its_own_line(nvcc, tmp_path):
    code = "#define CALL(...) __VA_ARGS__()\nvoid run() {\nCALL([&] {\nk<<<n, 2048>>>(p);\n});\n}"
    text = f"{HEAD}KERNEL(k)\n{code}"
    (found,) = found_in(tmp_path / "k.cu", text)
    assert text.split("\n")[found.line - 1] == "k<<<n, 2048>>>(p);"


def test_the_second_of_two_launches_has_too_many_registers(nvcc, tmp_path):
    text = holder(80) + "void run() { hold<<<1, 256>>>(0);\nhold<<<1, 1024>>>(0); }"
    (found,) = found_in(tmp_path / "k.cu", text)
    assert (found.severity, found.line) == ("error", text.count("\n") + 1)


def test_bounds_that_depend_on_the_gpu_leave_the_choice_to_the_host(nvcc, tmp_path):
    text = f"""#if __CUDA_ARCH__ >= 900
    #define MOST 512
    #else
    #define MOST 256
    #endif
    __global__ void __launch_bounds__(MOST) k(float *p) {SHARING}
    void run(int major) {{ if (major >= 9) k<<<1, 512>>>(0); else k<<<1, 256>>>(0); }}"""
    report = ptxfit.analyze(text, path=tmp_path / "k.cu", gpus="A100,H100")
    assert [each.launch.threads for each in report.kernels[0].results] == [256, 512]
    assert [each for each in report.diagnostics if each.code in CODES] == []
    (found,) = found_in(tmp_path / "k.cu", text.replace("1, 256", "1, 128"), "A100,H100")
    assert (found.severity, found.gpu) == ("information", "A100")


def test_only_a_launch_that_surely_fails_fails_a_gate_unasked(nvcc, tmp_path):
    code = "KERNEL(a) KERNEL(b) void run() { in_clusters(a, 16, 16); b<<<1, n ? 2048 : 64>>>(p); }"
    path = write(tmp_path, k_cu=HEAD + code)

    def failing(*flags):
        flags += "--gpu=H100", "--fail-on=information", "--format=json", "--ignore=low-occupancy"
        run = run_command("check", path, *flags)
        assert {"cluster-size", "cannot-launch"} <= set(run.stdout.split('"'))
        return run.returncode

    assert failing() == 0
    assert failing("--enable=cluster-size") == 1
    assert failing("--enable=cannot-launch") == 1


@pytest.mark.parametrize(
    ("code", "recorded"),
    [
        ("k<<<1, 256>>>(p); k<<<1, 32>>>(p);", {"threads": 256, "blocks_per_sm": 8}),
        (
            "struct S { char a[40000]; }; k<<<1, 256, sizeof(S)>>>(p);",
            {"dynamic_shared": None, "dynamic_shared_source": "unknown", "blocks_per_sm": 8},
        ),
        (
            "cudaFuncSetAttribute(k, cudaFuncAttributePreferredSharedMemoryCarveout, 10);"
            "k<<<1, 256, 15000>>>(p);",
            {"carveout": None, "blocks_per_sm": 8},
        ),
    ],
)
def test_a_baseline_that_knew_less_of_the_launch_still_passes(nvcc, tmp_path, code, recorded):
    write(tmp_path, k_cu=f"{HEAD}KERNEL(k)\nvoid run() {{ {code} }}")
    check = "check", "k.cu", "--gpu=A100", "--baseline=base.json"
    assert run_command(*check, "--update-baseline", cwd=tmp_path).returncode == 0
    stored = json.loads((tmp_path / "base.json").read_text())
    ((record,),) = stored["files"]["k.cu"]["kernels"].values()
    assert record["blocks_per_sm"] != recorded["blocks_per_sm"]
    record |= recorded
    (tmp_path / "base.json").write_text(json.dumps(stored))
    run = run_command(*check, cwd=tmp_path)
    assert run.returncode == 0, run.stdout
