"""CUDA source in the editor, with the real nvcc."""

import re
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path

from support.cuda import TEMPLATE, holder, nvcc_figures, write
from support.editor import until

FRESH = r"^\d+ regs · \d"


@pytest.fixture
async def editor(start_editor, nvcc):
    return await start_editor(source="auto", options={"compileCuda": True, "gpus": ["A100"]})


async def test_an_unsaved_edit_raises_the_warning_and_the_fix_clears_it(editor, tmp_path):
    launch = "void run() { hold<<<1, 256>>>(0); }\n"
    tab = await editor.open_file(write(tmp_path, k_cu="/* é😀 */ " + holder(40) + launch), "cuda")
    hint = await tab.hint_matching(FRESH)
    (truth,) = nvcc_figures(tmp_path / "k.cu", "sm_80").values()
    assert (hint.position.line, hint.label.split()[0]) == (0, str(truth["registers"]))
    assert "256 threads (its launch in the source)" in await tab.tooltip(hint)
    assert await tab.hover("void") is None

    tab.type("N = 40", "N = 62")
    assert (await tab.hints())[0].label.startswith(f"{truth['registers']} regs · stale")
    await tab.hint_matching(r"^\d+ regs · 3 blocks/SM · 38% on A100")
    (warning,) = await tab.newest_diagnostics()
    assert (warning.code, warning.severity, tab.covered(warning.range)) == (
        "low-occupancy",
        2,
        "hold",
    )

    title, fix = next(iter((await tab.actions_with("hold", "(256, 4)")).items()))
    spilled = re.fullmatch(
        r"Apply __launch_bounds__\(256, 4\): 64 regs, (.*), 4 blocks/SM on A100; larger blocks .*",
        title,
    )[1]
    tab.apply(fix.edit)
    assert "__global__ void __launch_bounds__(256, 4) hold(" in tab.text
    label = (await tab.hint_matching(r"^64 regs · 4 blocks/SM")).label
    assert spilled == "no spills" or f"{spilled.split()[0]} B spilled" in label
    assert "low-occupancy" not in [each.code for each in await tab.newest_diagnostics()]
    assert "`__launch_bounds__` caps it at 64" in await tab.hover("hold")


async def test_a_failed_compile_keeps_the_figures_and_says_why_once(editor, tmp_path):
    tab = await editor.open_file(write(tmp_path, k_cu=holder(4) + holder(100, "heavy")), "cuda-cpp")
    await tab.hint_matching(r"^1\d\d regs")
    tab.type("__global__", "int x = missing;\n\n__global__")
    await tab.diagnostics_with("not-exact")
    tab.type("heavy(", "heavy (")
    await until(lambda: _hover_has(tab, "heavy", 'k.cu:1: identifier "missing" is undefined'))
    hints = await tab.hints()
    assert [(each.position.line, "stale" in each.label) for each in hints] == [
        (2, True),
        (10, True),
    ]
    found = await tab.newest_diagnostics()
    assert [(d.code, d.severity) for d in found if "missing" in d.message] == [("not-exact", 3)]
    assert all(each.severity != 1 and "tale" in each.message for each in found)
    assert (
        sum("missing" in each.message for each in editor.client.log_messages),
        editor.client.messages,
    ) == (1, [])
    for method in ("completion", "definition", "prepareRename", "documentHighlight"):
        assert not await tab.ask(method, "heavy")
    assert not await tab.ask("documentSymbol")
    tab.type("missing", "1")
    await tab.hint_matching(FRESH)
    assert "not-exact" not in [each.code for each in await tab.newest_diagnostics()]


async def _hover_has(tab, on, pattern):
    return re.search(pattern, await tab.hover(on))


async def test_a_template_in_a_header_shows_its_worst_instance(editor, tmp_path):
    write(
        tmp_path / "more",
        size_h="#pragma once\n#define LARGE 100\n",
        all_h='#include "../hold.cuh"\n',
    )
    header = await editor.open_file(
        write(tmp_path, hold_cuh='#include "more/size.h"\n' + TEMPLATE), "cuda"
    )
    assert await header.hints() == []
    launches = (
        "void run() { hold<4><<<1, 64>>>(0); hold<LARGE><<<1, 256>>>(0); hold<90><<<1, 256>>>(0); }"
    )
    source = await editor.open_file(
        write(tmp_path, k_cu=f'#include "more/all.h"\n{launches}'), "cuda"
    )
    # Or the header would in time find it on disk, and keep its figures once the tab is closed.
    (tmp_path / "k.cu").unlink()
    hint = await header.hint_matching(r"^1\d\d regs · 2 blocks/SM.* worst of 3: hold<100>$")
    await until(lambda: _hover_has(header, "hold(", r"(hold<\d+> +A100 +\d.*\n){3}"))
    rows = re.findall(r"^(hold<\d+>) +A100 +\d+ +0 B +(\d+)", await header.hover("hold("), re.M)
    assert (hint.position.line, rows) == (
        2,
        [("hold<100>", "256"), ("hold<90>", "256"), ("hold<4>", "64")],
    )
    (warning,) = [each for each in await header.newest_diagnostics() if each.severity == 2]
    assert re.match(r"hold<100>: Occupancy is 25%.* Likewise for 1 more instance", warning.message)

    header.type("held[N]", "held[N + 1]")
    header.type("i < N;", "i < N / 2;")
    header.type("i < N;", "i < N / 2;")
    await header.hint_matching(r"^[56]\d regs · \d")
    (tmp_path / "more/size.h").write_text("#define LARGE 200\n")
    await header.hint_matching(r"^1\d\d regs · \d.*hold<200>")
    await source.close()
    assert (await header.hints(), await header.newest_diagnostics()) == ([], [])


