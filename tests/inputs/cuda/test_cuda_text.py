"""What is read of CUDA and its flags with no compiler."""

import os
import random
import shlex

import pytest

from ptxfit.inputs.cuda.text import CudaText
from ptxfit.inputs.cuda.texts import Texts
from ptxfit.model.terms import CUDA_TERMS
from ptxfit.settings.shell_words import split_words
from ptxfit.toolchain.nvcc.flags import FlagReader, is_plain
from ptxfit.toolchain.nvcc.launches import kernels_meant, launches_in
from ptxfit.toolchain.nvcc.preprocessed import Preprocessed
from ptxfit.toolchain.nvcc.staging import stage
from support import EXAMPLES


def written_in(code):
    lines = {"k.cu": [at for at, each in enumerate(code.split("\n"), 1) if each.strip()]}
    text = Preprocessed("", lines, [("k.cu", code)], frozenset(), frozenset(), (), False)
    return list(launches_in(text))


def threads_of(code, *kernels):
    """Return the block size of each launch that can be of each kernel."""
    instances = {}
    for each in kernels:
        name, _, arguments = each.removesuffix(">").partition("<")
        instances.setdefault(name, {})[each] = arguments
    meant = [(each.block.size, kernels_meant(each.kernel, instances)) for each in written_in(code)]
    return {each: [size for size, own in meant if each in own] for each in kernels}


@pytest.mark.parametrize(
    ("code", "threads"),
    [
        ("k<<<g, 128>>>();", 128),
        ("k <<< dim3(a, b), dim3{16, 0x10u}, 0, s >>> ();", 256),
        ("k<<<(n + 1) >> 1, (4 * 32)>>>();", 128),
        ("constexpr int w = 32; const int b = w * 2; void f() { k<<<n / b, b>>>(); }", 64),
        ("void f() { int b = 256; k<<<(n + b - 1) / b, b>>>(); }", 256),
        ("void f() { dim3 g(n), b(8, 4, 2); k<<<g, b>>>(); }", 64),
        ("void f() { int b = 32; } void g() { int b = 64; k<<<1, b>>>(); }", 64),
        ("enum { a = 4, b = a * 8 }; void f() { int a = 1; k<<<1, b>>>(); }", 32),
        ("enum class E { b = 4 }; void f() { k<<<1, b>>>(); }", None),
        ("namespace n { const int b = 8; } const int b = 4; namespace n { k<<<1, b>>>(); }", None),
        ("const int b = 32; struct S { void f() { k<<<1, b>>>(); } int b = 512; };", None),
        ("struct S { int b = 32; void f() { k<<<1, b>>>(); } };", None),
        ("constexpr int a = (8), b = a * 2, c = b + a; void f() { k<<<1, c>>>(); }", 24),
        ("k<<<1, n>>>();", None),
        ('other_k<<<1, 64>>>(); "k<<<1, 64>>>()"; a::k<<<1, 64>>>();', None),
        ("k<<<1, 010>>>();", None),
        ("k<<<1, 1 / 0>>>(); k<<<1, 2 ** 5>>>(); k<<<1>>>();", None),
        ("const int b = 32; void f(int b) { k<<<1, b>>>(); }", None),
        ("const int b = 32; void f(Size &b) { k<<<1, b>>>(); }", None),
        ("const int b = 32; void f() { auto [a, b] = sizes(); k<<<1, b>>>(); }", None),
        ("const int b = 32; void f() { int a, b; g(b); k<<<1, b>>>(); }", None),
        ("void f(int b = 32) { k<<<1, b>>>(); }", None),
        ("int b = 32; void f() { k<<<1, b>>>(); }", None),
        ("void f() { int b = 32; if (x) b = 64; k<<<1, b>>>(); }", None),
        ("void f() { int b = 32; choose(&b); k<<<1, b>>>(); }", None),
        ("void f() { int b = 32; choose(b); k<<<1, b>>>(); }", None),
        ("void f() { int b = 32; int &r = b; r++; k<<<1, b>>>(); }", None),
        ("void f() { int b = 32; while (x) { k<<<1, b>>>(); ++b; } }", None),
        ("void f() { int b = 32; while (x) { k<<<1, b>>>(); b *= 2; } }", None),
        ("void f() { dim3 b(32); b.y = 4; k<<<1, b>>>(); }", None),
        ("void f() { dim3 b(32); choose(b.y); k<<<1, b>>>(); }", None),
        ("void f() { { const int b = 32; } k<<<1, b>>>(); }", None),
        ("namespace n { const int b = 64; } void f() { k<<<1, n::b>>>(); }", None),
    ],
)
def test_a_launchs_size_counts_only_if_it_is_certain(code, threads):
    assert set(threads_of(code, "k")["k"] or [None]) == {threads}


