"""The kernel panel's page, through the real server."""

import re

import pytest
from pygls.exceptions import JsonRpcException

import ptxfit
from support import EXAMPLES, holding, kernel, module
from support.cuda import TEMPLATE, holder, nvcc_figures, write

SGEMM = (EXAMPLES / "sgemm.ptx").read_text()


async def page_of(editor, **params):
    """Its sections' blocks by their keys, and its kernel."""
    page = await editor.ask_ptxfit("details", waits=True, **params)
    assert not any(each.isPending for each in page.sections)
    return {each.key: each.blocks for each in page.sections} | {"kernel": page.kernel}


def only(blocks, kind):
    (block,) = (each for each in blocks if each.kind == kind)
    return block


def figures(page):
    return [figure for figure, _ in only(page["summary"], "figures").items]


def words(blocks):
    return " ".join(each.text for each in blocks if each.kind == "text")


async def test_it_follows_the_cursor_and_stays_between_kernels(editor):
    text = module(holding(100), "// between", kernel(name="j"))
    await editor.open(text)
    lines = text.splitlines()
    assert (await page_of(editor))["kernel"] == "k"
    assert (await page_of(editor, line=len(lines) - 2, kernel="k"))["kernel"] == "j"
    assert (await page_of(editor, line=lines.index("// between"), kernel="j"))["kernel"] == "j"
    await editor.open(module())
    assert words((await page_of(editor, kernel="j"))["summary"]) == "This file has no kernel."


async def test_it_follows_edits_and_picks(editor):
    await editor.open(module(holding(100)))
    assert figures(await page_of(editor))[1:] == ["~2", "~25%"]
    await editor.ask_ptxfit("pick", gpus=["L4"], threads="128")
    page = await page_of(editor)
    assert figures(page)[1:] == ["~4", "~33%"]
    inputs = dict(each.cells for each in only(page["inputs"], "table").rows)
    assert inputs["GPU: L4"] == inputs["128 threads"] == "the editor's picker"
    editor.type(".u64 data) ", ".u64 data) .reqntid 512")
    assert figures(await page_of(editor))[1] == "1"


async def test_the_charts_have_the_calculators_values(start_editor, ptxas):
    editor = await start_editor(source="auto", options={"gpus": ["RTX 4090"]})
    await editor.open(SGEMM)
    await editor.exact_headline()
    registers, threads, shared = only((await page_of(editor))["occupancy"], "charts").charts
    assert (registers.own, threads.own, registers.ownText) == (103, 256, "now 103")
    for step in registers.steps:
        truth = ptxfit.occupancy("RTX 4090", 256, step.last, shared.own, barriers=1)
        assert step.ratio == truth.ratio
        assert f"up to {step.last}: {truth.blocks_per_sm} block" in step.text


async def test_live_registers_lead_to_their_lines(start_editor, nvdisasm):
    editor = await start_editor(source="auto")
    await editor.open(SGEMM)
    await editor.exact_headline()
    blocks = (await page_of(editor))["registers"]
    hint = await editor.hint_matching(r"peak: \d+ live \(nvdisasm\)")
    (peak,) = (each for each in only(blocks, "profile").bars if each.isPeak)
    assert (peak.place.uri, peak.place.line) == (editor.uri, hint.position.line)
    assert f"peak: {peak.text}" in hint.label
    assert peak.code == " ".join(SGEMM.splitlines()[peak.place.line].split())
    holders = only(blocks, "table").rows
    assert holders[0].cells[0] == "64"
    assert sum(int(each.cells[0]) for each in holders) == peak.live
    assert (await editor.ask_ptxfit("peak", kernel="sgemm")).range.start.line == peak.place.line


async def test_every_gpu_instance_and_launch_can_be_chosen(start_editor, nvcc, tmp_path):
    editor = await start_editor(
        source="auto", options={"compileCuda": True, "gpus": ["A100", "L4"]}
    )
    host = (
        "void run() "
        "{\nhold<100><<<1, 256>>>(0);\nhold<40><<<1, 64>>>(0);\nhold<40><<<1, 1024>>>(0);\n}\n"
    )
    tab = await editor.open_file(write(tmp_path, k_cu=TEMPLATE + host), "cuda")
    await tab.hint_matching(r"^1024 threads · 1 block")
    await tab.hint_matching(r"^\d+ regs · 2 blocks/SM · 25% on A100")
    page = await page_of(tab)
    assert [each.cells[0] for each in only(page["gpus"], "table").rows] == ["A100", "L4"]
    worst, other = only(page["instances"], "table").rows
    assert (worst.cells[0], worst.isMarked, other.cells[0]) == ("<100>", True, "<40>")

    choice = {"kernel": page["kernel"], "instance": other.choice.instance, "gpu": "L4"}
    page = await page_of(tab, **choice)
    truth = nvcc_figures(tmp_path / "k.cu", "sm_89")[other.choice.instance]["registers"]
    assert figures(page) == [str(truth), "1", "67%"]
    small, large = only(page["launches"], "table").rows
    assert (small.cells[2], large.cells[2], large.isMarked) == ("64", "1024", True)
    assert "<<<1, 64>>>" in tab.text.splitlines()[small.place.line]
    assert "with 64 threads" in words(
        (await page_of(tab, **choice, launch=small.choice.launch))["summary"]
    )
    assert "Compiled by nvcc" in words(page["inputs"])


