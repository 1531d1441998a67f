"""Machine code in hovers, hints, diagnostics and listings, through the real server."""

import re
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from support import EXAMPLES, holding, kernel, module
from support.editor import until
from support.machine_code import clashing, line_of

pytestmark = pytest.mark.usefixtures("nvdisasm")

CLASH, FINE = "fma.rn.f32 %clash", "fma.rn.f32 %fine"


async def labels(editor):
    return {each.position.line + 1: each.label for each in await editor.hints()}


async def hover_with(editor, on, wanted):
    async def has_it():
        return wanted in await editor.hover(on)

    await until(has_it)
    return await editor.hover(on)


async def labels_with(editor, wanted):
    async def has_it():
        return any(wanted in each for each in (await labels(editor)).values())

    await until(has_it)
    return await labels(editor)


async def test_a_hover_brings_the_machine_code_and_the_hints_follow(start_editor):
    editor = await start_editor(source="auto")
    await editor.open(module(clashing()))
    await editor.exact_headline()
    assert "peak: ~6 live" in (await labels(editor)).values()

    hover = await hover_with(editor, CLASH, "FFMA")
    a, b, c = re.search(r"FFMA R\d+, (R\d+), (R\d+)(?:.reuse)?, (R\d+)", hover).groups()
    assert f"{a} bank 0, {b} bank 0, {c} bank 0" in hover
    assert f"cycle 1: {a} | cycle 2: {b} | cycle 3: {c} | conflict, 1 cycle lost" in hover
    assert "NVIDIA's PTX manual" in hover
    assert "conflict" not in await editor.hover(FINE)
    assert "none of its own" in await editor.hover("ld.param")

    (peak,) = [each for each in await editor.hints() if "peak" in each.label]
    assert re.fullmatch(r"peak: \d+ live \(nvdisasm\)", peak.label)
    assert "by nvdisasm" in await editor.tooltip(peak)

    editor.type(f"{CLASH}, %v0, %v2, %v4", "add.f32 %clash, %v0, %v2")
    assert not any("nvdisasm" in each for each in (await labels(editor)).values())
    assert "FFMA" not in await editor.hover("add.f32")
    await labels_with(editor, "nvdisasm")
    assert "FADD" in await editor.hover("add.f32")


def shuffled(count):
    """The text has every sum live at once, and ptxas needs only a few at a time."""
    loads = [f"ld.volatile.global.f32 %v{n}, [%base];" for n in range(20)]
    sums = [f"fma.rn.f32 %s{n}, %v{n % 20}, %v{n // 20}, 0f3F8000{n:02X};" for n in range(count)]
    uses = [f"max.f32 %v0, %v0, %s{n};" for n in range(count)]
    body = ["ld.param.u64 %base, [data];", *loads, *sums, *uses, "st.global.f32 [%base], %v0;"]
    registers = f".reg .f32 %v<20>, %s<{count}>; .reg .b64 %base;"
    return module(kernel("\n".join(body), registers=registers))


async def test_an_estimate_above_the_kernels_count_never_stands_bare(start_editor):
    editor = await start_editor()
    await editor.open(shuffled(200))
    (peak,) = [each for each in await editor.hints() if "peak" in each.label]
    assert re.fullmatch(r"peak: ~20\d live before ptxas reorders", peak.label)
    assert "which ptxas fits into ~" in await editor.tooltip(peak)


async def test_once_ptxas_has_answered_there_is_one_peak(start_editor):
    editor = await start_editor(source="auto")
    await editor.open(text := shuffled(200))
    registers = int((await editor.exact_headline()).split()[0])
    shown = await labels_with(editor, "nvdisasm")
    (peak,) = [each for each in await editor.hints() if "peak" in each.label]
    live, tooltip = int(peak.label.split()[1]), await editor.tooltip(peak)
    assert live <= registers < 100
    assert sum(int(each) for each in re.findall(r"^- \*\*(\d+)\*\*", tooltip, re.M)) == live
    assert "~" not in tooltip + " ".join(shown.values())
    # The text's own peak has lost its hover, and the values that are named are live.
    assert "Register peak" not in await editor.hover("fma.rn.f32 %s199")
    line = peak.position.line + 1
    written = re.search(r"%\w+,", text.split("\n")[line - 1])[0]
    for name in [written, *(f"{each}," for each in re.findall(r"`(%[vs]\d+)`", tooltip))]:
        assert f"**Live** at the peak (line {line})" in await editor.hover(f"{name} ")


