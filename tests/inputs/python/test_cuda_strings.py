"""The CUDA C++ in a Python file's strings: its text, its options and its figures."""

import pytest

import ptxfit
from ptxfit.inputs.cuda.compiling import HIDDEN_NEWLINE
from ptxfit.inputs.python.cuda_strings import cuda_strings_in
from support.binaries import figures_of, output_of, saved
from support.cuda import TEMPLATE, holder, nvcc_figures

K = "__global__ void k() {}"


def only_string(text):
    (found,) = cuda_strings_in(text)
    return found


@pytest.mark.parametrize(
    "expression",
    [
        '"__global__ void k() { f(4); }"',
        'r"""\n  __global__ void k() { f(4); }\n"""',
        "('__global__ '  # A \"comment\".\n  'void k() {\\n'\n  '\\x20f(4); }')",
        'f"__global__ void k() {{ f({N * 2:d}); }}"',
        '"__global__ void k() { f(%d); }" % 4',
        '"__global__ void %(a)s() { f(%(b)s); }" % {"a": "k", "b": N + N}',
        '"__global__ void {name}() {{ f({}); }}".format(4, name="k")',
        'Template("__global__ void k() { f(${n}); }").substitute(n=4)',
        '"__global__ void k() { f(SIZE); }".replace("SIZE", str(4)).encode()',
        'dedent("""\\\n    __global__ void k()""") + BODY',
        '" ".join(["__global__ void k()", BODY])',
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_text_is_pythons_own_value_at_its_own_place(expression, line_end):
    text = (
        'from string import Template\nfrom textwrap import dedent\nN = 2\nBODY = " { f(4); }"\n'
        f'é = "é"; code = {expression}\ncupy.RawKernel(code, "k")\n'
    ).replace("\n", line_end)
    code = only_string(text).text
    assert "".join(code.replace(HIDDEN_NEWLINE, " ").split()) == "__global__voidk(){f(4);}"
    python, cuda = (
        [
            (at, line.index("__global__"))
            for at, line in enumerate(each.split("\n"))
            if "__global__" in line
        ]
        for each in (text, code)
    )
    assert cuda == python


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("n = 1\nn = 2\nUSE\nn = 3", 2),
        ("n = 1\nn += 2\nUSE", 3),
        ("n = 1\ndef f():\n  n = 2\n  USE", 2),
        ("n = 1\nclass A:\n  n = 2\n  def f(self):\n    USE", 1),
        ("n = 1\nif a:\n  n = 2\nUSE", None),
        ("n = 1\nif a:\n  n = 2\nelse:\n  USE", None),
        ("n = 1\nwhile a:\n  USE\n  n = 2", None),
        ("n = 1\ndef f(n):\n  USE", None),
        ("n = 1\nn = 2\ndef f():\n  USE", None),
        ("n = 1\ndef f():\n  global n\n  n = 2\nUSE", None),
        ("for n in (1, 2):\n  USE", None),
        ("n, m = 1, 2\nUSE", None),
        ("from a import n\nUSE", None),
        ("n = n\nUSE", None),
        ("n = (2**5 // 3 << 1) % 7 + 0\nUSE", 6),
        ("n = 1 // 0\nUSE", None),
        ("n = 9**9**9\nUSE", None),
    ],
)
def test_a_name_has_a_value_only_where_that_is_sure(text, value):
    found = only_string(text.replace("USE", 'RawKernel(f"__global__ void k{n}() {{}}")'))
    if value is None:
        assert "Its text depends on" in found.why_unknown
    else:
        assert f"k{value}()" in found.text.replace(" ", "")
        assert found.why_unknown is None


@pytest.mark.parametrize(
    ("call", "words", "source"),
    [
        ('cp.RawKernel(K, "k", ("-DA", "-D B=1"))', "-ftz=true -DA -D B=1", "build"),
        (
            'from cupy import RawModule as M\nM(code=K, options=("-DA", *x))',
            "-ftz=true -DA",
            "guessed",
        ),
        (
            'o = ["-DA"]\no.append(x)\nSourceModule(K, options=o, include_dirs=["i"])',
            "-DA -Ii",
            "guessed",
        ),
        (
            'p = nvrtc.nvrtcCreateProgram(str.encode(K), b"k", 0)\n'
            'o = [b"-G", b"-arch=" + a]\nnvrtc.nvrtcCompileProgram(p, 2, o)',
            "-G",
            "build",
        ),
        (
            'Program(K, "c++", options=ProgramOptions(arch=a, max_register_count=32, '
            'define_macro=("A", "1"))).compile("cubin")',
            "-maxrregcount=32 -DA=1",
            "build",
        ),
        ('o = ["-DA=1"]\no[0] = x\nSourceModule(K, options=o)', "", "guessed"),
        ('RawKernel(f"{K}")', "-ftz=true", "build"),
        ("compile_it(K)", "", "none"),
    ],
)
def test_options_are_those_that_stand_beside_it(call, words, source):
    flags = only_string(f"K = {K!r}\n{call}").flags
    assert (" ".join(flags.words), flags.source) == (words, source)


