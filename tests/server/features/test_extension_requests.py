import base64
import re
from xml.etree import ElementTree

import pytest
from pygls.exceptions import JsonRpcException

from support import holding, kernel, module, with_shared

TEXT = module("// ptxfit: threads=64 gpus=L4", holding(100), kernel(name="j"), target="sm_86")


def as_the_extension(capabilities):
    capabilities.experimental = {"hoverImages": True}


@pytest.mark.parametrize("client", [{"name": "Visual Studio Code"}, {"adjust": as_the_extension}])
async def test_the_chart_marks_the_kernel_on_each_curve(start_editor, client):
    editor = await start_editor(**client)
    await editor.open(module(with_shared(49152, bounds=".maxntid 256")))
    headline, image, *_ = (await editor.hover("k(")).split("\n\n")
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
    assert [(each.name, each.meetsTarget) for each in summary.kernels] == [
        ("k", False),
        ("j", True),
    ]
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