async def test_spills_show_at_their_lines_unasked_and_move_with_them(start_editor):
    editor = await start_editor(source="auto")
    await editor.open(module(holding(40, bounds=".maxnreg 24")))
    shown = await labels_with(editor, "spill store")
    stored = sum(int(n) for each in shown.values() for n in re.findall(r"spill store (\d+)", each))
    assert f"{stored} B spilled" in await editor.headline()
    assert any("spill load" in each for each in shown.values())
    editor.type(".version", "\n\n.version")
    assert await labels(editor) == {line + 2: label for line, label in shown.items()}
    await editor.configure({"ignore": ["spills"]})
    assert not any("spill store" in each for each in (await labels(editor)).values())


async def test_every_line_gets_its_true_count(start_editor):
    editor = await start_editor(source="auto", options={"pressureHints": "all"})
    await editor.open((EXAMPLES / "sgemm.ptx").read_text())
    shown = await labels_with(editor, "nvdisasm")
    listing = await editor.ask_ptxfit("machineCode", kernel="sgemm")
    counts = {}
    for row, line in zip(listing.text.splitlines(), listing.lines, strict=True):
        if line and not row.startswith("//"):
            counts[line] = max(counts.get(line, 0), int(row.split()[2]))
    plain = {at: int(each.split()[0]) for at, each in shown.items() if each.endswith(" live")}
    assert len(plain) > 600
    assert plain.items() <= counts.items()
    assert f"loop: up to {max(counts.values())} live (nvdisasm)" in shown.values()


async def test_bank_conflicts_are_hints_once_enabled(start_editor):
    editor = await start_editor(source="auto")
    await editor.open(text := module(clashing()))
    await hover_with(editor, CLASH, "FFMA")
    assert await editor.replace("ret;", "ret; ") == []
    await editor.configure({"enable": ["bank-conflict"], "gpus": ["H100"]})
    (found,) = await editor.diagnostics_with("bank-conflict")
    assert found.severity == types.DiagnosticSeverity.Hint
    assert found.range.start.line + 1 == line_of(text, CLASH)
    assert "assumed" in found.message
    assert "assumed" in await editor.hover(CLASH)


async def test_a_code_action_opens_the_listing(start_editor):
    def shows_documents(capabilities):
        capabilities.window.show_document = types.ShowDocumentClientCapabilities(True)

    editor = await start_editor(
        source="auto", options={"gpus": ["A100", "L4"]}, adjust=shows_documents
    )
    await editor.open(module(clashing()))
    assert await editor.actions(CLASH, types.CodeActionTriggerKind.Automatic) == {}
    action = (await editor.actions(CLASH))["Show the machine code (SASS) for L4"]
    params = types.ExecuteCommandParams(action.command, action.arguments)
    text = await editor.client.workspace_execute_command_async(params)
    assert text.startswith("// k on L4")
    await until(lambda: editor.client.shown_documents)
    path = Path(to_fs_path(editor.client.shown_documents[0].uri))
    assert path.read_text() == text

    editor.type("ret;", "ret")
    with pytest.raises(JsonRpcException, match="syntax errors"):
        await editor.ask_ptxfit("machineCode", kernel="k")
    await editor.stop()
    await until(lambda: not path.exists())


async def test_without_nvdisasm_they_say_so_and_all_else_stays(start_editor, monkeypatch):
    monkeypatch.setenv("PTXFIT_NVDISASM", "/no/[such](link)")
    editor = await start_editor(source="auto")
    await editor.open(module(holding(40, bounds=".maxnreg 24")))
    assert "B spilled" in await editor.exact_headline()
    hover = await editor.hover("ld.volatile")
    assert r"PTXFIT_NVDISASM names /no/[such]\(link), which is not a program" in hover
    assert "NVIDIA's PTX manual" in hover
    assert "peak: ≤24 live" in (await labels(editor)).values()
    with pytest.raises(JsonRpcException, match="Give the path of nvdisasm"):
        await editor.ask_ptxfit("machineCode", kernel="k")
    await editor.configure({"registerSource": "estimated"})
    assert "machine code" not in await editor.hover("ld.volatile")


async def test_a_huge_kernel_waits_to_be_asked(start_editor):
    editor = await start_editor(source="auto", options={"pressureHints": "all"})
    await editor.open(module(clashing().replace("ret;", " " * 1_000_000 + "ret;")))
    await until(lambda: editor.refreshes)
    assert "only when you ask" in await editor.hover(CLASH)
    await editor.ask_ptxfit("machineCode", kernel="k")
    assert "FFMA" in await editor.hover(CLASH)


async def test_of_two_modules_kernels_with_one_name_the_action_opens_its_own(start_editor):
    editor = await start_editor(source="auto")
    await editor.open(module(holding(2)) + module(clashing()))
    (action,) = (await editor.actions(CLASH)).values()
    assert "FFMA" in (await editor.ask_ptxfit("machineCode", kernel=action.arguments[1])).text
    assert "FFMA" not in (await editor.ask_ptxfit("machineCode", kernel="k")).text
