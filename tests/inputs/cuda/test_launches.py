"""The launches that the host compiler reads, with the real nvcc and GCC."""

import os
import re

import pytest

import ptxfit
from support import PINNED_NVCC, real_nvcc, run_command
from support.cuda import SHARING, first_result, reported, write

HEAD = f"""#include <algorithm>
#include <cassert>
#include <cstdio>
#include <string>
extern float *p; extern int n; int opaque(); void change(int &);
#define KERNEL(name) __global__ void name(float *p) {SHARING}
template <int N> KERNEL(of)
template <class F> void through(F f, dim3 block, size_t bytes) {{ f<<<1, block, bytes>>>(p); }}
"""
CONFIGURED = "cudaLaunchConfig_t c = {}; c.gridDim = 8; c.blockDim = dim3(8, 8);"
ASSUMED = 256

# `K` stands for a kernel of its own: its code, and the threads and bytes of its worst launch.
FORMS = {
    "by_a_helper": ("through(K, 64, 100);", 64, 100),
    "by_a_pointer": ("auto f = &K; f<<<n, 96>>>(p);", 96, 0),
    "by_a_lambda": ("auto go = [&](int t) { K<<<n, t, t * 4>>>(p); }; go(64);", 64, 256),
    "by_fields": ("dim3 b; b.x = 16; b.y = 4; K<<<n, b>>>(p);", 64, 0),
    "by_sizeof": ("struct S { double t[9][33]; }; K<<<1, 128, sizeof(S)>>>(p);", 128, 2376),
    "by_min": ("K<<<1, std::min(2048, 512)>>>(p);", 512, 0),
    "by_the_api": ("void *a[] = {&p}; cudaLaunchKernel(K, 1, 160, a, 48);", 160, 48),
    "cooperatively": ("void *a[] = {&p}; cudaLaunchCooperativeKernel(K, 1, 192, a);", 192, 0),
    "by_a_configuration": (f"{CONFIGURED} cudaLaunchKernelEx(&c, K, p);", 64, 0),
    "after_a_query": (
        f"{CONFIGURED} int m; cudaOccupancyMaxActiveClusters(&m, K, &c);"
        "cudaLaunchKernelEx(&c, K, p);",
        64,
        0,
    ),
    "by_a_configuration_that_points_into_itself": (
        "struct { cudaLaunchAttribute a; cudaLaunchConfig_t c; } s = {}; s.c.attrs = &s.a;"
        "s.c.numAttrs = 1; s.c.blockDim = 384; s.c.gridDim = n; puts(std::string(n, '=').c_str());"
        "for (int i = 0; i < n; ++i) cudaLaunchKernelEx(&s.c, K, p);",
        384,
        0,
    ),
    "in_a_graph": (
        "cudaKernelNodeParams k = {(void *)K, 1, 224, 32}; cudaGraphAddKernelNode(0, 0, 0, 0, &k);",
        224,
        32,
    ),
    "as_a_node": (
        "cudaGraphNodeParams k = {cudaGraphNodeTypeKernel}; k.kernel.func = (void *)K;"
        "k.kernel.blockDim = dim3(96); k.kernel.gridDim = dim3(1);"
        "cudaGraphAddNode(0, 0, 0, 0, 0, &k);",
        96,
        0,
    ),
    "after_another_node": (
        "cudaGraphNodeParams c = {cudaGraphNodeTypeConditional};"
        "cudaGraphAddNode(0, 0, 0, 0, 0, &c);"
        "cudaGraphDestroy(c.conditional.phGraph_out[0]); through(K, 96, 0);",
        96,
        0,
    ),
    "with_arguments_that_branch": ("K<<<1, 64>>>(opaque() ? p : n ? p + opaque() : 0);", 64, 0),
    "with_a_bracket_in_a_string": ('K<<<1, 64>>>(p + puts(");")), puts("(");', 64, 0),
    "by_a_choice": ("K<<<1, opaque() ? 128 : 32>>>(p);", 32, 0),
    "from_a_table": (
        "int all[] = {128, 32, 256}; for (int t : all) K<<<1, t, 4 * t>>>(p);",
        32,
        128,
    ),
    "ruled_out_later": (
        "int t = opaque() ? 32 : 128; puts(std::string(n, '=').c_str());"
        "if (t > 64) K<<<1, t>>>(p);",
        128,
        0,
    ),
    "by_powers": ("for (int t = 512; t >= 32; t /= 2) K<<<1, t, t>>>(p);", 32, 32),
    "by_a_case_of_a_long": (
        "long size(); const int t = size(); dim3 b(t); switch (t) { case 96: K<<<1, b>>>(p); }",
        96,
        0,
    ),
    "by_constant_copies": (
        "struct S { dim3 b; S(const dim3 &v) : b(v) {} }; const dim3 b(n ? 32 : 64); const S s(b);"
        "for (int i = 0; i < n; ++i) if (opaque()) K<<<1, s.b>>>(p);",
        32,
        0,
    ),
    "never_too_small": ("for (int t : {32, 128}) if (t > 64) K<<<1, t>>>(p);", 128, 0),
    "capped_at_run_time": ("int t = n; if (t > 1024) t = 1024; K<<<1, t>>>(p);", ASSUMED, 0),
    "doubled_in_a_loop": ("int t = 32; while (t < n) t *= 2; K<<<1, t>>>(p);", ASSUMED, 0),
    "changed_elsewhere": ("int t = 32; change(t); K<<<1, t>>>(p);", ASSUMED, 0),
    "by_a_global": ("K<<<1, n, n>>>(p);", ASSUMED, None),
    "with_run_time_shared": ("K<<<1, 64, n * 4>>>(p);", 64, None),
    "also_at_run_time": ("K<<<1, 64>>>(p); K<<<1, n>>>(p);", 64, 0),
}
OTHERS = """
static KERNEL(private_one)
namespace { KERNEL(unnamed) }
extern "C" KERNEL(plain_c)
KERNEL(helped)
KERNEL(for_the_host)
template <class F> __global__ void applying(F f) { f(); }
template <> KERNEL(of<9>)
namespace inner { template <int N> __global__ void long_one(float *p) {

    assert(p);
} }
void by_case(int t) {
    int bytes = t <= 32 ? 8 * t : 4 * t;
    puts(std::string(n, '=').c_str());
    switch (t) {
        case 32: of<32><<<1, t, bytes>>>(p); break;
        case 512: of<512><<<1, t, bytes>>>(p); break;
    }
}
void helper(int threads) { helped<<<1, threads>>>(p); }
#if __CUDA_ARCH__
constexpr int differing = 512;
#else
constexpr int differing = 64;
#endif
void others() {
    through(private_one, 32, 0); through(unnamed, 64, 0); through(plain_c, 96, 0);
    helper(128);
    through(inner::long_one<1>, 320, 0);
    for_the_host<<<1, differing>>>(p);
    applying<<<1, 160>>>([=] __device__ () {});
    through(of<9>, 288, 0);
    bool is_first = opaque();
    auto chosen = is_first ? of<1> : of<2>;
    chosen<<<1, is_first ? 32 : 64>>>(p);
    static void (*const table[])(float *) = {of<3>, of<4>};
    table[n]<<<1, 96>>>(p);
}
"""
OF_THE_OTHERS = {"private_one": 32, "unnamed": 64, "plain_c": 96, "helped": 128, "applying": 160}
OF_THE_OTHERS |= {"long_one": 320}
OF_THE_OTHERS |= {"for_the_host": 64, "of<9>": 288, "of<1>": 32, "of<2>": 64, "of<3>": 96}