@pytest.mark.parametrize(
    ("code", "threads"),
    [
        (
            "k<4><<<1, 64>>>(); k<8><<<1, 128>>>();",
            {"ns::k<4>": [64], "ns::k<8>": [128], "ns::k<9>": []},
        ),
        (
            "k<4, true><<<1, 64>>>(); k<4, 0><<<1, 96>>>();",
            {"k<4u, true>": [64], "k<4u, false>": [96]},
        ),
        ("k<4><<<1, 64>>>(a); k<8><<<1, 128>>>(b);", {"k<4, int>": [64], "k<8, float>": [128]}),
        ("k<Pair<T>><<<1, 64>>>();", {"k<Pair<int>>": [64], "k<Pair<char>>": [64]}),
        ("k<<<1, 64>>>(a); k<<<1, 128>>>(b);", {"k<float>": [64, 128], "k<int>": [64, 128]}),
        (
            "namespace a { k<<<1, 64>>>(); ::k<<<1, 32>>>(); } b::k<<<1, 96>>>();",
            {"a::k": [64], "k": [32], "b::k": [96]},
        ),
    ],
)
def test_a_launch_goes_to_its_own_kernel(code, threads):
    assert threads_of(code, *threads) == threads


def test_each_launch_has_its_line_and_its_axes():
    code = "void f() {\n\n  dim3 b(2, 4, 8);\n  k<<<{n, 3}, b, 4 * 256>>>();\n\n  k<<<7, n>>>(); }"
    first, second = written_in(code)
    assert (first.places[0].line, first.grid, first.block) == (4, (None, 3, 1), (2, 4, 8))
    assert first.dynamic_shared == 1024
    assert (second.places[0].line, second.grid, second.block.size) == (6, (7, 1, 1), None)


def test_kernels_and_their_comments_are_found():
    text = CudaText(
        """/* __global__ void no() {} */ const char *s = R"x(// ptxfit: a=1 {)x";
        #define K __global__ void macro() {}
        __global__ void declared();  // ptxfit: b=1
        // ptxfit: c=1
        template <class T, int N = f(1'000)>
        __global__ BOUNDS(2) void __launch_bounds__(g<1, 2>()) ns::k(T t = T{}) noexcept(true) {
            if (t == '}') { /* ptxfit: d=1 */ }
        }
        template <> __global__ void k<int, 2>(int) {}"""
    )
    assert [(text.name_of(k), text.position(k.end)[0]) for k in text.kernels] == [
        ("k", 8),
        ("k", 9),
    ]
    assert [each.text for each in text.comments_of(text.kernels[0])] == [" c=1", " d=1 "]
    assert text.head_at(9, "k") == text.kernels[1]


@pytest.mark.parametrize(
    ("before", "kernels"),
    [
        ('auto s = "open {\n', ["k"]),
        ('auto s = "a\\\r\n__global__ void no() {}";', ["k"]),
        ("#if 0\nit isn't\n#endif\n", ["k"]),
        ("char c = u8'x'; ", ["k"]),
        ('puts(ERROR"(a");', ["k"]),
        ('auto s = u8R"(" __global__ void no() {})";', ["k"]),
        ('auto s = R"(open\n', []),
        ("__global__ void half(int\n", ["k"]),
    ],
)
def test_what_is_left_open_ends_where_a_compiler_ends_it(before, kernels):
    text = CudaText(before + "__global__ void k() {}")
    assert [text.name_of(each) for each in text.kernels] == kernels


def test_a_name_is_worked_out_once_however_often_it_is_used():
    steps = (f"const int n{at + 1} = {' * '.join([f'n{at}'] * 40)};" for at in range(6))
    (launch,) = written_in(f"const int n0 = 1; {''.join(steps)} k<<<1, 96 * n6>>>();")
    assert launch.block.size == 96


@pytest.mark.skipif(os.name == "nt", reason="there a backslash is part of a path")
def test_a_command_is_split_as_shlex_splits_it():
    def outcome(split, command):
        try:
            return split(command)
        except ValueError:
            return None

    rng = random.Random(0)
    for _ in range(3000):
        command = "".join(rng.choices("ab  \t\n\r\"'\\#$\xa0", k=rng.randrange(12)))
        assert outcome(split_words, command) == outcome(shlex.split, command), command


