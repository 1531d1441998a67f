"""Navigation, completion and the other language features, through the real server."""

import random

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from support import EXAMPLES, kernel, module

SAXPY = "_Z5saxpyifPKfPf"
BODY = """/* é😀 */ ld.param.u64 %rd1, [data];
LOOP: /* 😀 */ add.s32 %r1, %r1, %tid.x;
@%p1 bra LOOP;
call helper;"""
TEXT = module(".global .b32 total;", ".func helper() { ret; }", kernel(BODY, name=SAXPY))
EVERYWHERE = types.ReferenceContext(include_declaration=True)


def nothing(_):
    return types.ClientCapabilities()


def decoded(editor, data):
    legend = editor.served.semantic_tokens_provider.legend
    line = character = 0
    for at in range(0, len(data), 5):
        down, right, length, kind, bits = data[at : at + 5]
        line, character = line + down, right + (0 if down else character)
        span = types.Range(*(types.Position(line, character + each) for each in (0, length)))
        modifiers = [each for n, each in enumerate(legend.token_modifiers) if bits >> n & 1]
        yield editor.covered(span), " ".join([legend.token_types[kind], *modifiers])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_navigation_and_rename(start_editor, encoding):
    editor = await start_editor(encoding=encoding)
    await editor.open(TEXT)
    definition = await editor.ask("definition", "data]")
    assert definition.range.start == editor.position(TEXT.index("data)"))
    uses = await editor.ask("references", "LOOP", context=types.ReferenceContext(False))
    assert [each.range.start for each in uses] == [editor.position(TEXT.index("LOOP;"))]
    lit = await editor.ask("documentHighlight", "%r1")
    assert [(editor.covered(each.range), each.kind) for each in lit] == [
        ("%r", types.DocumentHighlightKind.Text),
        ("%r1", types.DocumentHighlightKind.Write),
        ("%r1", types.DocumentHighlightKind.Read),
    ]
    assert editor.covered(await editor.ask("prepareRename", "data]")) == "data"
    editor.apply(await editor.ask("rename", "data]", new_name="input"))
    assert editor.text == TEXT.replace("data", "input")
    for method, more in (("prepareRename", {}), ("rename", {"new_name": "i"})):
        with pytest.raises(JsonRpcException, match="'%r1' is a member of the range '%r<10>'"):
            await editor.ask(method, "%r1", **more)


async def test_the_outline_and_hints_demangle_and_only_hovers_are_whole(editor):
    long = "_ZN2ns4scanIJ" + "NS_11AccumulatorIiEE" * 12 + "EEEvv"
    await editor.open(module(kernel(BODY, name=SAXPY), f".func {long}() {{ ret; }}"))
    saxpy, scan = await editor.ask("documentSymbol")
    assert saxpy.name == "saxpy(int, float, float const*, float*)"
    assert editor.covered(saxpy.selection_range) == SAXPY
    assert [each.name for each in saxpy.children] == ["data", "LOOP"]
    assert (scan.name[:22], len(scan.name) <= 100) == ("scan<Accumulator<…>, A", True)
    labels = [each.label for each in await editor.hints()]
    assert labels[0].endswith(" · saxpy")
    assert labels[-1] == "scan<Accumulator<…>, Accumulator<…>, …>"
    assert (await editor.hover(long)).count("ns::Accumulator<int>") == 12
    assert f"`{saxpy.name}`" in await editor.hover(SAXPY)


async def test_hovers(editor):
    await editor.open(TEXT)
    for on, says in [
        ("add.", ["add d, a, b", "`.s32` signed", "#integer-arithmetic-instructions-add)"]),
        ("param.u64 %", ["ld d, [a]", "`.param`", "docs.nvidia.com/cuda/parallel-thread-exec"]),
        (".entry", ["__global__", "#kernel-and-function-directives-entry"]),
        ("x;", ["%tid", "threadIdx", "#special-registers-tid"]),
        ("LOOP;", ["a label at line 10, used at line 11"]),
        ("total", ["`.global .b32`, 4 B, declared at line 4"]),
        ("helper;", ["a function defined at line 5", "```ptx\n.func helper()\n```"]),
        ("%rd<", ["`%rd<4>`: 4 names of `.b64`, each 2 registers", "virtual"]),
    ]:
        hover = await editor.hover(on)
        assert [each for each in says if each not in hover] == [], on


async def test_a_kernels_hint_has_its_hover_as_a_tooltip(editor):
    await editor.open(TEXT)
    assert await editor.tooltip((await editor.hints())[0]) == await editor.hover(SAXPY)


async def test_a_completion_replaces_the_word_with_its_dot(editor):
    await editor.open(module(kernel("/* 😀 */ mul.wi\nld.param.u64 %rd1, [data];")))
    items = (await editor.ask("completion", "\nld")).items
    (wide,) = (each for each in items if each.label == ".wide")
    assert (editor.covered(wide.text_edit.range), wide.text_edit.new_text) == (".wi", ".wide")
    assert "product" in wide.detail


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_semantic_tokens(start_editor, encoding):
    editor = await start_editor(encoding=encoding)
    await editor.open(TEXT)
    tokens = list(decoded(editor, (await editor.ask("semanticTokens/full")).data))
    assert set(tokens) >= {
        ("total", "variable declaration static"),
        ("helper", "function"),
        ("data", "parameter"),
        ("add", "keyword"),
        (".param", "modifier"),
        (".s32", "type"),
        ("%r1", "variable modification"),
        ("%tid", "variable readonly defaultLibrary"),
        (".x", "property"),
    }
    line = types.Range(types.Position(9, 0), types.Position(10, 0))
    part = list(decoded(editor, (await editor.ask("semanticTokens/range", range=line)).data))
    assert [text for text, _ in part] == ["LOOP", "add", ".s32", "%r1", "%r1", "%tid", ".x"]
    assert set(part) <= set(tokens)