@pytest.mark.parametrize("text", [f'"""{K}"""', f"# {K}", "x = '__global__'", "x = 1"])
def test_a_mention_is_no_kernel(text):
    assert cuda_strings_in(text) == []


def test_a_string_that_doubles_again_and_again_takes_no_memory():
    doubling = "".join(f"s{at + 1} = s{at} + s{at}\n" for at in range(60))
    found = only_string(f"s0 = {K!r}\n{doubling}RawKernel(s60)")
    assert found.text.strip() == K
    assert "changes its text first" in found.why_unknown


def test_figures_are_nvccs_for_the_same_text_and_options(nvcc, tmp_path):
    text = (
        f'BODY = r"""\n{TEMPLATE}"""\nHEAD = "#define M (2 * N0)\\ntypedef long long int64_t;\\n"\n'
        'cupy.RawModule(code=HEAD + BODY, options=("-DN0=30",), name_expressions=["hold<M>"])\n'
        'raise SystemExit("It was run.")'
    )
    report = ptxfit.analyze(text, path=saved(tmp_path, "k.py", text), gpus="A100")
    plain = saved(
        tmp_path, "k.cu", f"{TEMPLATE}template __global__ void hold<60>(volatile float *);"
    )
    assert figures_of(report) == nvcc_figures(plain, "sm_80")
    assert report.kernels[0].line == 3
    assert (report.flags_source, report.flags_path) == ("build", str(tmp_path / "k.py"))


def test_each_compiler_gets_what_it_adds(nvcc, tmp_path):
    host = "torch::Tensor f(torch::Tensor x) {\n  if (1) { TORCH_CHECK(1); }\n  return x;\n}\n"
    text = (
        f'SourceModule("""{holder(8, "a")}""")\n'
        f'load_inline("n", "", ["#include <torch/none.h>", """{host}{holder(8, "b")}"""])\n'
    )
    report = ptxfit.analyze(text, path=saved(tmp_path, "k.py", text))
    assert [(each.name, each.line) for each in report.kernels] == [("a", 1), ("_Z1bPVf", 14)]


@pytest.mark.parametrize(
    ("text", "status", "cause"),
    [
        (
            '\nRawKernel("__global__ void k() { nope; }")',
            2,
            "k.py:2: there are no figures for this string. nvcc stopped at line 2",
        ),
        ('x = "__global__ void k() { $body }"', 0, "nvcc stopped"),
        ('RawKernel(f"__global__ void k({t} p) {{}}")', 0, "depends on 't'"),
        (f'x = {K!r}\nRawKernel(re.sub("k", "j", x))', 0, "k.py:1: there are no figures"),
        (f'x = {K!r}\ndef f(s, n): RawKernel(f"#define N {{n}}" + s)', 0, "call at line 2 may put"),
        ('x = "__global__ __launch_bounds__({n}) void k() {{}}"', 0, "may fill it in first"),
        (
            'RawModule("template <int N> __global__ void k() {}", name_expressions=names)',
            0,
            "templates, whose instances are known only at run time",
        ),
        (f"x = {K!r}\n\nif", 2, "line 3 is not valid Python"),
    ],
)
def test_a_string_with_no_figures_says_why(text, status, cause, nvcc, tmp_path, capsys):
    said = output_of(capsys, "report", saved(tmp_path, "k.py", text), status=status)
    assert cause in said
    assert ": error:" not in said


def test_a_file_of_triton_passes_a_gate_as_it_did_without_its_strings(nvcc, triton_project, capsys):
    spilling = holder(100, "capped", "__launch_bounds__(1024, 2) ")
    arguments = (
        "check",
        triton_project,
        "--gpu=A100",
        "--baseline",
        triton_project.parent / "b.json",
    )
    output_of(capsys, *arguments, "--update-baseline")
    with triton_project.open("a") as file:
        file.write(f'\nRawKernel("""{spilling}""")\nRawKernel("__global__ void k() {{ nope; }}")\n')
    assert "warning: ptxas spills" in output_of(capsys, *arguments)
    output_of(capsys, *arguments, "--enable=spills", status=1)
