"""ptxas behind the server: the real one, and stand-ins that misbehave."""

import os
import signal

import pytest
from lsprotocol import types

from support import holding, kernel, module, ptxas_figures, result_of
from support.editor import until
from support.stand_ins import BABBLE, CRASH, FLOOD, GATED, HANG, REAL

SLOW = "mov.f32 %v0, 777.0; ret;"


def count_in(label):
    return int(label.split()[0].lstrip("~"))


async def test_the_estimate_gives_way_to_the_exact_figure(stand_in, start_editor, ptxas):
    tool = stand_in(GATED)
    editor = await start_editor(source="auto")
    await editor.open(module(holding(60, bounds=".maxnreg 32").replace("ret;", SLOW)))
    assert (await editor.headline()).startswith("~32 regs")
    await until(lambda: editor.client.progress_reports and tool.runs)
    tool.open_gate()
    await editor.diagnostics_with("spills")
    assert (await editor.headline()).startswith("32 regs · 8 blocks/SM · 100% on sm_80 · ")
    assert "B spilled" in await editor.headline()
    assert "ptxas 13.0.1; .maxnreg caps it at 32" in await editor.hover("k(")
    reports, *_ = editor.client.progress_reports.values()
    assert (reports[0].title, reports[-1].kind, editor.refreshes) == ("ptxas", "end", 1)


def is_misjudged(text):
    return result_of(text).registers.count != ptxas_figures(text, "sm_80")["k"]["registers"]


async def test_an_edit_moves_the_figure_by_the_change_in_the_estimate(
    stand_in, start_editor, ptxas
):
    stand_in(GATED)
    editor = await start_editor(source="auto")
    texts = (module(holding(n)) for n in range(10, 45))
    await editor.open(next(each for each in texts if is_misjudged(each)))
    exact = count_in(await editor.exact_headline())
    before = result_of(editor.text).registers.count
    await editor.replace("ret;", SLOW)
    assert (await editor.headline()).startswith(f"~{exact} regs")
    await editor.replace("entry k(", "entry renamed(")
    await editor.replace(editor.text, module(holding(71, name="renamed").replace("ret;", SLOW)))
    growth = result_of(editor.text, "renamed").registers.count - before
    assert growth > 20
    assert (await editor.headline()).startswith(f"~{exact + growth} regs")


async def test_a_newer_edit_kills_the_run_and_its_answer_never_shows(stand_in, start_editor, ptxas):
    tool = stand_in(GATED)
    editor = await start_editor(source="auto")
    first, second = holding(90).replace("ret;", SLOW), holding(20).replace("ret;", SLOW)
    await editor.open(module(first))
    await until(lambda: tool.alive)
    (overtaken,) = tool.alive
    await editor.replace(first, second)
    await until(lambda: overtaken not in tool.alive and len(tool.runs) == 2)
    assert (await editor.headline()).startswith(f"~{result_of(editor.text).registers.count} ")
    tool.open_gate()
    assert count_in(await editor.exact_headline()) < 40


async def test_of_100_kernels_an_edit_assembles_one(stand_in, start_editor, ptxas):
    tool = stand_in(REAL)
    editor = await start_editor(source="auto")
    callee = ".func f() { .reg .b32 x; mov.b32 x, 1; ret; }"
    kernels = [kernel(f"mov.u32 %r1, {n};" + "call f;" * (n < 2), name=f"k{n}") for n in range(100)]
    await editor.open(module(callee, *kernels))
    await editor.exact_headline()
    assert len(tool.runs) == 100

    await editor.replace("%r1, 57;", "%r1, 5757;\n")
    assert [hint.label[0] for hint in await editor.hints()].count("~") == 1
    await editor.exact_headline()
    await editor.replace("x, 1", "x, 2")
    await editor.exact_headline()
    await editor.replace(".visible .entry k9(", "// ptxfit: threads=64\n.visible .entry k9(")
    assert "~" not in [hint.label[0] for hint in await editor.hints()]
    assert (tool.runs[100], sorted(tool.runs[101:])) == ("k57", ["k0", "k1"])


async def test_few_run_at_once_and_the_edited_kernel_goes_first(stand_in, start_editor):
    tool = stand_in(HANG)
    editor = await start_editor(source="auto")
    await editor.open(module(*(kernel(f"mov.u32 %r1, {n};", name=f"k{n}") for n in range(20))))
    await until(lambda: len(tool.runs) >= 2)
    editor.type("%r1, 0;", "%r1, 100;")
    await editor.replace("%r1, 19;", "%r1, 119;")
    await until(lambda: "k19" in tool.runs or tool.runs.count("k0") == 2)
    assert len(tool.runs) <= 5


