"""Python in the editor, with a cache that Triton wrote."""

import re
import shutil
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from support.cuda import reported, write


async def test_the_hint_is_the_range_over_the_variants(triton_project, start_editor):
    results = [each["kernels"][0]["results"][0] for each in reported(triton_project)]
    counts = sorted(each["registers"]["count"] for each in results)
    held_back = Path(
        shutil.move(next(triton_project.parent.glob("cache/*")), triton_project.parent)
    )
    editor = await start_editor(source="auto", options={"gpus": ["A100"]})
    tab = await editor.open_file(triton_project, "python")
    await tab.hint_matching("2 variants")
    shutil.move(held_back, triton_project.parent / "cache")
    hint = await tab.hint_matching("3 variants")
    assert hint.position.line == 9
    assert re.match(
        rf"{counts[0]}-{counts[-1]} regs · \d+-\d+ blocks/SM · \d+-\d+% on A100", hint.label
    )
    hover = await tab.hover("matmul(a")
    assert sorted(re.findall(r"^ +(\d+) +(\d) +(\d) +A100", hover, re.M)) == [
        ("128", "2", "4"),
        ("128", "8", "3"),
        ("64", "4", "2"),
    ]
    assert all(each.name[:8] in hover for each in triton_project.parent.glob("cache/*"))
    assert ("Triton's cubin" in hover, "tale" in hover, await tab.hover("rows")) == (
        True,
        False,
        None,
    )
    assert (await tab.newest_diagnostics(), await tab.ask("completion", "rows")) == ([], None)
    (row,) = (await tab.ask_ptxfit("kernels")).kernels
    assert row.figures == "255 regs · 3 blocks/SM · 9%"

    (action,) = (await tab.actions("tl.dot")).values()
    place = await editor.client.workspace_execute_command_async(
        types.ExecuteCommandParams(action.command, action.arguments)
    )
    assert "matmul.py:18:" in Path(to_fs_path(place["uri"])).read_text().split("\n")[place["line"]]

    tab.type("import triton\n", "import triton\nbroken(\n")
    (hint,) = await tab.hints()
    assert (hint.position.line, " regs · stale · " in hint.label) == (10, True)


async def test_an_entry_with_only_a_cubin_has_a_hint_and_no_ptx(triton_project, start_editor):
    for path in triton_project.parent.glob("cache/*/matmul.ptx"):
        path.unlink()
        ir = path.with_suffix(".source")
        ir.write_text(re.sub(r'(?<=loc\(")/[^"]*(?=/matmul.py)', "/elsewhere", ir.read_text()))
    editor = await start_editor(source="auto")
    tab = await editor.open_file(triton_project, "python")
    await tab.hint_matching(r"-255 regs · .* 3 variants")
    command = types.ExecuteCommandParams("ptxfit.ptx", [tab.uri, 12])
    assert await editor.client.workspace_execute_command_async(command) is None
    assert "only this kernel's cubin" in editor.client.messages[-1].message


async def test_other_python_gets_nothing(editor, tmp_path):
    tab = await editor.open_file(write(tmp_path, plain_py="def k(): pass\n"), "python")
    assert (await tab.hints(), await tab.hover("k("), tab.notices) == ([], None, (0, 0))
    tab.type("def", "@triton.jit\ndef")
    assert (await tab.hints(), "first launched" in await tab.hover("k(")) == ([], True)
