"""The kernels of a whole workspace, through the real server and a real build's objects."""

import os
import shutil
import subprocess

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ptxfit.inputs.workspace.merging import Merger
from ptxfit.inputs.workspace.rows import FileKernels, KernelRow
from support import holding, module, real_nvcc
from support.cuda import SHARING, TEMPLATE, entry, holder, nvcc_figures, write
from support.editor import until

MAIN = f"""#include "hold.cuh"
template __global__ void hold<8>(volatile float *);
template __global__ void hold<100>(volatile float *);
__global__ void __launch_bounds__(128) light(float *p) {{ *p = 1; }}
__global__ void __launch_bounds__(128) light(float *p, int n) {{ p[n] = 1; }}
__global__ void __launch_bounds__(128) sharing(float *p) {SHARING}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    write(
        folder, main_cu=MAIN, hold_cuh=TEMPLATE, unbuilt_cu=holder(60, "later"), stray_cu=holder(8)
    )
    subprocess.run([real_nvcc(), "-arch=sm_86", "-c", "main.cu"], cwd=folder, check=True)
    return folder


@pytest.fixture
def project(built, tmp_path):
    folder = shutil.copytree(built, tmp_path / "project")
    names = "main.cu", "unbuilt.cu"
    write(
        folder, compile_commands_json=[entry(folder, f"nvcc -arch=sm_86 -c {e}", e) for e in names]
    )
    return folder


@pytest.fixture
async def editor(start_editor, project, watched_nvcc):
    return await start_editor(source="auto", options={"compileCuda": True}, folder=project)


async def rows_by_file(editor, **params):
    files = (await editor.ask_ptxfit("workspace", waits=True, **params)).files
    return {e.name: [row for own in e.templates for row in own.kernels] for e in files}


async def until_rows(editor, name, condition):
    async def holds():
        return condition((await rows_by_file(editor)).get(name, []))

    await until(holds)


def touch_after(path, other):
    os.utime(path, ns=(other.stat().st_mtime_ns + 10**9,) * 2)


async def test_the_builds_kernels_come_from_its_objects_with_no_compile(
    editor, project, watched_nvcc
):
    rows = await rows_by_file(editor)
    assert list(rows) == ["hold.cuh", "main.cu", "unbuilt.cu"]
    truth = nvcc_figures(project / "main.cu", "sm_86")
    for row in rows["hold.cuh"] + rows["main.cu"]:
        assert (row.registers, row.gpu) == (f"{truth[row.name]['registers']} regs", "sm_86")
    assert [(each.label, each.line) for each in rows["hold.cuh"]] == [
        ("hold<100>", 1),
        ("hold<8>", 1),
    ]
    assert {each.line: (each.status, each.share) for each in rows["main.cu"]} == {
        3: ("good", "100%"),
        4: ("good", "100%"),
        5: ("unsure", "≤100%"),
    }
    assert [(each.label, each.status) for each in rows["unbuilt.cu"]] == [("later", "unknown")]
    assert not (watched_nvcc.folder / "runs").exists()


async def test_figures_are_stale_from_a_change_of_a_header_until_the_next_build(editor, project):
    await rows_by_file(editor)
    touch_after(project / "hold.cuh", project / "main.o")
    await until_rows(editor, "main.cu", lambda rows: {each.status for each in rows} == {"stale"})
    touch_after(project / "main.o", project / "hold.cuh")
    await until_rows(
        editor, "main.cu", lambda rows: rows and "stale" not in {each.status for each in rows}
    )


async def test_an_unsaved_header_makes_its_includers_stale(start_editor, project):
    editor = await start_editor(options={"compileCuda": False}, folder=project)
    tab = await editor.open_file(project / "hold.cuh", "cuda")
    await tab.hints()
    assert "stale" not in {each.status for each in (await rows_by_file(editor))["main.cu"]}
    tab.type("held[N]", "held[2 * N]")
    await until_rows(editor, "main.cu", lambda rows: {each.status for each in rows} == {"stale"})


async def test_each_row_names_its_own_gpu(editor):
    await editor.ask_ptxfit("pick", gpus=["RTX 3090"])
    assert {each.gpu for each in (await rows_by_file(editor))["main.cu"]} == {"RTX 3090"}
    await editor.ask_ptxfit("pick", gpus=["H100"])
    rows = (await rows_by_file(editor))["main.cu"]
    assert {(each.gpu, each.status) for each in rows} == {("sm_86", "unsure")}
    assert rows[0].remarks.startswith("not built for H100")


async def test_a_compile_on_request_takes_only_what_lacks_figures(editor, project, watched_nvcc):
    assert (await editor.ask_ptxfit("workspace", waits=True)).toCompile == 1
    await editor.client.protocol.send_request_async("ptxfit/compile", {})
    (row,) = (await rows_by_file(editor))["unbuilt.cu"]
    (truth,) = nvcc_figures(project / "unbuilt.cu", "sm_86").values()
    assert row.registers == f"{truth['registers']} regs"
    assert "main.cu" not in (watched_nvcc.folder / "runs").read_text()
    assert (await editor.ask_ptxfit("workspace", waits=True)).toCompile == 0

    (project / "unbuilt.cu").write_text("__global__ void later() { oops }")
    await until_rows(editor, "unbuilt.cu", lambda rows: rows[0].status == "stale")
    await editor.ask_ptxfit("compile", uri=(project / "unbuilt.cu").as_uri())
    files = (await editor.ask_ptxfit("workspace", waits=True)).files
    assert "oops" in next(each.trouble for each in files if each.name == "unbuilt.cu")


async def test_nothing_is_compiled_without_consent(start_editor, project, watched_nvcc):
    editor = await start_editor(folder=project)
    with pytest.raises(JsonRpcException, match="turn on the setting compileCuda"):
        await editor.client.protocol.send_request_async("ptxfit/compile", {})
    assert not (watched_nvcc.folder / "runs").exists()


async def test_an_open_file_stands_as_it_is_typed_and_keeps_its_figures_once_closed(
    editor, project
):
    tab = await editor.open_file(project / "unbuilt.cu", "cuda")
    label = (await tab.hint_matching(r"^\d+ regs")).label
    await until_rows(
        editor, "unbuilt.cu", lambda rows: rows[0].registers and label.startswith(rows[0].registers)
    )
    await tab.ask_ptxfit("peak", kernel="_Z5laterPVf")
    await tab.close()
    (row,) = (await rows_by_file(editor))["unbuilt.cu"]
    assert label.startswith(f"{row.registers} · {row.blocks}")


async def test_a_damaged_object_costs_only_its_own_figures(editor, project):
    (project / "unbuilt.o").write_bytes((project / "main.o").read_bytes()[:3000])
    files = {e.name: e for e in (await editor.ask_ptxfit("workspace", waits=True)).files}
    assert "unbuilt.o cannot be read" in files["unbuilt.cu"].trouble
    assert files["unbuilt.cu"].templates[0].name == "later"
    assert files["main.cu"].origin == "from the build"


async def test_with_no_build_every_file_counts_and_ptx_is_estimated(start_editor, tmp_path):
    write(
        tmp_path, k_cu=holder(8), hold_cuh=TEMPLATE, plain_h="int f();", k_ptx=module(holding(100))
    )
    (tmp_path / "._k.ptx").write_bytes(b"\0\5\26\7")
    editor = await start_editor(folder=tmp_path)
    rows = await rows_by_file(editor)
    assert list(rows) == ["k.ptx", "hold.cuh", "k.cu"]
    assert rows["k.ptx"][0].registers.startswith("~")
    write(tmp_path, new_cu=holder(8, "new"))
    assert "new.cu" in await rows_by_file(editor, listsAnew=True)


async def test_only_what_has_changed_is_sent_again(editor, project):
    await editor.ask_ptxfit("workspace")
    await until(lambda: editor.workspace_changes)
    known = [each.revision for each in (await editor.ask_ptxfit("workspace", waits=True)).files]
    assert (await editor.ask_ptxfit("workspace", known=known)).files == known
    before = editor.workspace_changes
    (project / "unbuilt.cu").write_text(holder(8, "renamed"))
    await until(lambda: editor.workspace_changes > before)
    *same, changed = (await editor.ask_ptxfit("workspace", known=known, waits=True)).files
    assert (same, changed.templates[0].name) == (known[:2], "renamed")


async def test_kernels_are_workspace_symbols(editor, project):
    await rows_by_file(editor)
    (symbol,) = await editor.client.workspace_symbol_async(types.WorkspaceSymbolParams("HLd"))
    assert (symbol.name, symbol.location.uri) == ("hold", (project / "hold.cuh").as_uri())
    assert symbol.location.range.start == types.Position(1, 16)
    assert symbol.container_name.endswith("2 blocks/SM · 33%? · on sm_86")


async def test_a_size_for_all_kernels_is_no_fact_about_an_object(editor):
    await editor.ask_ptxfit("pick", threads="64")
    row = next(each for each in (await rows_by_file(editor))["main.cu"] if each.label == "light")
    assert (row.status, row.share) == ("unsure", "67%?")
    assert "this is for 64 threads per block (from the editor's picker)" in row.doubt


def test_a_rebuild_clears_the_instances_of_an_earlier_compile():
    def instance(name):
        return KernelRow("/hold.cuh", 2, 1, name, "hold", name, figures=("8 regs",), status="good")

    earlier = FileKernels("/hold.cuh", "compiled", (instance("gone"), instance("kept"))).as_stale
    rebuilt = FileKernels("/main.cu", "build", (instance("kept"),))
    (file,) = Merger().merged([earlier, rebuilt])
    assert [[(each.name, each.status) for each in own] for own in file.templates] == [
        [("kept", "good")]
    ]