@pytest.mark.parametrize("script", [HANG, CRASH, BABBLE, FLOOD], ids=lambda script: script[:5])
async def test_a_bad_ptxas_is_told_of_once_and_the_server_goes_on(
    stand_in, start_editor, monkeypatch, script
):
    tool = stand_in(script)
    monkeypatch.setenv("PTXFIT_TIME_LIMIT", "1" if script == HANG else "60")
    editor = await start_editor(source="auto")
    await editor.open(module(kernel(), kernel(name="j")))
    for name in ("j2", "j3"):
        (only,) = await editor.diagnostics_with("not-exact")
        assert only.severity == types.DiagnosticSeverity.Information
        assert [hint.label[:2] for hint in await editor.hints() if "regs" in hint.label] == [
            "~4"
        ] * 2
        assert "blocks per SM" in await editor.hover("k(")
        editor.type("entry j", f"entry {name}")
    assert editor.client.messages == []
    await editor.close()
    await until(lambda: not tool.leftovers)


@pytest.mark.parametrize("ending", ["close", "shutdown", "end of input", "SIGTERM", "SIGKILL"])
async def test_nothing_outlives_the_document_or_the_server(stand_in, start_editor, ending):
    tool = stand_in(HANG)
    editor = await start_editor(source="auto")
    await editor.open(module(kernel()))
    await until(lambda: len(tool.alive) == 2)
    assert "blocks per SM" in await editor.hover("k(")
    if ending == "close":
        await editor.close()
    elif ending == "shutdown":
        await editor.stop()
    else:
        if ending == "end of input":
            editor.client._server.stdin.close()
        else:
            os.kill(editor.client._server.pid, getattr(signal, ending))
        await editor.client._server.wait()
        await editor.client.stop()
    await until(lambda: not tool.leftovers)


async def test_ptxas_path_counts_only_where_it_holds_for_the_whole_editor(
    stand_in, start_editor, monkeypatch, ptxas
):
    tool = stand_in(CRASH)
    monkeypatch.setenv("PTXFIT_PTXAS", ptxas)
    editor = await start_editor(source="auto", cwd=tool.folder)
    for_the_file = {"ptxasPath": str(tool.path)}
    editor.client.set_configuration(for_the_file, section="ptxfit", scope_uri=editor.uri)
    await editor.open(module(kernel()))
    await editor.exact_headline()

    editor.client.set_configuration({"ptxasPath": "./ptxas"}, section="ptxfit")
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(None))
    assert "a relative path" in (await editor.diagnostics_with("not-exact"))[0].message
    assert tool.runs == []

    await editor.configure(for_the_file)
    assert "crashed" in (await editor.diagnostics_with("not-exact"))[0].message


async def test_the_files_around_a_document_are_followed(start_editor, tmp_path):
    editor = await start_editor(uri=(tmp_path / "a b" / "k.ptx").as_uri(), options={"gpus": "L4"})
    await editor.open(module(kernel()))

    async def shows(words):
        return words in await editor.headline()

    (tmp_path / "ptxfit.toml").write_text('gpus = ["H100"]\nthread = 64')
    assert "ptxfit.toml:2" in (await editor.diagnostics_with("invalid-setting"))[0].message
    assert await shows("8 blocks/SM · 100% on H100")
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b/k.json").write_text('{"num_warps": 16, "shared": 0}')
    await until(lambda: shows("4 blocks/SM"))
    (tmp_path / "ptxfit.toml").unlink()
    await until(lambda: shows("on L4"))
    assert editor.refreshes >= 3


async def test_a_ptxas_that_hangs_is_given_up_on_until_the_file_is_saved(
    stand_in, start_editor, monkeypatch
):
    tool = stand_in(HANG)
    monkeypatch.setenv("PTXFIT_TIME_LIMIT", "0.2")
    editor = await start_editor(source="auto")
    await editor.open(module(*(kernel(name=f"k{n}") for n in range(30))))

    def rounds_ended():
        reports = editor.client.progress_reports.values()
        return sum(own[-1].kind == "end" for own in reports if own)

    await editor.diagnostics_with("not-exact")
    await until(lambda: rounds_ended() == 1)
    assert len(tool.runs) < 10
    document = types.TextDocumentIdentifier(editor.uri)
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(document))
    await until(lambda: rounds_ended() == 2)
