"""Variants' names, Inductor's cache and entries with no PTX, on entries that Triton wrote."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from ptxfit.cli import main
from ptxfit.inputs.triton.ir import ir_in
from ptxfit.model.ptx import SourceLine
from support import need_triton
from support.cuda import reported

KERNEL = """\
@triton.jit
def fill(out, n, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, STEP: tl.constexpr):
    größe = tl.arange(0, BLOCK_M)[:, None] * n + tl.arange(0, BLOCK_N)[None, :]
    tl.store(out + größe, helper(STEP))

@triton.jit
def helper(STEP: tl.constexpr):
    return STEP + START

START = tl.constexpr(1)
"""
IMPORTS = "import triton\nimport triton.language as tl\n"
BY_HAND = f"""{IMPORTS}
@triton.autotune([
    triton.Config({{"BLOCK_M": m, "BLOCK_N": 8, "STEP": step}})
    for m, step in ((16, 1), (32, 2), (64, 3), (64, 4))
], key=[])
{KERNEL}"""
BY_INDUCTOR = f"""{IMPORTS}
class triton_heuristics:
    user_autotune = lambda **_: lambda function: function

@triton_heuristics.user_autotune(configs=[])
{KERNEL}"""
GENERATED = "c" + "a" * 51
COMPILE = f"""
import triton, by_hand, {GENERATED} as generated
from triton.backends.compiler import GPUTarget

def compile(cache, function, m, step, out="*fp32", n=()):
    triton.knobs.cache.dir = cache
    constants = dict(BLOCK_M=m, BLOCK_N=8, STEP=step)
    types = dict(out=out, n="i32") | dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(function, types, constants, {{(1,): list(n)}})
    triton.compile(source, GPUTarget("cuda", 80, 32))

for arguments in [(16, 1), (16, 1, "*fp16"), (32, 2), (64, 3), (64, 4)]:
    compile("own", by_hand.fill.fn, *arguments)
compile("own", by_hand.fill.fn, 32, 2, n=[["tt.divisibility", 16]])
compile("inductor/triton/0", generated.fill, 128, 1)
triton.knobs.compilation.store_binary_only = True
compile("binary", by_hand.fill.fn, 32, 2)
"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    need_triton()
    folder = tmp_path_factory.mktemp("compiled")
    (modules := folder / "inductor/aa").mkdir(parents=True)
    (modules / f"{GENERATED}.py").write_text(BY_INDUCTOR, "utf-8")
    (folder / "by_hand.py").write_text(BY_HAND, "utf-8")
    environment = os.environ | {"PYTHONPATH": str(modules), "TRITON_HOME": str(folder)}
    command = [sys.executable, "-c", COMPILE]
    subprocess.run(command, cwd=folder, env=environment, check=True, timeout=400)
    return folder.rename(f"{folder}-moved")


@pytest.fixture
def project(compiled, tmp_path, monkeypatch):
    """A copy of the files and their caches, as the current folder."""
    monkeypatch.chdir(shutil.copytree(compiled, tmp_path / "project"))
    return tmp_path / "project"


@pytest.fixture
def names(capsys):
    """Runs `report`, and gives each line of its table up to the column of warps."""

    def run(*arguments):
        assert main(["report", *arguments]) == 0
        _, headings, *rows = capsys.readouterr().out.splitlines()
        rows = [each for each in (headings, *rows) if not each.startswith("note")]
        return [" ".join(each[: headings.index("Warps")].split()) for each in rows]

    return run


def test_variants_are_named_by_what_tells_them_apart(project, names):
    assert names("by_hand.py", "--triton-cache=own") == [
        "BLOCK_MxN STEP out n%16 No.",
        "16x8 1 *f32 any 1",
        "16x8 1 *f16 any 1",
        "32x8 2 *f32 any 1",
        "64x8 ? *f32 any 1",
        "64x8 ? *f32 any 2",
        "32x8 2 *f32 0 1",
    ]


def test_a_changed_file_lends_no_names(project, names):
    swapped = BY_HAND.replace("0, BLOCK_M", "0, _").replace("0, BLOCK_N", "0, BLOCK_M")
    (project / "by_hand.py").write_text(swapped.replace("0, _", "0, BLOCK_N"), "utf-8")
    assert names("by_hand.py", "--triton-cache=own")[:2] == ["Tile out n%16 No.", "16x8 *f32 any 1"]


