"""Large files in the real server: drafts, and the worker that parses the rest."""

import asyncio
import contextlib
import os
import select
import signal

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled

from support import holding, kernel, module, workers_of
from support.editor import until

LARGE = module(*(holding(20 + n, name=f"k{n}") for n in range(60)))
HUGE = module(kernel(f"mov.u32 %r1, 1;\n// {'long ' * 150_000}"))


async def test_editing_a_callee_moves_its_caller(editor):
    await editor.open(module(".func f() { .shared .b8 s[64]; }", kernel("call f;")))
    await editor.replace("[64]", "[4096]")
    assert "4 KiB static" in await editor.hover("k(")


@contextlib.asynccontextmanager
async def held_worker(editor):
    """Stops the server's worker for a while, and gives its id."""
    if not os.path.exists("/proc/self/task"):
        pytest.skip("finding the worker needs Linux")
    await editor.tab("untitled:first").open(LARGE)
    (pid,) = workers_of(editor.pid)
    os.kill(pid, signal.SIGSTOP)
    try:
        async with asyncio.timeout(120):
            yield pid
    finally:
        if pid in workers_of(editor.pid):
            os.kill(pid, signal.SIGCONT)


async def until_it_has_a_job(pid):
    """Waits for a job to lie unread in the held worker's input."""
    with open(f"/proc/{pid}/fd/0", "rb") as pipe:
        await until(lambda: select.select([pipe], [], [], 0)[0])


async def test_the_lines_in_view_are_answered_before_the_rest_is_read(editor):
    line = LARGE[: LARGE.index("k40(")].count("\n")
    async with held_worker(editor):
        editor.start_opening(LARGE)
        early = await editor.hints(line, line + 50), await editor.hover("k40(")
        assert editor.notices == (0, 0)
    await editor.diagnostics()
    assert early == (await editor.hints(line, line + 50), await editor.hover("k40("))
    assert early[0][0].label.startswith("~6")
    assert editor.refreshes == 1


async def test_neovim_gets_its_first_screen_early(start_editor):
    editor = await start_editor(name="Neovim")
    async with held_worker(editor):
        editor.start_opening(LARGE)
        assert 3 <= len(await editor.hints()) < 20
    await editor.diagnostics()
    assert (len(await editor.hints()), editor.refreshes) == (180, 1)


async def test_a_worker_that_is_killed_at_work_is_replaced(editor):
    async with held_worker(editor) as pid:
        editor.start_opening(LARGE)
        await until_it_has_a_job(pid)
        os.kill(pid, signal.SIGKILL)
    await editor.diagnostics()
    assert len(await editor.hints()) == 180
    assert workers_of(editor.pid) not in ([], [pid])


async def test_an_edit_stops_the_work_on_the_text_before_it(editor):
    async with held_worker(editor) as pid:
        editor.start_opening(HUGE)
        await until_it_has_a_job(pid)
        editor.splice(HUGE.index("//"), HUGE.rindex("ret;"), "")
        await editor.diagnostics()
        await until(lambda: pid not in workers_of(editor.pid))
    assert await editor.headline()


async def test_a_cancelled_request_stops_its_work(editor):
    await editor.open(HUGE)
    async with held_worker(editor) as pid:
        document = types.TextDocumentIdentifier(editor.uri)
        params = types.HoverParams(document, editor.position(HUGE.index("%r1,")))
        request = editor.client.protocol.send_request_async("textDocument/hover", params, "mine")
        reply = asyncio.create_task(request)
        await until_it_has_a_job(pid)
        editor.client.cancel_request(types.CancelParams("mine"))
        with pytest.raises(JsonRpcRequestCancelled):
            await reply
        await until(lambda: pid not in workers_of(editor.pid))
    assert "Never used" in await editor.hover("%r1,")


async def test_the_worker_imports_nothing_from_the_workspace(start_editor, tmp_path):
    (tmp_path / "pickle.py").write_text("open('imported', 'w')")
    editor = await start_editor(cwd=tmp_path)
    await editor.open(LARGE)
    assert len(await editor.hints()) == 180
    assert not (tmp_path / "imported").exists()
