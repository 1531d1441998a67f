"""A cached figure is served only for the same preprocessed text."""

import pytest

from ptxfit.inputs.cuda.layout import is_same_code, mover_between
from ptxfit.toolchain.nvcc.includes import scanned
from support import run_command
from support.cuda import holder, registers_of, reported, write

SMALL, LARGE = "#define SIZE 4\n", "#define SIZE 100\n"


@pytest.mark.parametrize(
    ("text", "new"),
    [
        ('#include "sub/tile.h"\n', "inc/sub/size.h"),
        (
            '#if __has_include("tuned.h")\n#include "tuned.h"\n#else\n#include <size.h>\n#endif\n',
            "tuned.h",
        ),
        (f"#if __has_include(<a/b.h>)\n{LARGE}#else\n{SMALL}#endif\n", "inc/a/b.h"),
        ('#define NAME "size.h"\n#include NAME\n', "size.h"),
    ],
    ids=["beside its includer", "has_include", "has_include alone", "by a macro"],
)
def test_the_gate_sees_a_new_header(nvcc, tmp_path, text, new):
    write(tmp_path / "inc", size_h=SMALL)
    write(tmp_path / "inc/sub", tile_h='#include "size.h"\n')
    write(
        tmp_path,
        k_cu=text + holder("SIZE"),
        ptxfit_toml='cuda-flags = "-Iinc"\nbaseline = "b.json"',
    )
    assert run_command("check", "k.cu", "--update-baseline", cwd=tmp_path).returncode == 0
    (tmp_path / new).parent.mkdir(exist_ok=True)
    (tmp_path / new).write_text(LARGE)
    run = run_command("check", "k.cu", cwd=tmp_path)
    assert (run.returncode, "[regression]" in run.stdout) == (1, True)


def test_comments_and_blank_lines_move_the_cached_figures(watched_nvcc, tmp_path):
    fault = '__global__ void k() {\n    asm volatile("trap.wrong;");\n}\n'
    for above in (0, 3):
        write(tmp_path, k_h="// A comment\n" * above + holder(4))
        source = write(tmp_path, k_cu='#include "k.h"\n' + "\n" * above + fault)
        (file,) = reported(source, status=1)
        assert [each["line"] for each in file["kernels"]] == [2 + above, 1 + above]
        assert {d["line"] for d in file["diagnostics"] if d["code"] == "ptxas"} == {3 + above}
    assert len(watched_nvcc.compiles) == 1


def test_a_line_that_code_computes_with_is_compiled_again(nvcc, tmp_path):
    few = registers_of(write(tmp_path, k_cu=holder("__LINE__")))
    assert few < 60 < registers_of(write(tmp_path, k_cu="\n" * 60 + holder("__LINE__")))


@pytest.mark.parametrize(
    ("before", "now", "is_same"),
    [
        ("a+b;", "a /* c */ +\n\tb ; // d", True),
        ("#define A 1\r\nA", "  #  define  A  1 // one\n\nA", True),
        ("a + +b;", "a ++b;", False),
        ("a b", "ab", False),
        ('"a b"', '"a  b"', False),
        ('"a" // b"', '"a// b"', False),
        ('L"a"', 'L "a"', False),
        ("1e+5", "1e + 5", False),
        ("#define A(x) x", "#define A (x) x", False),
        ("#define A 1\n+ 2", "#define A 1 + 2\n", False),
        ("// a\nb", "// a \\\nb", False),
        ("#pragma unroll 2", "#pragma unroll 4", False),
    ],
)
def test_only_comments_and_spacing_leave_the_code_the_same(before, now, is_same):
    assert is_same_code(before, now) == is_same


def test_lines_move_with_their_tokens():
    move = mover_between("a;\nb; c;\nd;", "// new\na; b;\nc;\n\nd;")
    assert [move(each) for each in (1, 2, 3)] == [2, 2, 5]


@pytest.mark.parametrize(
    ("text", "computes"),
    [
        ("check(e, __FILE__, __LINE__);", False),
        ('out << " at " << __LINE__ << "\\n";', False),
        ("FAIL; // __LINE__", False),
        ("float a[SIZE];", True),
        ("float a[__LINE__];", True),
        ("#define N (__LINE__)", True),
        ("#if __LINE__ > 9", True),
    ],
)
def test_moving_a_line_changes_only_code_that_computes_with_it(text, computes):
    header = scanned("#define HERE __LINE__\n#define SIZE (HERE * 2)\n#define FAIL f(__LINE__)")
    assert is_same_code(text, f"\n{text}", header.line_macros) != computes
    assert is_same_code(text, f"{text} // Only a comment", header.line_macros)