async def test_deltas_end_as_a_fresh_open_does(editor):
    await editor.open(module(".global .b32 g;", *(kernel("mov.u64 %rd1, g;", n) for n in "abc")))
    first = await editor.ask("semanticTokens/full")
    data, previous = list(first.data), first.result_id
    edits = [
        ("b(", "bb\n("),
        (".global .b32 g;", ".func g();"),
        ("}\n.vis", "} /* 😀 */ .vis"),
        ("{", ""),
    ]
    for old, new in edits:
        editor.type(old, new)
        delta = await editor.ask("semanticTokens/full/delta", previous_result_id=previous)
        previous = delta.result_id
        for edit in delta.edits:
            data[edit.start : edit.start + edit.delete_count] = edit.data
    await editor.close()
    await editor.open(editor.text)
    assert list((await editor.ask("semanticTokens/full")).data) == data


async def test_loc_and_file_lead_to_the_source(start_editor, tmp_path):
    source = tmp_path / "é k.cu"
    source.write_text("// one\n/* 😀 */ y = ```x;\n", "utf-8")
    editor = await start_editor(uri=(tmp_path / "k.ptx").as_uri())
    body = ".loc 1 2 9\nret;\n.loc 2 70 3, function_name S, inlined_at 1 1 4\n.loc 3 1 1"
    files = ['.file 1 "/built/elsewhere/\\303\\251 k.cu"', '.file 2 "gone.h"']
    await editor.open(module(kernel(body), *files))
    for on, line, character in ((".loc 1", 1, 9), ("inlined_at", 0, 3), (".file 1", 0, 0)):
        found = await editor.ask("definition", on)
        assert (found.uri, found.range.start) == (source.as_uri(), types.Position(line, character))
    assert editor.covered((await editor.ask("definition", ".loc 2")).range) == "gone.h"
    assert [each.target for each in await editor.ask("documentLink")] == [source.as_uri()]
    assert "````cpp\n/* 😀 */ y = ```x;\n````" in await editor.hover("2 9")
    assert "`gone.h:70`, which is not on this machine" in await editor.hover("70 3")
    assert "has no `.file 3`" in await editor.hover(".loc 3")


async def test_a_client_gets_only_what_it_supports(start_editor):
    def plain(capabilities):
        document = capabilities.text_document
        document.hover.content_format = [types.MarkupKind.PlainText]
        document.completion.completion_item.documentation_format = [types.MarkupKind.PlainText]
        document.document_symbol = document.rename = None
        document.code_action = types.CodeActionClientCapabilities()
        document.folding_range.range_limit = 1
        document.semantic_tokens.token_types = ["keyword", "variable"]
        document.semantic_tokens.token_modifiers = []
        capabilities.workspace.workspace_edit = None

    editor = await start_editor(adjust=plain, name="Visual Studio Code")
    await editor.open(TEXT)
    for on in (SAXPY, "add."):
        hover = await editor.hover(on)
        assert not any(mark in hover for mark in ("```", "**", "]("))
    items = (await editor.ask("completion", "add.")).items
    assert {each.documentation.kind for each in items} == {types.MarkupKind.PlainText}
    symbols = await editor.ask("documentSymbol")
    assert (symbols[-1].name, symbols[-1].container_name[:6]) == ("LOOP", "saxpy(")
    assert [(f.start_line, f.end_line) for f in await editor.ask("foldingRange")] == [(5, 12)]
    tokens = decoded(editor, (await editor.ask("semanticTokens/full")).data)
    assert {kind for _, kind in tokens} == {"keyword", "variable"}
    assert editor.served.rename_provider is True
    assert len((await editor.ask("rename", "LOOP", new_name="L")).changes[editor.uri]) == 2
    assert await editor.actions(SAXPY) == {}


async def test_every_request_is_answered_in_damaged_text(start_editor):
    editor, rng = await start_editor(adjust=nothing), random.Random(5)
    whole = (EXAMPLES / "saxpy.ptx").read_text()
    for text in ["", "<html>", *(whole[: rng.randrange(len(whole))] for _ in range(12))]:
        at = rng.randrange(len(text) + 1)
        await editor.open(
            text[:at] + rng.choice(["{", "}", "/*", '"', ";", "(", "é", ""]) + text[at:]
        )
        for symbol in await editor.ask("documentSymbol"):
            assert symbol.name
        await editor.ask("foldingRange")
        assert len((await editor.ask("semanticTokens/full")).data) % 5 == 0
        for offset in (len(editor.text), *(rng.randint(0, len(editor.text)) for _ in range(6))):
            position = editor.position(offset)
            for method in ("hover", "definition", "documentHighlight", "completion"):
                await editor.ask(method, position=position)
            await editor.ask("references", position=position, context=EVERYWHERE)
        await editor.close()
