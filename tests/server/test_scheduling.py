import json
import multiprocessing
import subprocess

import pytest

from ptxfit.analysis.digest import digest_all
from ptxfit.syntax.macros import Macros
from ptxfit_server import digests
from ptxfit_server.worker import Worker
from support import framed, holding, kernel, module

LARGE = module(*(holding(20 + n, name=f"k{n}") for n in range(60)))


async def test_an_edit_redoes_only_the_function_that_it_touches(monkeypatch):
    text = module(*(kernel(f"mov.u32 %r1, {n};", name=f"k{n}") for n in range(20)))
    cache = digests.DigestCache(Worker())
    await cache.update(text)
    redone = []
    monkeypatch.setattr(digests, "digest_all", lambda t, m: redone.extend(t) or digest_all(t, m))
    await cache.update(text.replace("%r1, 7;", "%r1, 7;\n\n{"))
    assert [each.split("(")[0] for each in redone] == ["\n.visible .entry k7"]


async def test_editing_a_callee_moves_its_caller(editor):
    await editor.open(module(".func f() { .shared .b8 s[64]; }", kernel("call f;")))
    await editor.replace("[64]", "[4096]")
    assert "4 KiB static" in await editor.hover("k(")


async def test_a_burst_of_edits_ends_as_a_fresh_open_does(editor):
    await editor.open(LARGE)
    for n in range(100):
        editor.type("ret;", f"ret{n};" if n < 50 else f"mov.u32 %x{n}, 1; ret;")
    diagnostics, hints = await editor.diagnostics(), await editor.hints()
    await editor.close()
    assert await editor.open(editor.text) == diagnostics
    assert [(h.position, h.label) for h in await editor.hints()] == [
        (h.position, h.label) for h in hints
    ]


async def test_the_worker_imports_nothing_from_the_workspace(start_editor, tmp_path):
    (tmp_path / "multiprocessing.py").write_text("open('imported', 'w')")
    editor = await start_editor(cwd=tmp_path)
    await editor.open(LARGE)
    assert len(await editor.hints()) == 180
    assert not (tmp_path / "imported").exists()


async def test_a_dead_worker_is_replaced(monkeypatch):
    monkeypatch.setenv("PYTHONSAFEPATH", "1")
    worker = Worker()
    try:
        await worker.run(10**6, digest_all, [kernel()], Macros())
        (first,) = multiprocessing.active_children()
        first.kill()
        for _ in range(2):
            (digest,) = await worker.run(10**6, digest_all, [kernel()], Macros())
            assert [each.name for each in digest.pressures] == ["k"]
        assert [each for each in multiprocessing.active_children() if each is not first]
    finally:
        worker.stop()


@pytest.mark.parametrize(
    ("methods", "code"), [(["textDocument/hover"], -32602), (["shutdown"] * 2, -32600)]
)
def test_a_request_that_cannot_be_served_gets_a_reply(methods, code):
    requests = [{"jsonrpc": "2.0", "id": n, "method": each} for n, each in enumerate(methods)]
    stream = b"".join(framed(json.dumps(each).encode()) for each in requests)
    run = subprocess.run(["ptxfit-server"], input=stream, capture_output=True, timeout=60)
    reply = json.loads(run.stdout.rpartition(b"\r\n\r\n")[2])
    assert (reply["id"], reply["error"]["code"]) == (len(methods) - 1, code)


def test_leaving_without_a_shutdown_is_status_1():
    run = subprocess.run(["ptxfit-server"], input=b"", capture_output=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr) == (1, b"", b"")
