"""Findings that name their cause, at its line. A `//!` marks each line that must have one."""

import re

import pytest

from support import kernel, module, run_command
from support.cuda import reported, said, write

pytestmark = pytest.mark.usefixtures("nvcc")


def marked_findings(folder, code, gpu="A100", **files):
    """Return the findings of a rule, each as the text that it covers and its message."""
    (file,) = reported(write(folder, **files), f"--gpu={gpu}")
    texts = {".".join(name.rsplit("_", 1)): text.split("\n") for name, text in files.items()}
    marked = {(name, at) for name in texts for at, e in enumerate(texts[name], 1) if "//!" in e}
    found = [each for each in file["diagnostics"] if each["code"] == code]
    places = [((each["file"] or file["path"]).rpartition("/")[2], each["line"]) for each in found]
    assert sorted(places) == sorted(marked), found
    return [
        (texts[name][line - 1][each["column"] - 1 : each["end_column"] - 1], each["message"])
        for (name, line), each in zip(places, found, strict=True)
    ]


ARRAYS = """#include <cstdio>
__global__ void indexed(float *p, const int *j, int n) {
    __shared__ float staged[64];
    float other = 0, table[64] = {};
    for (int i = 0; i < n; i++) {
        staged[i] = p[i]; __syncthreads();
        table[j[i]] += p[i] * staged[j[i]];  //!
    }
    p[threadIdx.x] = table[n] + other;
}
struct Stack { int items[32]; int top; };
__global__ void member(int *p, int n) {
    Stack stack;
    stack.top = 0;
    for (int i = 0; i < n; i++)
        if (p[i]) stack.items[stack.top++] = i;  //!
    *p = stack.items[0] + stack.items[7];
}
__device__ __noinline__ void fill(float *out) { for (int i = 0; i < 16; i++) out[i] = clock(); }
__global__ void passed(float *p) {
    float values[16];
    fill(values);  //!
    *p = values[3];
}
__global__ void few(float *p, int j, int k) { float t[4] = {p[0], p[1]}; t[j] += 1; *p = t[k]; }
__global__ void named(int n) { char s[32] = {}; s[n] = 'a'; printf("%s", s); }
__global__ void stub(double a) { printf("%f %f %f %f", a, a, a, a); __trap(); }
__global__ void sine(float *p, double *q) { p[0] = sinf(p[1]) + tanf(p[2]); q[0] = cos(q[1]); }
"""


def test_local_memory_points_at_the_array_and_its_index(tmp_path):
    indexed, member, passed = marked_findings(tmp_path, "local-memory", k_cu=ARRAYS)
    assert indexed[0] == "table[j[i]]"
    assert "'table' (line 4) is kept in local memory (256 B per thread)" in indexed[1]
    assert member[0] == "stack.items[stack.top++]"
    assert "its address goes to 'fill'" in passed[1]


INSTANCES = """template <bool FIRST> __global__ void k(float *p, float **q, const int *j) {
    [[maybe_unused]] float small[8] = {};
    float *large[16] = {};
    for (int i = 0; i < *j; i++) {
        if (FIRST) small[j[i]] += p[i];
        else large[j[i]] = q[i];  //!
    }
    *p = FIRST ? small[3] : *large[3];
}
template __global__ void k<true>(float *, float **, const int *);
template __global__ void k<false>(float *, float **, const int *);
"""


def test_instances_with_different_arrays_share_the_finding_of_the_largest(tmp_path):
    ((covered, message),) = marked_findings(tmp_path, "local-memory", k_cu=INSTANCES)
    assert (covered, message.endswith("Likewise for 1 more instance.")) == ("large[j[i]]", True)
    (file,) = reported(tmp_path / "k.cu", "--kernel=k<true>")
    assert "'small' (line 2)" in said(file, "local-memory")


def test_what_only_a_system_header_indexes_is_no_finding(tmp_path):
    header = """__device__ float draw(const int *j) {
    float state[32] = {};
    for (int i = 0; i < *j; i++) state[j[i]] += i;
    return state[3];
}"""
    write(tmp_path / "library", draw_h=header)
    source = write(tmp_path, k_cu="#include <draw.h>\n__global__ void k(int *j) { *j = draw(j); }")
    for flag, count in (("-I", 1), ("-isystem ", 0)):
        (file,) = reported(source, f"--cuda-flags={flag}{tmp_path}/library")
        assert len(file["diagnostics"]) == count


