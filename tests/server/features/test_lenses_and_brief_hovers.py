"""What an editor with code lenses and the kernel panel is shown: little, and all of it in view."""

import base64
import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from lsprotocol import types

from support import EXAMPLES, holding, kernel, module
from support.cuda import HOLD, TEMPLATE, write
from support.editor import until

LINKS = ["Details", "Peak", "Sweep", "Machine code"]
MANGLED = "_Z4scanIfLi128EEvPKT_PS0_iiiiiiiiiiiiiiiiiiiiiiiiiiiiiii"
# VS Code shows so much of a line's hints, in any language that does not say otherwise.
SHOWN_OF_A_HINT = 43


def with_the_panel(capabilities):
    capabilities.experimental = {"hoverImages": True, "kernelPanel": True}


@pytest.fixture
async def vscode(start_editor, ptxas):
    options = {"compileCuda": True, "gpus": ["A100", "RTX 4090"]}
    return await start_editor(
        source="auto", options=options, has_lenses=True, adjust=with_the_panel
    )


def chart_height(hover):
    svg = ElementTree.fromstring(base64.b64decode(re.search(r"base64,([^)]+)", hover)[1]))
    return int(svg.get("height"))


async def test_the_hint_has_three_figures_and_the_lens_has_the_rest(vscode):
    await vscode.open(module(holding(100, name=MANGLED)))
    hint = await vscode.hint_matching(r"^\d+ regs")
    assert re.fullmatch(r"1\d\d regs · 2 blocks/SM · 25% · threads assumed", hint.label)
    assert hint.position.character == 0
    *links, facts = lenses = await vscode.lenses()
    assert [each.command.title for each in links] == LINKS
    assert (
        facts.command.title
        == "scan<float, 128> · on A100 · limited by registers · 256 threads assumed"
    )
    assert {each.range.start.line for each in lenses} == {hint.position.line}

    before = vscode.lens_refreshes
    await vscode.ask_ptxfit("pick", gpus=["L4"])
    await until(lambda: vscode.lens_refreshes > before)
    assert "on L4" in (await vscode.lenses())[-1].command.title


@pytest.mark.parametrize(
    ("name", "language", "head", "column"),
    [
        ("k_cu", "cuda-cpp", "__global__ void k(volatile float *data) {", 41),
        ("k_hpp", "cpp", "\t\t\t__global__ void k(volatile float *data, int n) {", 3),
        ("k_h", "c", " " * 60 + "__global__ void k(volatile float *data) {", 0),
    ],
)
async def test_the_figures_are_in_view_on_any_signature(
    vscode, nvcc, tmp_path, name, language, head, column
):
    path = write(tmp_path, **{name: f"{head}\nconstexpr int N = 100;{HOLD}}}\n"})
    hint = await (await vscode.open_file(path, language)).hint_matching(r"^\d+ regs")
    assert hint.position == types.Position(0, column)
    assert re.match(r"\d+ regs · \d blocks/SM · \d+%", hint.label[:SHOWN_OF_A_HINT])


async def test_each_link_of_the_lens_leads_somewhere_in_any_editor(vscode, nvcc, nvdisasm):
    tab = await vscode.open_file(EXAMPLES / "sgemm.cu", "cuda")
    peak = await tab.hint_matching(r"peak: \d+ live")
    details, to_the_peak, _, listing, _ = (each.command for each in await tab.lenses())
    assert (await tab.run(to_the_peak))["range"]["start"]["line"] == peak.position.line
    assert f"The peak is at line {peak.position.line + 1}:" in await tab.run(details)
    rows = (await tab.run(listing)).splitlines()
    marked = rows[rows.index("// [peak]") + 1].split()
    assert (int(marked[0]), f"peak: {marked[2]} live") == (peak.position.line + 1, peak.label)


async def test_the_hover_does_not_repeat_the_warning(vscode):
    await vscode.open(module(holding(100, bounds=".reqntid 256")))
    await vscode.exact_headline()
    warning, *_ = await vscode.newest_diagnostics()
    assert "on A100" in warning.message
    headline, _, advice = (await vscode.hover("k(")).split("  \n")
    assert headline.startswith("**2 blocks per SM** on A100")
    assert "would fit" in warning.message
    text, target = re.fullmatch(r"(.*) \[Details of 2 GPUs\]\((\S*) .*\)", advice).groups()
    assert text.startswith("To use fewer registers, start at the peak (line ")
    assert json.loads(unquote(target.removeprefix("command:ptxfit.details?"))) == [vscode.uri, "k"]


async def test_with_no_warning_the_hover_says_how_much_has_to_go(vscode):
    await vscode.open(module(holding(48, bounds=".reqntid 256")))
    await vscode.exact_headline()
    assert await vscode.newest_diagnostics() == []
    assert re.search(r"\n48 registers \(\d+ fewer\) would fit 5 blocks", await vscode.hover("k("))


async def test_the_charts_give_way_to_long_findings(vscode, nvcc, tmp_path):
    launches = "void run() { hold<100><<<1, 256>>>(0); hold<8><<<1, 256>>>(0); }\n"
    tab = await vscode.open_file(write(tmp_path, k_cu=TEMPLATE + launches), "cuda")
    await tab.hint_matching(r"^\d+ regs · 2 blocks/SM · 25%$")
    hover = await tab.hover("hold(")
    assert "[Details of 2 instances on 2 GPUs]" in hover
    await vscode.open(module(holding(300, bounds=".reqntid 100 .maxnreg 300")))
    await vscode.exact_headline()
    assert len({each.code for each in await vscode.newest_diagnostics()}) >= 3
    assert "base64" not in await vscode.hover("k(")
    assert chart_height(hover) > 60


async def test_in_a_file_of_very_many_kernels_a_lens_is_worded_on_request(start_editor):
    editor = await start_editor(has_lenses=True)
    await editor.open(module(*(kernel(name=f"k{n}", bounds=".reqntid 64") for n in range(301))))
    lenses = await editor.lenses()
    assert [each.command for each in lenses] == [None] * 301
    command = (await editor.client.code_lens_resolve_async(lenses[7])).command
    assert (command.title, command.arguments) == ("on sm_80", (editor.uri, "k7"))


async def test_neovim_keeps_the_whole_hint_unless_its_plugin_draws_lenses(start_editor):
    editor = await start_editor(name="Neovim", has_lenses=True)
    await editor.open(module(holding(100)))
    assert "on sm_80 · limited by registers" in await editor.headline()
