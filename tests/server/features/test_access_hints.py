"""Bank conflicts and uncoalesced accesses in the editor: hints, hovers, and the padding fix."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support import kernel, module, run_command
from support.cuda import write

CONFLICT = """.shared .align 4 .b8 tile[4096];
mov.u32 %r1, %tid.x; mov.u32 %r2, tile; mad.lo.s32 %r3, %r1, 128, %r2;
ld.shared.u32 %r4, [%r3];"""

GATHER = """
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def first_column(source, target, BLOCK: tl.constexpr, columns):
    rows = tl.arange(0, BLOCK)
    values = tl.load(source + rows * columns)
    tl.store(target + rows, values)


types = {"source": "*fp32", "target": "*fp32", "BLOCK": "constexpr", "columns": "i32"}
triton.compile(ASTSource(first_column, types, {"BLOCK": 128}), GPUTarget("cuda", 80, 32))
"""


def compile_gather(folder):
    (source := folder / "gather.py").write_text(GATHER)
    environment = os.environ | {"TRITON_HOME": str(folder)}
    subprocess.run([sys.executable, source], env=environment, check=True, capture_output=True)
    return source


async def test_ptx_gets_a_hint_and_a_drawing_that_follow_edits(start_editor):
    editor = await start_editor()
    await editor.open(module(kernel(CONFLICT, bounds=".reqntid 32")))
    hint = await editor.hint_matching("32-way conflict")
    assert hint.position.line == 8
    assert re.search(r"lane +0  1  2 .*\nbank +0  0  0 ", await editor.tooltip(hint))
    hover = await editor.hover("ld.shared")
    assert "█" + "·" * 31 in hover
    assert "bank-conflict is about registers" in hover
    editor.type("128", "8")
    await editor.hint_matching("2-way conflict")


async def test_the_padding_is_offered_once_compiled_and_mends_it(start_editor, nvcc, tmp_path):
    editor = await start_editor(source="auto", options={"compileCuda": True, "gpus": ["A100"]})
    text = Path(__file__).with_name("flip.cu").read_text()
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    assert (await tab.hint_matching("32-way conflict")).position.line == 11
    assert (await tab.hint_matching("lanes are 'rows' floats apart")).position.line == 3
    assert "4 B of each 32" in await tab.hover("out[x * rows")
    assert "blocks per SM on A100 stay at 2" in await tab.hover("out[(x +")
    title = (
        "Pad the rows of 'tile' by 1: no conflict, 128 B more shared memory, still 2 blocks per SM"
    )
    tab.apply((await tab.actions_with("out[(x +", "Pad the rows"))[title].edit)
    assert "tile[32][32 + 1];" in tab.text
    while (
        "shared-conflict" in (codes := [each.code for each in await tab.diagnostics()]) or not codes
    ):
        pass
    assert codes == ["uncoalesced"]


async def test_no_padding_that_leaves_a_conflict_or_moves_data(start_editor, nvcc, tmp_path):
    editor = await start_editor(source="auto", options={"compileCuda": True, "gpus": ["A100"]})
    text = """// ptxfit: threads=16x16
    __global__ void every_fourth_row(float *p) {
        __shared__ float t[64][32];
        t[0][1] = *p; __syncthreads();
        *p = t[4 * threadIdx.x][0];
    }
    // ptxfit: threads=32x32
    __global__ void flat(float *p) {
        __shared__ float u[32][32];
        const int first = 0;
        u[first][threadIdx.y * 32 + threadIdx.x] = *p; __syncthreads();
        *p = u[threadIdx.x][threadIdx.y];
    }"""
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    for hint, line in (("16-way", "*p = t"), ("32-way", "*p = u")):
        await tab.hint_matching(hint)
        fixes = [each for each in await tab.actions(line) if "Pad" in each or "Silence" in each]
        assert fixes == ["Silence shared-conflict for this kernel"]


async def test_a_triton_kernels_stride_is_named_at_its_line(
    written_by_triton, tmp_path, start_editor
):
    source = compile_gather(tmp_path)
    words = "lanes are `columns` 4-byte elements apart"
    for command in ("report", "check"):
        said = run_command(command, "gather.py", cwd=tmp_path).stdout
        assert f"gather.py:11:1: information: Uncoalesced load: {words}" in said
    tab = await (await start_editor(source="auto")).open_file(source, "python")
    assert (await tab.hint_matching(words.replace("`", "'"))).position.line == 10
    (found,) = await tab.newest_diagnostics()
    assert tab.covered(found.range) == "values = tl.load(source + rows * columns)"


def test_a_triton_access_whose_source_file_is_not_named_is_at_its_line_of_ptx(
    written_by_triton, tmp_path
):
    compile_gather(tmp_path)
    cache = os.environ["TRITON_CACHE_DIR"]
    (ptx,) = Path(cache).rglob("first_column.ptx")
    lines = [line for line in ptx.read_text().split("\n") if not line.lstrip().startswith(".file")]
    ptx.write_text("\n".join(lines))
    (load,) = (number for number, line in enumerate(lines, 1) if "ld.global" in line)
    said = run_command("check", "--triton-cache", cache, cwd=tmp_path).stdout
    assert f"first_column.ptx:{load}:1: information: Uncoalesced load" in said
