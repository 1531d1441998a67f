"""A session with the server over stdio, with URIs as VS Code writes them on Windows."""

import asyncio
from urllib.parse import quote, unquote

import pytest
from lsprotocol import types

import ptxfit
from support import holding, module
from support.editor import Editor, until
from windows.wine import PYTHON_COMMAND


def uri_of(path):
    return "file:///" + quote(path[0].lower() + path[1:].replace("\\", "/"))


def registers_on_linux(text):
    result = ptxfit.analyze(text, gpus=["A100"], register_source="ptxas").kernel("k").results[0]
    return result.registers.count


@pytest.mark.usefixtures("ptxas")
async def test_a_session_gives_the_figures_of_linux(shared_machine, folder):
    text = module("// é 漢 😀", holding(40, bounds=".reqntid 100")).replace("\n", "\r\n")
    folder.write("ptxfit.toml", 'gpus = ["A100"]\n')
    folder.write("sub/é 漢.ptx", text)
    folder.write("sub/closed.ptx", module(holding(8, name="closed")))
    uri = uri_of(rf"{folder.on_windows}\sub\é 漢.ptx")
    assert uri.startswith("file:///c%3A/Jos%C3%A9%20")
    await (editor := Editor()).start(
        source="auto",
        uri=uri,
        folder=uri_of(folder.on_windows),
        command=(*PYTHON_COMMAND, "-m", "ptxfit_server"),
        environment=shared_machine.environment | {"PYTHONIOENCODING": ""},
        cwd=shared_machine.path("C:\\"),
    )
    try:
        assert "partial-warp" in [each.code for each in await editor.open(text)]
        assert (await editor.exact_headline()).startswith(f"{registers_on_linux(text)} reg")
        assert "A100" in await editor.hover("k(")

        editor.type(".reqntid 100", ".reqntid 256 .maxnreg 32")
        await editor.hint_matching(f"^{registers_on_linux(editor.text)} reg")
        assert "partial-warp" not in [each.code for each in await editor.newest_diagnostics()]

        async def has_found_the_closed_file():
            symbols = await editor.client.workspace_symbol_async(types.WorkspaceSymbolParams(""))
            places.update((each.name, each.location.uri) for each in symbols)
            return "closed" in places

        places = {}
        await until(has_found_the_closed_file)
        assert places["k"] == uri
        assert unquote(places["closed"]) == unquote(uri_of(rf"{folder.on_windows}\sub\closed.ptx"))

        async def has_the_new_gpu():
            return "H100" in await editor.hover("k(")

        folder.write("ptxfit.toml", 'gpus = ["H100"]  # Changed on disk.\n')
        await until(has_the_new_gpu)
    finally:
        await asyncio.wait_for(editor.stop(), 60)  # Its stdin stays open meanwhile.
    assert editor.client._server.returncode == 0