@pytest.mark.parametrize("seed", range(5))
def test_damaged_source_raises_nothing(seed):
    rng, whole = random.Random(seed), (EXAMPLES / "sgemm.cu").read_text() + "k<4><<<1, kTile>>>();"
    for _ in range(100):
        at = rng.randrange(len(whole))
        inserted = rng.choice(["", "{", "}", "(", '"', "/*", "\r", "<<<", "__global__", "\0", "é"])
        text = CudaText(whole[:at] + inserted + whole[at + rng.randrange(40) :])
        assert len(text.code) == len(text.text)
        assert all(0 <= k.start <= k.name_start < k.body < k.end for k in text.kernels)
        assert all(
            each.block.size in (None, 128) or at < 300 or at > len(whole) - 60
            for each in written_in(text.text)
        )


def test_lines_follow_edits():
    texts = Texts({"k": "a\nb\nc\nd\ne\n"}, {"k": "new\na\nb!\nc\ne\n"})
    assert [texts.line_now("k", n) for n in (1, 2, 3, 5)] == [
        (2, True),
        (3, False),
        (4, True),
        (5, True),
    ]
    assert not texts.line_now("k", 4)[1]


def read(command, folder="/p"):
    reader = FlagReader()
    reader.read(split_words(command), str(folder))
    return reader


def test_every_spelling_of_a_flag_is_kept():
    reader = read(
        "-I a,b --include-path=/c -isystem=/d -DA=1,B --define-macro C -U D --std c++17 -O3 "
        "--use_fast_math --fmad false --maxrregcount 64 -dc -Xcompiler -DE,-fPIC -Xptxas=-v,-O2 "
        "-gencode arch=compute_80,code=sm_86 --generate-code=arch=compute_90a,code=[sm_90a] "
        "-arch sm_75"
    )
    flags = reader.flags
    assert (flags.include_folders, flags.system_folders) == (("/p/a", "/p/b", "/c"), ("/d",))
    assert flags.macros == ("-DA=1", "-DB", "-DC", "-UD", "-DE")
    assert (
        " ".join(flags.nvcc)
        == "-std=c++17 -O3 -use_fast_math -fmad=false -maxrregcount=64 -rdc=true"
    )
    assert (flags.ptxas, flags.maxrregcount) == (("-fmad=false", "--compile-only", "-O2"), 64)
    assert [(str(own), str(code), is_ptx) for own, code, is_ptx in flags.architectures] == [
        ("sm_86", "sm_80", False),
        ("sm_90a", "sm_90a", False),
        ("sm_75", "sm_75", False),
        ("sm_75", "sm_75", True),
    ]
    assert [each.flag for each in reader.dropped] == ["-Xcompiler -fPIC", "-Xptxas -v"]


@pytest.mark.parametrize("seed", range(5))
def test_no_flag_puts_a_shells_character_on_nvccs_command_line(seed):
    rng = random.Random(seed)
    names = ["-D", "-DA=", "-I", "-isystem", "-include", "-std=", "-O", "-arch=", "-Xcompiler=-D"]
    names += ["-Xptxas=-O", "-maxrregcount=", "-rdc=", "-ccbin=", "-G", "-U", "@", "-Xcompiler"]
    for _ in range(200):
        reader = FlagReader()
        values = (
            "".join(rng.choices("a1 ;$`'\"\\\n\0,()|@-é", k=rng.randrange(4))) for _ in range(6)
        )
        reader.read([rng.choice(names) + each for each in values], "/nowhere")
        flags, staged = reader.flags, stage("/nowhere/-$(x).cu", "", reader.flags, {})
        assert all(
            map(is_plain, [*flags.nvcc, *flags.ptxas, *staged.arguments, *dict(staged.files)])
        )
        lines = dict(staged.files).get("ptxfit-flags.rsp", b"").decode()
        assert all(
            each.startswith(("-D", "-U", "-I/", "-isystem", "/")) for each in split_words(lines)
        )


def test_a_response_file_that_is_missing_or_endless_is_named(tmp_path):
    (tmp_path / "loop").write_text("-DA @loop")
    first, second = read("-optf gone @loop", tmp_path).complaints
    assert ("no such file" in first, "without end" in second) == (True, True)


@pytest.mark.parametrize(
    ("directive", "in_cuda"),
    [
        ((".minnctapersm", 1), "<__launch_bounds__(..., 1)>"),
        ((".maxnreg", 64), "<__maxnreg__(64)>"),
        ((".maxntid",), "<__launch_bounds__>"),
        (("maxrregcount",), "maxrregcount"),
    ],
)
def test_directives_become_cuda(directive, in_cuda):
    assert CUDA_TERMS.directive(*directive, quote="<{}>".format) == in_cuda
