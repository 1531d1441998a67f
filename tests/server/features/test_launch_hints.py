"""Launches in the editor: their hints and hovers, and the host compiler's job."""

import json
import re

import pytest

from support.cuda import SHARING, reported, write
from support.editor import until

TEXT = f"""__global__ void k(float *p) {SHARING}
struct Tile {{ float values[4096]; }};
template <class F> void start(F f, int blocks, int threads, size_t bytes) {{
    f<<<blocks, threads, bytes>>>(nullptr);
}}
void run(int n) {{
    start(k, 64, 128, sizeof(Tile));
    k<<<1728, 256>>>(nullptr);
    k<<<1, n>>>(nullptr);
}}
"""


@pytest.fixture
async def editor(start_editor, nvcc):
    return await start_editor(source="auto", options={"compileCuda": True, "gpus": ["A100"]})


async def labels_of(tab):
    return {each.position.line + 1: each.label for each in await tab.hints()}


async def test_each_launch_has_a_hint_and_a_row_and_the_kernel_has_the_worst(editor, tmp_path):
    tab = await editor.open_file(write(tmp_path, k_cu=TEXT), "cuda")
    await tab.hint_matching(r"regs · 9 blocks/SM · 56% on A100 .* worst of 3 launches")
    labels = await labels_of(tab)
    assert "a launch's block size known only at run time" in labels[1]
    assert labels[4] == labels[7] == "128 threads · 16 KiB dynamic · 9 blocks/SM · 56% on A100"
    assert labels[8] == "256 threads · 8 blocks/SM · 100% on A100"
    assert labels[9] == "block size known only at run time"

    hover = await tab.hover("k(float")
    assert "That is the launch at line 7, the worst of 3." in hover
    assert "64 blocks is 0.07 waves, as A100 holds 972 at once. It leaves 44 of 108 SMs" in hover
    assert [re.split(" {2,}", each) for each in re.findall(r"^\d .*", hover, re.M)] == [
        ["7", "64", "128", "16 KiB", "9", "56%", "0.07"],
        ["8", "1728", "256", "0 B", "8", "100%", "2"],
        ["9", "1", "run time", "0 B", "-", "-", "-"],
    ]
    assert "1728 blocks is 2 waves, as A100 holds 864 at once." in await tab.hover("1728")

    tab.type("struct Tile", "// A comment.\nstruct Tile")
    assert (await labels_of(tab))[8].startswith("128 threads · 16 KiB")


async def test_an_edit_raises_the_error_at_the_launch_and_a_fix_silences_it(editor, tmp_path):
    tab = await editor.open_file(write(tmp_path, k_cu=TEXT), "cuda")
    await tab.hint_matching("16 KiB dynamic")
    tab.type("4096", "16384")
    await tab.hint_matching("^cannot launch · 128 threads · 64 KiB dynamic")
    (error,) = [each for each in await tab.newest_diagnostics() if each.severity == 1]
    assert tab.covered(error.range) == "start(k, 64, 128, sizeof(Tile));"
    labels = await labels_of(tab)
    assert [line for line in labels if "cannot launch" in labels[line]] == [1, 4, 7]
    assert re.search("^7 .* fails$", await tab.hover("k(float"), re.M)
    (fix,) = (await tab.actions_with("start(k", "Silence cannot-launch")).values()
    tab.apply(fix.edit)
    assert [each for each in await tab.newest_diagnostics() if each.severity == 1] == []


async def test_a_launch_that_fails_in_a_header_is_shown_at_its_call(editor, tmp_path):
    code = "inline void start(int threads) { k<<<1, threads>>>(0); }"
    write(tmp_path, k_cuh=f"__global__ void k(float *p) {SHARING}\n{code}")
    path = write(tmp_path, k_cu='#include "k.cuh"\nvoid run() {\n    start(2048);\n}')
    tab = await editor.open_file(path, "cuda")
    assert (await tab.hint_matching("^cannot launch · 2048 threads")).position.line == 2
    (error,) = await tab.newest_diagnostics()
    assert tab.covered(error.range) == "start(2048);"
    (told,) = reported(path, status=1)[0]["diagnostics"]
    assert told["message"].endswith("It is called from k.cu:3.")


async def test_a_grid_of_clusters_counts_their_blocks(start_editor, nvcc, tmp_path):
    editor = await start_editor(source="auto", options={"compileCuda": True, "gpus": ["H100"]})
    text = "__block_size__((256, 1, 1), (2, 1, 1)) __global__ void k() {}\n"
    tab = await editor.open_file(write(tmp_path, k_cu=text + "void run() { k<<<66>>>(); }"), "cuda")
    await tab.hint_matching("^256 threads")
    hover = await tab.hover("66")
    assert "grid of 132 blocks" in hover
    assert "empty" not in hover


async def test_a_header_on_disk_changes_the_launch(editor, tmp_path):
    header = write(tmp_path, size_h="#define SIZE 64\n")
    text = '#include "size.h"\n' + TEXT.replace("128", "SIZE")
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    await tab.hint_matching("^64 threads")
    header.write_text("#define SIZE 96\n")
    await tab.hint_matching("^96 threads")


async def test_registers_do_not_wait_for_the_host_and_an_edit_ends_its_run(
    watched_nvcc, start_editor, tmp_path
):
    editor = await start_editor(source="auto", options={"compileCuda": True, "gpus": ["A100"]})
    tab = await editor.open_file(write(tmp_path, k_cu=TEXT), "cuda")
    await tab.hint_matching("16 KiB dynamic")
    watched_nvcc.hold("dryrun")
    tab.type("s[1]", "s[2]")
    hint = await tab.hint_matching(r"^\d+ regs · \d.*reading launches")
    assert "9 blocks/SM" in hint.label, "The last answer stands in."
    await until(lambda: watched_nvcc.alive)
    held = watched_nvcc.alive
    tab.type("s[2]", "s[3]")
    await until(lambda: set(held).isdisjoint(watched_nvcc.alive))


async def test_a_triton_variant_is_too_large_for_another_gpu(triton_project, start_editor):
    largest = max(
        triton_project.parent.glob("cache/*/matmul.json"),
        key=lambda each: json.loads(each.read_text())["shared"],
    )
    largest.write_text(json.dumps(json.loads(largest.read_text()) | {"shared": 131072}))
    found = [d for each in reported(triton_project, "--gpu=A100,A10") for d in each["diagnostics"]]
    (told,) = [each for each in found if each["code"] == "cannot-launch"]
    assert (told["severity"], told["gpu"]) == ("information", "A10")
    assert "128 KiB of shared memory is over the limit of 99 KiB" in told["message"]

    editor = await start_editor(source="auto", options={"gpus": ["A100", "A10"]})
    tab = await editor.open_file(triton_project, "python")
    (shown,) = await tab.diagnostics_with("cannot-launch")
    assert tab.covered(shown.range) == "matmul"
    assert shown.message == told["message"] + " That is 1 of 3 variants."