@pytest.fixture(scope="module", params=["", "--default-stream=per-thread"])
def report(request, tmp_path_factory):
    real_nvcc()
    folder = tmp_path_factory.mktemp("forms")
    forms = (
        re.sub(r"\bK\b", name, f"KERNEL(K)\nvoid run_{name}() {{ {code} }}\n")
        for name, (code, *_) in FORMS.items()
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PTXFIT_CACHE_DIR", str(folder))
        patch.setenv("PTXFIT_NVCC", str(PINNED_NVCC))
        flags = f"--extended-lambda {request.param}"
        text = HEAD + "".join(forms) + OTHERS
        return ptxfit.analyze(text, path=folder / "k.cu", gpus="H100", cuda_flags=flags)


def test_each_form_of_launch_is_read(report):
    launches = {name: report.kernel(name).results[0].launch for name in FORMS}
    assert {name: (e.threads, e.dynamic_shared) for name, e in launches.items()} == {
        name: (threads, shared) for name, (_, threads, shared) in FORMS.items()
    }
    assumed = {name for name, each in launches.items() if each.threads_source != "source"}
    assert assumed == {name for name, (_, threads, _) in FORMS.items() if threads == ASSUMED}
    assert [each for each in report.diagnostics if each.severity == "error"] == []


def test_each_launch_goes_to_its_own_kernel(report):
    threads = {name: report.kernel(name).results[0].launch.threads for name in OF_THE_OTHERS}
    assert threads == OF_THE_OTHERS
    by_case = (report.kernel(name).results[0].launch for name in ("of<32>", "of<512>"))
    assert [(each.threads, each.dynamic_shared) for each in by_case] == [(32, 256), (512, 2048)]


def source(folder, code, **more):
    return write(folder, k_cu=f"{HEAD}KERNEL(k)\nvoid run() {{\n{code}\n}}\n", **more)


def plain(folder, code):
    return write(
        folder, k_cu=f"__global__ void k(float *p) {SHARING}\nvoid run(int n) {{ {code} }}"
    )


def host_runs(nvcc):
    return [each for each in nvcc.runs if "-cuda" in each.split()]


def test_the_host_compiler_runs_once_for_all_gpus(watched_nvcc, tmp_path):
    (file,) = reported(source(tmp_path, "through(k, 64, 0);"), "--gpu=A100,T4,H100")
    assert [each["launch"]["threads"] for each in file["kernels"][0]["results"]] == [64] * 3
    assert len(host_runs(watched_nvcc)) == 1
    assert len(watched_nvcc.compiles) == 3


@pytest.mark.parametrize("code", ["", "k<<<8, dim3(8, 8), 100>>>(0); k<<<1, 128>>>(0);"])
def test_it_does_not_run_where_the_text_is_plain(watched_nvcc, tmp_path, code):
    reported(plain(tmp_path, code))
    assert host_runs(watched_nvcc) == []


def gcc_that(folder, script):
    """Return a host compiler that runs a line of script before it optimises."""
    path = folder / "g++"
    path.write_text(f'#!/bin/sh\ncase " $* " in *" -S "*) {script};; esac\nexec g++ "$@"\n')
    path.chmod(0o755)
    return str(path)


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_its_answer_is_cached_by_the_code_and_follows_lines_and_headers(nvcc, tmp_path):
    runs, header = tmp_path / "runs", write(tmp_path, size_h="#define SIZE 2048\n")
    gcc = gcc_that(tmp_path, f"echo >> {runs}")
    path = source(tmp_path, '#include "size.h"\nthrough(k, SIZE, 0);')
    (first,) = reported(path, status=1, NVCC_CCBIN=gcc)
    path.write_text("// A comment.\n\n" + path.read_text())
    (second,) = reported(path, status=1, NVCC_CCBIN=gcc)
    lines = [each["diagnostics"][0]["line"] for each in (first, second)]
    assert lines == [HEAD.count("\n") + 4, HEAD.count("\n") + 6]
    assert runs.read_text() == "\n"
    header.write_text("#define SIZE 128\n")
    assert first_result(reported(path, NVCC_CCBIN=gcc)[0])["launch"]["threads"] == 128


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_where_it_fails_the_text_stands_and_a_note_says_why(nvcc, tmp_path):
    gcc = gcc_that(tmp_path, "exit 3")
    path = source(tmp_path, "k<<<n, 64>>>(p); through(of<1>, 32, 0);")
    (file,) = reported(path, NVCC_CCBIN=gcc)
    launches = [each["results"][0]["launch"] for each in file["kernels"]]
    assert {(e["threads"], e["threads_source"]) for e in launches} == {
        (64, "source"),
        (256, "assumed"),
    }
    said = run_command("report", path, NVCC_CCBIN=gcc).stderr
    assert "constants in the source were read. g++ failed (exit status 3)." in said


@pytest.mark.parametrize(
    ("code", "threads"),
    [
        ("of<1><<<1, 64>>>(p); of<2><<<1, 128>>>(p);", {64, 128}),
        ("of<0 + 1><<<1, 64>>>(p); of<1 + 1><<<1, 64>>>(p);", {64}),
        ("of<0 + 1><<<1, 64>>>(p); of<1 + 1><<<1, 128>>>(p);", {ASSUMED}),
    ],
)
@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_in_the_text_a_namesakes_launch_counts_only_if_all_agree(nvcc, tmp_path, code, threads):
    (file,) = reported(
        source(tmp_path, code), "--kernel=of", NVCC_CCBIN=gcc_that(tmp_path, "exit 3")
    )
    assert {each["results"][0]["launch"]["threads"] for each in file["kernels"]} == threads


@pytest.mark.parametrize(
    ("code", "threads"),
    [
        ("if constexpr (sizeof(int) > 99) k<<<1, 32>>>(0); else k<<<1, 128>>>(0);", 128),
        ("{ auto k = other; k<<<1, 32>>>(0); }", ASSUMED),
    ],
)
def test_text_that_only_looks_plain_goes_to_the_host_compiler(nvcc, tmp_path, code, threads):
    path = plain(tmp_path, code)
    path.write_text("__global__ void other(float *) {}\n" + path.read_text())
    assert first_result(reported(path, "--kernel=k")[0])["launch"]["threads"] == threads


def test_a_helper_that_another_file_calls_has_a_size_known_only_at_run_time(nvcc, tmp_path):
    code = "void start(int bytes) { k<<<1, 64, bytes>>>(0); }\nvoid warm_up() { start(0); }"
    path = write(tmp_path, k_cu=f"__global__ void k(float *p) {SHARING}\n{code}")
    assert not first_result(reported(path)[0])["occupancy"]["upper_bound"]
    write(tmp_path, main_cpp="void start(int);\nint main() { start(40000); }")
    assert first_result(reported(path)[0])["occupancy"]["upper_bound"]


def test_code_that_needs_a_trivial_dim3_is_read_too(nvcc, tmp_path):
    code = "static_assert(std::is_trivially_copyable<dim3>::value); through(k, 64, 0);"
    assert first_result(reported(source(tmp_path, code))[0])["launch"]["threads"] == 64


def test_no_host_code_is_run(nvcc, tmp_path):
    mark = tmp_path / "ran"
    code = f'static FILE *f = fopen("{mark.as_posix()}", "w");\n'
    path = source(tmp_path, 'asm(".incbin \\"/none\\""); through(k, 64, 0);')
    path.write_text(path.read_text() + code)
    assert first_result(reported(path)[0])["launch"]["threads"] == 64
    assert not mark.exists()


def test_the_carve_out_is_the_hosts_unless_a_setting_gives_one(nvcc, tmp_path):
    code = "cudaFuncSetAttribute(k, cudaFuncAttributePreferredSharedMemoryCarveout, 15);"
    path = source(tmp_path, f"{code} k<<<1, 64, 15 * 1024>>>(p);")
    assert first_result(reported(path, "--gpu=A100")[0])["occupancy"]["blocks_per_sm"] == 2
    (file,) = reported(path, "--gpu=A100", "--carveout=100")
    assert first_result(file)["occupancy"]["blocks_per_sm"] == 10


def test_the_report_names_the_lines_of_several_launches(nvcc, tmp_path):
    run = run_command(
        "report", plain(tmp_path, "k<<<1, 256>>>(0);\nk<<<1, 32>>>(0);"), "--gpu=A100"
    )
    assert "note: k: Its figures are for the worst of 2 launches, at lines 2 and 3." in run.stdout


def test_no_bound_is_offered_that_a_run_time_launch_could_break(nvcc, tmp_path):
    body = "{ float v[90]; for (int i = 0; i < 90; ++i) v[i] = p[i];"
    body += "for (int i = 0; i < 90; ++i) p[i] = v[i]; }"
    code = f"__global__ void k(volatile float *p) {body}\n"
    path = write(tmp_path, k_cu=code + "void run(int n) { k<<<1, 128>>>(0); k<<<1, n>>>(0); }")
    run = run_command("sweep", path, "--gpu=A100")
    assert "known only at run time" in run.stdout + run.stderr
    assert "__launch_bounds__(128" not in run.stdout


@pytest.mark.parametrize(
    ("head", "code"),
    [("", "k<<<1, 64>>>(p);"), ("template <int>", "k<1><<<1, 64>>>(p); k<1><<<1, 512>>>(q);")],
)
@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_in_the_text_an_overloads_launch_is_not_anothers(nvcc, tmp_path, head, code):
    kernels = "".join(f"{head} __global__ void k({each} *) {{}}\n" for each in ("float", "int"))
    path = write(tmp_path, k_cu=f"{kernels}void run(float *p, int *q) {{ {code} }}")
    (file,) = reported(path, NVCC_CCBIN=gcc_that(tmp_path, "exit 3"))
    assert [each["results"][0]["launch"]["threads"] for each in file["kernels"]] == [ASSUMED] * 2