def test_an_entry_with_only_a_cubin_has_the_same_figures(project, capsys):
    (binary,) = reported(project / "by_hand.py", "--triton-cache", project / "binary")
    whole = reported(project / "by_hand.py", "--triton-cache", project / "own")[2]
    assert binary["path"].endswith("fill.cubin")
    assert binary["kernels"][0]["results"] == whole["kernels"][0]["results"]
    assert binary["triton"] == whole["triton"]
    assert binary["triton"]["constants"] == {"BLOCK_M": 32, "BLOCK_N": 8, "STEP": 2}

    (cubin,) = project.glob("binary/*/fill.cubin")
    cubin.with_suffix(".source").unlink()
    assert (
        main(["report", "by_hand.py", "--triton-cache=binary", "--register-source=estimated"]) == 0
    )
    assert "by_hand.py:9): 1 variant" in capsys.readouterr().out
    cubin.write_bytes(cubin.read_bytes()[:999])
    main(["report", "--triton-cache=binary"])
    assert "it has no PTX, and its cubin cannot be read" in capsys.readouterr().err


@pytest.mark.parametrize("folder", ["inductor", "inductor/triton", "inductor/triton/0"])
def test_inductors_copy_belongs_to_the_function(project, capsys, folder):
    assert main(["report", "by_hand.py", f"--triton-cache={folder}"]) == 0
    title, _, row, note = capsys.readouterr().out.splitlines()
    assert title == "fill (by_hand.py:9): 1 variant"
    assert row.split()[0] == "128x8"
    assert note == f"note: The entries are in {os.path.join('inductor', 'triton', '0')}."


@pytest.mark.parametrize(
    "change", [("* n", "* 2 * n"), ("STEP + ", "STEP - "), ("constexpr(1)", "constexpr(2)")]
)
def test_and_not_to_a_namesake_with_other_code(project, capsys, change):
    (project / "by_hand.py").write_text(BY_HAND.replace(*change), "utf-8")
    assert main(["report", "by_hand.py", "--triton-cache=inductor"]) == 2
    assert "none of its kernels" in capsys.readouterr().err


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="Only POSIX shares a temporary folder.")
def test_inductors_own_folder_is_read_unless_others_can_write_to_it(project, monkeypatch, capsys):
    def status():
        return main(["report", "by_hand.py"])

    top = (project / "inductor").rename(project / "torchinductor_a_b")
    monkeypatch.setenv("LOGNAME", "a:b")
    top.chmod(0o755)
    monkeypatch.setattr(tempfile, "tempdir", str(project))
    monkeypatch.setenv("TRITON_HOME", str(project))
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    assert status() == 2  # Inductor too writes to TRITON_CACHE_DIR, if that is set.
    monkeypatch.delenv("TRITON_CACHE_DIR")
    assert status() == 0
    with monkeypatch.context() as as_another_user:
        as_another_user.setattr(os, "getuid", lambda: top.stat().st_uid + 1)
        assert status() == 2
    top.chmod(0o777)
    assert status() == 2
    assert capsys.readouterr().err.count("another user can write to it") == 2
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(top))
    assert status() == 0


def test_older_tritons_ir():
    ir = ir_in(
        '#loc = loc("/d\\C3\\A9j\\C3\\A0.py":3:0)\n'
        'tt.func public @k(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32} loc("k.py":3:0)) {\n'
        "%1 = tt.make_tensor_ptr %arg0, [%0] : <tensor<8x4xf16>> loc(#loc1)\n"
        "%2 = tt.make_range {end = 2 : i32, start = 0 : i32} : tensor<2xi32> loc(#loc2)\n"
        '#loc1 = loc("/d\\C3\\A9j\\C3\\A0.py":4:30)\n#loc2 = loc(callsite(#loc1 at #loc1))\n'
    )
    assert ir.origin == SourceLine("/déjà.py", 3)
    assert ir.arguments == (("arg0", "!tt.ptr<f16>", "16"),)
    assert ir.shapes == {("make_block_ptr", (8, 4), 4, 30)}
