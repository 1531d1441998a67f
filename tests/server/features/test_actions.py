import asyncio

import pytest
from lsprotocol import types

import ptxfit
from ptxfit_server.session.menus import Menus
from support import holding, kernel, module
from support.editor import until

HEAVY = holding(100, bounds=".maxntid 512")
LAYOUTS = {
    "plain": module(HEAVY),
    "CRLF": module(HEAVY).replace("\n", "\r\n"),
    "remark": module(HEAVY.replace("512", "512 // é😀")),
    "open comment": module(HEAVY.replace("512", "512 /* a\nb */")),
    "brace": module(HEAVY.replace("512\n{", "512{")),
    "pragma": module(HEAVY.replace("512", '512 .pragma "nounroll";')),
    "present": module(HEAVY.replace("512", "512 .minnctapersm 1")),
    "capped": module(HEAVY.replace("512", "512 .maxnreg 128")),
    "shared line": module(kernel(name="j") + " " + HEAVY),
    "after a comment": module("/* a\nb */ " + HEAVY),
    "no bound": module("// ptxfit: threads=512", holding(100)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_every_fix_does_what_its_title_says_and_breaks_nothing(start_editor, ptxas, layout):
    editor = await start_editor(source="auto")
    text = LAYOUTS[layout]
    await editor.open(text)
    await editor.exact_headline()
    actions = await editor.actions_with("k(", "Apply")
    fixes = {title: each for title, each in actions.items() if hasattr(each, "edit")}
    assert {title.split()[0] for title in fixes} == {"Apply", "Record", "Silence"} - {
        {"present": "Silence", "no bound": "Record"}.get(layout)
    }
    for title, fix in fixes.items():
        (change,) = fix.edit.document_changes[0].edits
        start, end = editor.offset(change.range.start), editor.offset(change.range.end)
        fixed = text[:start] + change.new_text + text[end:]
        report = ptxfit.analyze(fixed)
        codes = {each.code for each in report.diagnostics}
        (result,) = report.kernel("k").results
        assert codes <= {"low-occupancy", "spills", "register-cliff"}, title
        assert ("\r" in text) == (fixed.count("\r\n") == fixed.count("\n"))
        if title.startswith("Apply"):
            blocks = result.occupancy.blocks_per_sm
            spills = f"{result.spill_store_bytes} B of" if result.spill_store_bytes else "no"
            measured = f"{result.registers.count} regs, {spills} spills"
            assert f"{measured}, {blocks} blocks/SM on sm_80" in title
        elif title.startswith("Record"):
            assert result.launch.threads_source == "comment"
        else:
            assert "low-occupancy" not in codes


async def test_an_assumed_block_size_gets_no_bound_but_can_be_recorded(start_editor, ptxas):
    editor = await start_editor(source="auto")
    await editor.open(module(holding(100)))
    await editor.exact_headline()
    command = (await editor.actions("k("))["Sweep the launch bounds, and compare them"]
    params = types.ExecuteCommandParams(command.command, command.arguments)
    assert "No bound is recommended" in await editor.client.workspace_execute_command_async(params)
    titles = list(await editor.actions("k("))
    assert not [each for each in titles if each.startswith("Apply")]
    assert [each for each in titles if each.startswith("Record") and "it is assumed" in each]


async def test_the_sweep_shows_every_bound_and_applies_the_chosen_one(start_editor, ptxas):
    editor = await start_editor(source="auto")
    await editor.open(module(HEAVY))
    await editor.exact_headline()
    command = (await editor.actions("k("))["Sweep the launch bounds, and compare them"]
    params = types.ExecuteCommandParams(command.command, command.arguments)
    table = await editor.client.workspace_execute_command_async(params)
    assert "__launch_bounds__(512, 4)" in table
    _, *lines = table.split("\n")
    hover = await editor.hover("k(")
    assert [each for each in lines if each not in hover] == []

    editor.choice = ".minnctapersm 3"
    await editor.client.workspace_execute_command_async(params)
    await until(lambda: ".maxntid 512\n.minnctapersm 3\n{" in editor.text)
    assert [len(each.actions) for each in editor.questions] == [3, 3]
    # The sweep has built this very text.
    assert (await editor.headline()).startswith("40 regs · 3 blocks/SM")


async def test_measuring_bounds_does_not_disturb_the_editor(start_editor, ptxas):
    editor = await start_editor(source="auto")
    await editor.open(module(HEAVY))
    await editor.exact_headline()
    before = editor.notices
    await editor.actions_with("k(", "Apply")
    await editor.hints()
    assert editor.notices == before


async def test_a_waiting_menu_is_answered_once_the_editor_asks_by_itself():
    menus, never = Menus(), asyncio.Event()
    menu = asyncio.create_task(menus.wait(never.wait(), is_automatic=False))
    bulb = asyncio.create_task(menus.wait(never.wait(), is_automatic=True))
    await menu
    assert not bulb.done()
    bulb.cancel()


async def test_an_undeclared_register_is_declared(start_editor):
    def with_preferences(capabilities):
        capabilities.text_document.code_action.is_preferred_support = True

    editor = await start_editor(adjust=with_preferences)
    await editor.open(module(kernel("/* 😀 */ add.f32 sum, %f4, %f1;")))
    actions = await editor.actions("add.")
    assert [title for title, each in actions.items() if each.is_preferred] == [
        "Declare .reg .f32 sum",
        "Widen %f<4> to %f<5>",
    ]
    editor.apply(actions["Declare .reg .f32 sum"].edit)
    editor.apply((await editor.actions("add."))["Widen %f<4> to %f<5>"].edit)
    assert await editor.diagnostics() == []


async def test_without_ptxas_no_bound_is_offered(editor):
    await editor.open(module(HEAVY))
    assert [title.split()[0] for title in await editor.actions("k(")] == ["Record", "Silence"]
    assert await editor.actions("ld.param") == {}


async def test_a_rule_is_silenced_for_one_kernel(editor):
    assert len(await editor.open(module(HEAVY, HEAVY.replace("k(", "j(")))) == 2
    editor.apply((await editor.actions("j("))["Silence low-occupancy for this kernel"].edit)
    assert [each.range.start.line for each in await editor.diagnostics()] == [3]


@pytest.mark.parametrize("slip", ["fmaa.rn.f32 %f1, %f2, %f3, %f1;", "// ptxfit: thread=64"])
async def test_a_mistake_is_not_offered_silence(editor, slip):
    assert await editor.open(module(kernel(slip))) != []
    titles = await editor.actions(slip.removeprefix("// ptxfit: "))
    assert not [each for each in titles if each.startswith("Silence")]
