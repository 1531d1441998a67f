import base64
import re
from xml.etree import ElementTree

import pytest
from pygls.exceptions import JsonRpcException

from support import holding, kernel, module, with_shared
from support.stand_ins import put_nvidia_smi

TEXT = module("// ptxfit: threads=64 gpus=L4", holding(100), kernel(name="j"), target="sm_86")


def as_the_extension(capabilities):
    capabilities.experimental = {"hoverImages": True}


@pytest.mark.parametrize("client", [{"name": "Visual Studio Code"}, {"adjust": as_the_extension}])
async def test_the_chart_marks_the_kernel_on_each_curve(start_editor, client):
    editor = await start_editor(**client)
    await editor.open(module(with_shared(49152, bounds=".maxntid 256")))
    headline, image, _ = (await editor.hover("k(")).split("  \n")
    assert headline.startswith("**3 blocks per SM**")
    encoded = re.fullmatch(r"!\[.+\]\(data:image/svg\+xml;base64,(.+)\)", image)[1]
    svg = ElementTree.fromstring(base64.b64decode(encoded))
    ticks = {each.text: float(each.get("y")) - 3.5 for each in svg.findall("{*}text")}
    marks = svg.findall("{*}g/{*}circle")
    height = ticks["0%"] + (ticks["100%"] - ticks["0%"]) * 24 / 64
    assert [float(each.get("cy")) for each in marks] == [height] * 3
    assert float(marks[1].get("cx")) / float(marks[2].get("cx")) == pytest.approx(
        (256 / 1024) / (48 / 163), rel=0.01
    )
    assert {"256 threads", "48 KiB shared"} <= set(svg.itertext())


async def test_a_pick_beats_a_comment_until_it_is_cleared(editor):
    await editor.open(TEXT)
    await editor.ask_ptxfit("pick", gpus=["H100"], threads="16x8")
    summary = await editor.ask_ptxfit("kernels")
    assert (summary.gpus, summary.registerSources) == (["H100"], ["estimated"])
    assert [each.name for each in summary.kernels] == ["k", "j"]
    assert summary.threads.text == "128 threads for 1 of 2 kernels"
    assert "64 threads (a ptxfit comment)" in await editor.hover("k(")
    assert "128 threads (the editor's picker)" in await editor.hover("j(")
    with pytest.raises(JsonRpcException, match="unknown gpu 'H1000'"):
        await editor.ask_ptxfit("pick", gpus=["H1000"])
    await editor.ask_ptxfit("pick")
    assert (await editor.ask_ptxfit("kernels")).gpus == ["L4", "sm_86"]
    runs = {each["name"]: each["runsTheFile"] for each in await editor.ask_ptxfit("gpus")}
    assert (runs["A100"], runs["sm_86"], runs["H200"]) == (False, True, True)


async def test_a_block_size_replaces_the_one_in_force(editor):
    await editor.open(TEXT)
    sizes = {
        each["threads"]: each["figures"]
        for each in await editor.ask_ptxfit("blockSizes", kernel="k")
    }
    assert (sizes[256], 1024 in sizes) == ("~33% · ~2 blocks/SM on L4", False)
    edit = await editor.ask_ptxfit("recordBlockSize", kernel="k", threads="16 x 8")
    ((start, end), text) = edit.documentChanges[0].edits[0]
    assert (start, end, text) == ((3, 19), (3, 21), "16x8")
    with pytest.raises(JsonRpcException, match="expected a block size"):
        await editor.ask_ptxfit("recordBlockSize", kernel="k", threads="1\n.entry")


@pytest.mark.parametrize(
    ("method", "name", "reason"),
    [
        ("sweep", "k", "ptxas gave no figures"),
        ("sweep", "x", "no kernel 'x'"),
        ("blockSizes", "k", ".reqntid"),
    ],
)
async def test_what_cannot_be_done_says_why(editor, method, name, reason):
    await editor.open(module(kernel(bounds=".reqntid 64")))
    with pytest.raises(JsonRpcException, match=reason):
        await editor.ask_ptxfit(method, kernel=name)


async def test_the_status_says_when_a_picked_block_size_is_not_used(editor):
    await editor.open(module(kernel(bounds=".maxntid 256")))
    await editor.ask_ptxfit("pick", threads="512")
    threads = (await editor.ask_ptxfit("kernels")).threads
    assert threads.text == "512 threads (overridden here)"
    assert "256 threads per block (from .maxntid)" in threads.why
    await editor.ask_ptxfit("pick", threads="128")
    assert (await editor.ask_ptxfit("kernels")).threads.text == "128 threads"


@pytest.mark.parametrize(
    ("method", "threads", "cause"),
    [
        ("pick", "2048", "The limit is 1024"),
        ("pick", "1x1x128", "The limit for z is 64"),
        ("recordBlockSize", "64x32", "The limit is 1024"),
        ("recordBlockSize", "512", ".maxntid allows at most 256"),
    ],
)
async def test_a_block_size_that_cannot_launch_is_refused(editor, method, threads, cause):
    await editor.open(module(kernel(bounds=".maxntid 256")))
    with pytest.raises(JsonRpcException, match=cause):
        await editor.ask_ptxfit(method, kernel="k", threads=threads)


async def test_the_machines_gpu_can_be_saved_to_the_project(start_editor, tmp_path, monkeypatch):
    put_nvidia_smi(tmp_path / "bin", "echo 'NVIDIA L4, 8.9'", monkeypatch)
    editor = await start_editor(folder=tmp_path, uri=(tmp_path / "k.ptx").as_uri())
    await editor.open(module(kernel()))
    assert (await editor.ask_ptxfit("kernels")).gpuOrigin == "target"
    await editor.ask_ptxfit("saveGpus", gpus=await editor.ask_ptxfit("nativeGpus"))
    assert (tmp_path / "ptxfit.toml").read_text() == 'gpus = ["L4"]\n'
    await editor.hint_matching("on L4")