async def test_a_sweep_holds_only_for_the_gpu_that_it_was_run_for(start_editor, ptxas):
    editor = await start_editor(source="auto", options={"gpus": ["A100"]})
    await editor.open(module(holding(40, bounds=".maxntid 512")))
    await editor.exact_headline()
    assert only((await page_of(editor))["sweep"], "buttons").items[0].action == "sweep"
    await editor.ask_ptxfit("sweep", kernel="k")
    as_it_is, first, *_ = only((await page_of(editor))["sweep"], "table").rows
    assert (as_it_is.fix, first.cells[:3]) == (None, ["75%", "3", "40"])

    await editor.ask_ptxfit("pick", gpus=["T4"])
    assert "table" not in [each.kind for each in (await page_of(editor)).get("sweep", ())]
    with pytest.raises(JsonRpcException, match="Nothing was applied"):
        await editor.ask_ptxfit("boundEdit", kernel="k", title=first.fix)

    await editor.ask_ptxfit("pick")
    await editor.ask_ptxfit("sweep", kernel="k")
    edit = await editor.ask_ptxfit("boundEdit", kernel="k", title=first.fix)
    assert ".minnctapersm 3" in edit.documentChanges[0].edits[0].newText


async def test_accesses_come_with_the_costly_one_first(start_editor, nvcc, tmp_path):
    body = (
        "__shared__ float t[32][32];\nt[0][threadIdx.x] = *p;\n__syncthreads();\np[threadIdx.x] "
        "= t[threadIdx.x][0];"
    )
    text = f"// ptxfit: threads=32\n__global__ void k(float *p) {{\n{body}\n}}\n"
    editor = await start_editor(source="auto", options={"compileCuda": True})
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    await tab.hint_matching("conflict")
    first, *rest = only((await page_of(tab))["memory"], "table").rows
    assert (first.place.line, first.note, first.isMarked) == (5, "32-way conflict", True)
    assert not any(each.isMarked for each in rest)


async def test_stale_figures_claim_no_lines(start_editor, nvcc, tmp_path):
    editor = await start_editor(source="auto", options={"compileCuda": True})
    tab = await editor.open_file(write(tmp_path, k_cu=holder(40)), "cuda")
    await tab.hint_matching(r"^\d+ regs")
    tab.type("    constexpr", "\n\noops constexpr")
    page = await page_of(tab)
    assert "These figures are stale" in words(page["summary"])
    assert [each.kind for each in page["registers"] + page["memory"]] == ["text", "text"]
    with pytest.raises(JsonRpcException, match="stale"):
        await tab.ask_ptxfit("peak", kernel=page["kernel"])


async def test_a_variant_has_its_peak_and_its_machine_code_by_lines_of_python(
    start_editor, written_by_triton, nvdisasm, monkeypatch
):
    # Where Triton wrote it, as its cubins record the file's path.
    monkeypatch.setenv("TRITON_CACHE_DIR", str(written_by_triton / "cache"))
    editor = await start_editor(source="auto")
    tab = await editor.open_file(written_by_triton / "matmul.py", "python")
    await tab.hint_matching("3 variants")
    page = await page_of(tab)
    worst, *_, best = only(page["instances"], "table").rows
    assert (worst.isMarked, figures(page)[0]) == (True, "255")
    page = await page_of(tab, kernel=page["kernel"], instance=best.choice.instance)
    (peak,) = (each for each in only(page["registers"], "profile").bars if each.isPeak)
    assert peak.place.uri == tab.uri
    assert int(figures(page)[0]) < 255
    assert re.search(r"tl\.(dot|load)", peak.code)
    meant = {"kernel": page["kernel"], "instance": best.choice.instance}
    assert (await tab.ask_ptxfit("peak", **meant)).range.start.line == peak.place.line
    listing = await tab.ask_ptxfit("machineCode", **meant)
    rows = zip(listing.text.splitlines(), listing.lines, strict=True)
    (line,) = {line for row, line in rows if "HMMA" in row or "FFMA" in row}
    assert "tl.dot" in tab.text.splitlines()[line - 1]


async def test_as_text_each_row_keeps_its_link(editor):
    await editor.open(module(holding(100)))
    lines = (await editor.ask_ptxfit("details", waits=True, asText=True)).lines
    (peak,) = (each for each in lines if each.text.endswith("▇ peak"))
    assert int(peak.text.split()[0]) == peak.link.place.line + 1
    assert [each.link.action for each in lines if each.text == "[Go to peak]"] == ["peak"]
