"""Seeded properties of the real server, on edited, cut-off and mutated files."""

import asyncio
import random

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ptxfit_server.lsp.diagnostics import MOST_DIAGNOSTICS
from support import EXAMPLES, kernel, module
from support.mutations import TANGLED, mutated, random_edit

AT_A_POSITION = {
    "hover": {},
    "completion": {},
    "definition": {},
    "references": {"context": types.ReferenceContext(True)},
    "documentHighlight": {},
    "prepareRename": {},
    "rename": {"new_name": "renamed"},
}
OVER_A_RANGE = {
    "inlayHint": {},
    "semanticTokens/range": {},
    "codeAction": {"context": types.CodeActionContext([])},
}
OF_THE_WHOLE = ("documentSymbol", "foldingRange", "documentLink", "semanticTokens/full")


async def all_that_it_shows(editor):
    """The tokens and the symbols' names also show that the server has the editor's text."""
    diagnostics = await editor.diagnostics()
    hints = [(each.position, each.label) for each in await editor.hints()]
    tokens = (await editor.ask("semanticTokens/full")).data
    return diagnostics, hints, tokens, await editor.ask("documentSymbol")


async def assert_as_a_fresh_open(editor):
    fresh = editor.tab("untitled:fresh")
    fresh.start_opening(editor.text)
    assert await all_that_it_shows(editor) == await all_that_it_shows(fresh), editor.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_after_any_edits_it_shows_what_a_fresh_open_does(start_editor, encoding):
    editor = await start_editor(encoding=encoding, options={"pressureHints": "all"})
    for seed in range(6):
        rng = random.Random(f"{encoding} {seed}")
        await editor.open(TANGLED.replace("\n", rng.choice(["\n", "\r\n"])))
        for _ in range(6):
            for _ in range(rng.choice([1, 1, 4])):
                editor.splice(*random_edit(rng, editor.text))
            await assert_as_a_fresh_open(editor)


async def test_a_burst_of_a_thousand_edits_ends_in_the_right_state(editor):
    rng, padding = random.Random(0), [kernel("ret;\n" * 400, name=f"k{n}") for n in range(50)]
    await editor.open("\n".join([TANGLED, *padding]))
    for number in range(1000):
        start = editor.text.index("ret;", rng.randrange(len(editor.text) - 20))
        editor.splice(
            start, start, rng.choice(["\n", "/* 😀 */", f"bar.sync {number % 17};", "x "])
        )
    await assert_as_a_fresh_open(editor)


@pytest.mark.parametrize(("seed", "encoding"), [(0, "utf-8"), (1, "utf-16")])
async def test_every_request_anywhere_gets_an_answer(start_editor, seed, encoding, capfd):
    editor, rng = await start_editor(encoding=encoding), random.Random(seed)

    def somewhere():
        beyond = types.Position(rng.randrange(999), rng.randrange(99))
        return rng.choice([beyond, *[editor.position(rng.randrange(len(editor.text) + 1))] * 9])

    async def answer(method, **params):
        try:
            await editor.ask(method, **params)
        except JsonRpcException as error:
            return error.code
        return None

    for text in [TANGLED, (EXAMPLES / "saxpy.ptx").read_text()] * 6:
        text = mutated(rng, text, rng.randrange(12))
        await editor.open(rng.choice([text, text[: rng.randrange(len(text))]]))
        requests = [(method, {}) for method in OF_THE_WHOLE]
        for _ in range(8):
            span = types.Range(*sorted([somewhere(), somewhere()]))
            requests += ((m, more | {"position": somewhere()}) for m, more in AT_A_POSITION.items())
            requests += ((m, more | {"range": span}) for m, more in OVER_A_RANGE.items())
        async with asyncio.timeout(60):
            codes = await asyncio.gather(*(answer(method, **params) for method, params in requests))
        refused = {method for (method, _), code in zip(requests, codes, strict=True) if code}
        assert set(codes) <= {None, types.LSPErrorCodes.RequestFailed.value}, editor.text
        assert refused <= {"prepareRename", "rename"}
    assert "Traceback" not in capfd.readouterr().err


async def test_diagnostics_are_capped_and_errors_are_kept(editor):
    many = (kernel(name=f"k{n}", bounds=".reqntid 33") for n in range(MOST_DIAGNOSTICS + 20))
    shown = await editor.open(module(*many, kernel("mov.u32 %nothing, 1;", name="last")))
    assert (len(shown), shown[0].code) == (MOST_DIAGNOSTICS, "unknown-name")
    assert "21 more findings are not shown" in shown[-1].message