def test_an_array_in_a_header_is_found_there_once(tmp_path):
    header = """template <int N> __device__ float pick(const float *p, int j) {
    float t[N] = {};
    for (int i = 0; i < j; i++) t[(int)p[i]] += p[i + 1];  //!
    return t[0] + t[5];
}
"""
    source = """#include "pick.cuh"
template <int N> __global__ void k(float *p, int j) { *p = pick<N>(p, j); }
void run() { k<16><<<9, 64>>>(0, 0); k<32><<<9, 64>>>(0, 0); }
"""
    ((_, message),) = marked_findings(tmp_path, "local-memory", k_cu=source, pick_cuh=header)
    assert message.startswith("k<32>: 't' (line 2) is kept in local memory (128 B")
    assert message.endswith("It is called from k.cu:2. Likewise for 1 more instance.")


PARAMETER = """struct Taps { float weight[64]; };
__device__ __noinline__ float apply(const Taps &taps, int j) { return taps.weight[j]; }
__global__ void filter(float *out,
                       const Taps taps, int j) {  //!
    *out = apply(taps, j);
}
__global__ void changed(Taps taps, float *out, int j) {
    taps.weight[j] = 1;  //!
    *out = taps.weight[*(int *)out];
}
"""


def test_a_parameter_that_a_callee_may_write_is_not_simply_told_to_be_constant(tmp_path):
    text = PARAMETER.replace("const Taps", "Taps").replace("return taps", "return ++taps")
    (_, copied), _ = marked_findings(tmp_path, "local-memory", k_cu=text)
    assert "Inline that, or have it take a const reference" in copied


def test_arrays_with_many_constant_accesses_have_their_whole_size(tmp_path):
    text = """__global__ void best(const float *x, float *out, int n) {
    float top[16], at[16];
    for (int i = 0; i < 16; i++) top[i] = at[i] = -1;
    for (int j = 0; j < n; j++) {
        int p = 15;
        for (; p > 0 && top[p - 1] < x[j]; p--) top[p] = top[p - 1], at[p] = at[p - 1];
        top[p] = x[j], at[p] = j;
    }
    for (int i = 0; i < 16; i++) out[i] = top[i] + at[i];
}"""
    (file,) = reported(write(tmp_path, k_cu=text))
    assert "local memory (128 B per thread" in said(file, "local-memory")


def test_a_copied_parameter_is_named_and_the_remedy_works(tmp_path):
    copied, changed = marked_findings(tmp_path, "local-memory", k_cu=PARAMETER)
    assert (copied[0], "`const __grid_constant__`" in copied[1]) == ("taps", True)
    assert "__grid_constant__" not in changed[1]
    mended = PARAMETER.replace(
        "const Taps taps, int j) {  //!", "const __grid_constant__ Taps taps, int j) {"
    )
    assert len(marked_findings(tmp_path, "local-memory", k_cu=mended)) == 1


GAIN = "#define GAIN 1.7"
DOUBLES = """#include <cmath>
#include <cstdio>
#include "gain.h"
typedef double wide;
__device__ float soften(float x) {
    return x * 0.3;  //!
}
template <class T> __device__ float scaled(T t) { return t * t * 0.1; }
__global__ void by_accident(float *p, int n) {
    p[0] = 1.0 / (1.0 + exp(-0.7 * p[1]));  //!
    p[2] = p[3] > 0.0 ? p[3] * float(0.6) * M_PI : 1;  //!
    p[4] = p[5] * GAIN;  //!
    p[6] = soften(p[7]);
    p[8] = p[9]
        * 2.1e-3;  //!
#pragma unroll
    for (int i = 0; i < 4; i++) p[16 + i] = sin(p[32 + i] * 3.1);  //!
    float sum = 0;
    for (int i = 0; i < n; i++) sum += p[i];
    sum *= 1.5 / sqrtf(n);  //!
    p[40] = sum;
}
__global__ void on_purpose(float *p, double *q, double scale, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += 0.1 * p[i];
    p[0] = sum;
    p[1] = (double)p[2] * 0.1;
    p[3] = p[4] * scale * 0.1;
    p[5] = p[6] * q[0] * 0.1;
    double third = p[7] / 3.0;
    p[8] = third * 0.7;
    wide other = p[9];
    p[10] = other * 0.7;
    const double tiny = 1e-60;
    p[11] = p[12] / tiny * 0.1;
    q[1] = p[13] * 0.1;
    printf("%f", p[14] * 0.1);
    p[20] = p[21] * 1e-50 / p[22];
    p[23] = (p[24] + 6755399441055744.0) - 6755399441055744.0;
    p[25] = __dadd_rn(__dmul_rn(p[26], 0.1), p[27]);
    p[28] = (wide)p[29] * p[30] * 0.1;
    p[31] = scaled<double>(p[32]);
    p[15] = p[16] * 0.1f + sinf(p[17]) + powf(p[18], 2.2f);
}
"""