async def test_a_header_by_isystem_is_watched_too(editor, tmp_path):
    header = write(tmp_path / "lib", size_h="#define SIZE 4\n")
    write(tmp_path, ptxfit_toml='cuda-flags = "-isystem lib"')
    text = "#include <size.h>\n" + holder("SIZE") + TEMPLATE.replace("hold(", "unused(")
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    await tab.hint_matching(FRESH)
    assert "it has no instance" in await tab.hover("unused")
    header.write_text("#define SIZE 100\n")
    await tab.hint_matching(r"^1\d\d regs · \d")


async def test_the_peak_the_spills_and_the_ptx_are_at_their_lines(editor, nvdisasm, tmp_path):
    text = "constexpr int kSize = 256;\n" + holder(70, attributes="__launch_bounds__(kSize, 4) ")
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    await tab.hint_matching("spill load")
    labels = {each.position.line: each.label for each in await tab.hints()}
    assert ("spill store" in labels[5], "spill load" in labels[7], 4 in labels) == (
        True,
        True,
        False,
    )
    peak = await tab.hint_matching(r"peak: \d+ live")
    tooltip = await tab.tooltip(peak)
    counts = [int(each) for each in re.findall(r"^- \*\*(\d+)\*\*", tooltip, re.M)]
    assert f"peak: {sum(counts)} live" in peak.label
    assert f"**{counts[0]}** loaded from global memory at `k.cu:6`" in tooltip

    (action,) = (await tab.actions("data[i] =")).values()
    await editor.client.workspace_execute_command_async(
        types.ExecuteCommandParams(action.command, action.arguments)
    )
    await until(lambda: editor.client.shown_documents)
    (shown,) = editor.client.shown_documents
    ptx = Path(to_fs_path(shown.uri)).read_text()
    assert ptx.split("\n")[shown.selection.start.line].split()[:3] == [".loc", "1", "8"]
    assert (f'"{tmp_path / "k.cu"}"' in ptx, "// ptxfit: gpus=A100\n" in ptx) == (True, True)

    await tab.ask_ptxfit("sweep", kernel="_Z4holdPVf")
    (section,) = (
        each for each in (await tab.ask_ptxfit("details")).sections if each.key == "sweep"
    )
    row = next(each for each in section.blocks if each.kind == "table").rows[1]
    assert row.title == "`__launch_bounds__(kSize, 5)`"
    edit = await tab.ask_ptxfit("boundEdit", kernel="_Z4holdPVf", title=row.fix)
    assert edit.documentChanges[0].edits[0].newText == ", 5"


async def test_a_newer_edit_or_the_cancel_button_kills_nvcc(watched_nvcc, editor, tmp_path):
    tab = await editor.open_file(write(tmp_path, k_cu=holder(4) + "int HANG;\n"), "cuda")
    await until(lambda: watched_nvcc.alive and any(editor.client.progress_reports.values()))
    ((token, (begin, *_)),) = editor.client.progress_reports.items()
    assert (begin.title, begin.cancellable) == ("nvcc k.cu", True)
    editor.client.protocol.notify(
        types.WINDOW_WORK_DONE_PROGRESS_CANCEL, types.WorkDoneProgressCancelParams(token)
    )
    assert "cancelled" in (await tab.diagnostics_with("not-exact"))[0].message
    await until(lambda: not watched_nvcc.alive)
    tab.type("HANG", "HANG_on")
    await until(lambda: watched_nvcc.alive)
    tab.type("HANG", "go")
    await tab.hint_matching(FRESH)
    assert watched_nvcc.alive == []


@pytest.mark.parametrize(
    ("consent", "trust", "is_told"),
    [(None, None, True), (True, False, False), (False, True, False)],
)
async def test_nothing_is_compiled_without_consent(
    watched_nvcc, start_editor, tmp_path, consent, trust, is_told
):
    def adjust(capabilities):
        capabilities.experimental = {"trustedWorkspace": trust}

    editor = await start_editor(options={"compileCuda": consent}, adjust=adjust)
    source = write(tmp_path, k_cu=holder(4), ptxfit_toml="compile-cuda = true")
    editor.client.set_configuration(
        {"compileCuda": True}, section="ptxfit", scope_uri=source.as_uri()
    )
    tab = await editor.open_file(source, "cuda")
    summary = await tab.ask_ptxfit("kernels")
    assert ("not trusted" if trust is False else "compileCuda") in summary.whyNotExact
    assert (await tab.hints(), watched_nvcc.runs, len(editor.client.messages)) == ([], [], is_told)


async def test_the_builds_flags_apply_and_the_log_names_the_dropped(editor, tmp_path):
    source = write(tmp_path, k_cu=holder("SIZE"))
    tab = await editor.open_file(source, "cuda")
    assert "There are no figures" in (await tab.diagnostics_with("not-exact"))[0].message
    entry = {
        "directory": str(tmp_path),
        "file": "k.cu",
        "command": "nvcc -DSIZE=100 -ccbin /x -c k.cu",
    }
    write(tmp_path / "build", compile_commands_json=[entry])
    await tab.hint_matching(r"^1\d\d regs")
    assert any("Dropped '-ccbin /x'" in each.message for each in editor.client.log_messages)
    tab.apply(
        (await tab.actions("hold", trigger=types.CodeActionTriggerKind.Automatic))[
            "Silence low-occupancy for this kernel"
        ].edit
    )
    assert (tab.text.split("\n")[0], await tab.newest_diagnostics()) == (
        "// ptxfit: ignore=low-occupancy",
        [],
    )