def test_double_precision_marks_what_widens_and_not_what_means_to(tmp_path):
    found = marked_findings(tmp_path, "double-precision", k_cu=DOUBLES, gain_h=GAIN)
    assert [covered for covered, _ in found] == [
        "0.3",
        "1.0",
        "M_PI",
        "GAIN",
        "2.1e-3",
        "3.1",
        "1.5",
    ]
    assert found[1][1].endswith("Write 1.0f and 0.7f.")


def test_a_kernel_full_of_doubles_gets_a_few_findings_and_a_count(tmp_path):
    statements = "\n".join(f"p[{n}] *= 0.{n}1;" for n in range(20))
    (file,) = reported(write(tmp_path, k_cu=f"__global__ void k(float *p) {{\n{statements}\n}}"))
    assert [each["line"] for each in file["diagnostics"]] == list(range(2, 10))
    assert file["diagnostics"][-1]["message"].endswith("12 more statements like this.")


def test_double_precision_in_ptx_takes_a_constant():
    body = "ld.global.f32 %f1, [%rd1]; cvt.f64.f32 d, %f1;\nmul.f64 d, d, {};\n"
    body = f".reg .f64 d; {body}cvt.rn.f32.f64 %f1, d; st.global.f32 [%rd1], %f1;"
    for factor, count in (("0d3FB999999999999A", 1), ("d", 0)):
        run = run_command("report", "-", text=module(kernel(body.format(factor))))
        assert run.stdout.count("[double-precision]") == count


WGMMA = r"""#define MMA asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 " \
    "{%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;" \
    : "+f"(a[0]), "+f"(a[1]), "+f"(a[2]), "+f"(a[3]) : "l"(tile))
__global__ void __launch_bounds__(128) product(float *out, long tile, int n) {
    float a[4] = {};
#pragma unroll 1
    for (int i = 0; i < n; i++) {
        asm volatile("wgmma.fence.sync.aligned;");
        MMA;
        out[i] = a[1];
        MMA;
        asm volatile("wgmma.commit_group.sync.aligned;");
        asm volatile("wgmma.wait_group.sync.aligned 0;");
    }
    *out = a[0] + a[1] + a[2] + a[3];
}
"""


def test_a_serialized_pipeline_gets_one_finding_at_a_line_of_the_source(tmp_path):
    (file,) = reported(write(tmp_path, k_cu=WGMMA), "--gpu=sm_90a")
    (only,) = file["diagnostics"]
    assert (only["code"], only["severity"]) == ("wgmma-serialized", "warning")
    assert only["line"] == 10
    assert not re.search(r"line \d|_Z", only["message"])
    (file,) = reported(write(tmp_path, k_cu=WGMMA.replace("out[i] = a[1];", "")), "--gpu=sm_90a")
    assert file["diagnostics"] == []


@pytest.mark.parametrize(
    ("text", "code"), [(WGMMA, "wgmma-serialized"), (DOUBLES, "double-precision")]
)
def test_new_advice_fails_a_gate_only_if_enabled(tmp_path, text, code):
    check = (
        "check",
        write(tmp_path, k_cu=text, gain_h=GAIN),
        "--gpu=sm_90a",
        "--fail-on=information",
    )
    assert run_command(*check).returncode == 0
    assert run_command(*check, f"--enable={code}").returncode == 1


SPILLING = """__global__ void __maxnreg__(24) k(volatile float *data, int rounds) {
    float held[40];
#pragma unroll
    for (int i = 0; i < 40; ++i) held[i] = data[i];
#pragma unroll 1
    for (int r = 0; r < rounds; ++r) {
        WORK
    }
#pragma unroll
    for (int i = 0; i < 40; ++i) data[i] = held[i];
}
"""
MIXING = '_Pragma("unroll") for (int i = 0; i < 40; ++i) held[i] += held[39 - i] * r;'


@pytest.mark.parametrize(
    ("work", "says"),
    [
        (MIXING, r"in a loop, at lines? (6 and )?7\."),
        ("data[r] = r;", r"outside any loop, at lines 4(, 6)? and 10\."),
    ],
    ids=["inside", "outside"],
)
@pytest.mark.parametrize("flags", ["-O3", "-rdc=true"])
def test_spills_say_whether_they_are_in_a_loop(tmp_path, nvdisasm, work, says, flags):
    source = write(tmp_path, k_cu=SPILLING.replace("WORK", work))
    (file,) = reported(source, "--gpu=A100", f"--cuda-flags={flags}")
    (only,) = file["diagnostics"]
    assert re.search(says, only["message"])
    assert only["severity"] == ("warning" if work == MIXING else "information")
