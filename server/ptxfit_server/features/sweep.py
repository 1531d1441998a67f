"""The sweep on request: measures every bound, shows them together, and applies the chosen one."""

import asyncio
import contextlib
import os
from collections.abc import Iterable
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ptxfit.findings import Unavailable
from ptxfit.model.kernel import TextEdit
from ptxfit.queries.sweep import Sweep
from ptxfit.render.sweep import (
    conclusions,
    failures,
    fix_title,
    outcome_of,
    recommendation,
    sweep_table,
)
from ptxfit.wording import printable, table
from ptxfit_server.features.common import (
    SWEEP_COMMAND,
    kernel_arguments,
    named_group,
    no_kernel,
    text_in,
    writer_for,
)
from ptxfit_server.lsp.client import client_can, failure, inert, log_refusal, tell
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

_OUT_OF_DATE = (
    "Nothing was applied, as the kernel, the GPU or the block size has changed since the sweep. "
    "Run it again."
)

_open_questions: set[asyncio.Task[None]] = set()


async def sweep_command(ls: Server, *arguments: Any) -> str | None:
    """Offer the bounds in a message, and return their tables as text."""
    uri, kernel_id = kernel_arguments(SWEEP_COMMAND, arguments)
    if (document := ls.documents.get(uri)) is None:
        return None
    if isinstance(sweeps := await _sweep(document, kernel_id), Unavailable):
        return tell(ls, sweeps.reason)
    # Not awaited: the question may stay open for ever.
    _open_questions.add(task := asyncio.create_task(_offer(ls, document, kernel_id, sweeps)))
    task.add_done_callback(_open_questions.discard)
    await asyncio.sleep(0)
    parts = ((e.fit.gpu.name, table(*sweep_table(e)), *conclusions(e)) for e in sweeps)
    return "\n\n".join("\n".join(each) for each in parts)


async def sweep_request(ls: Server, params: Any) -> None:
    """Measure the bounds, for the kernel panel to show."""
    kernel_id = text_in(params, "kernel")
    if (document := ls.documents.get(text_in(params, "uri"))) is None:
        raise failure(no_kernel(kernel_id).reason)
    if isinstance(swept := await _sweep(document, kernel_id), Unavailable):
        raise failure(swept.reason)


async def bound_edit_request(ls: Server, params: Any) -> types.WorkspaceEdit:
    document, _, _ = await named_group(ls, params)
    edit = await _edit_titled(ls, document, params.kernel, text_in(params, "title"))
    if edit is None:
        raise failure(_OUT_OF_DATE)
    return edit


async def _edit_titled(
    ls: Server, document: Document, kernel_id: str, title: str
) -> types.WorkspaceEdit | None:
    """Return a bound's edit, unless the text, the GPU or the launch has changed what it does."""
    snapshot = await document.snapshot()
    if snapshot is None or (group := snapshot.group(kernel_id)) is None:
        return None
    edit = _edits_by_title(document.sweeps.so_far(group)).get(title)
    return edit and writer_for(ls, snapshot).write(edit)


def _edits_by_title(sweeps: Iterable[Sweep]) -> dict[str, TextEdit]:
    return {fix_title(e, own): e.bound.edit for own in sweeps for e in own.trials if e.is_safe}


def _not_here(kernel_id: str, snapshot: Snapshot | None) -> Unavailable:
    included = snapshot.analysis.included if snapshot else ()
    for first, *_ in (group for each in included for group in each.groups):
        if first.name == kernel_id:
            header = printable(os.path.basename(first.location.file or ""))
            return Unavailable(f"This kernel is defined in {header}. Open that to try its bounds.")
    return no_kernel(kernel_id)


async def _sweep(document: Document, kernel_id: str) -> list[Sweep] | Unavailable:
    document.retry()
    snapshot = await document.snapshot()
    group = snapshot and snapshot.group(kernel_id)
    snapshot = await document.settled(group[0].name if group else None)
    if snapshot is None or (group := snapshot.group(kernel_id)) is None:
        return _not_here(kernel_id, snapshot)
    if not (worst := group[0]).fits:
        return Unavailable("None of the chosen GPUs can run this file, so no bound can be tried.")
    if worst.why_stale and worst.terms.is_source:
        return Unavailable(f"No bound can be tried. {worst.why_stale}")
    if not (tasks := document.sweeps.start(group, is_asked_for=True)):
        refusal = worst.source.bounds(group, worst, worst.worst_fit)
        assert isinstance(refusal, Unavailable)
        cause = None if worst.worst_fit.exact else snapshot.analysis.why_not_exact
        return Unavailable(f"{refusal.reason} {cause}") if cause else refusal
    await asyncio.wait(tasks)
    snapshot = await document.snapshot()
    group = snapshot and snapshot.group(kernel_id)
    if not (snapshot and group and (sweeps := list(document.sweeps.so_far(group)))):
        return Unavailable("The kernel changed during the sweep. Run it again.")
    return sweeps


async def _offer(ls: Server, document: Document, kernel_id: str, sweeps: list[Sweep]) -> None:
    titles = list(_edits_by_title(sweeps))
    now = f"As it is: {'; '.join(outcome_of(each.fit) for each in sweeps)}"
    remarks = [line for each in sweeps for line in (*failures(each), recommendation(each))]
    if not titles or not client_can(ls, "workspace.apply_edit"):
        tell(ls, "\n".join([now, *titles, *remarks]))
        return
    choices = [types.MessageActionItem(title) for title in titles]
    message = inert("\n".join([now, *remarks]))
    question = types.ShowMessageRequestParams(types.MessageType.Info, message, choices)
    with contextlib.suppress(JsonRpcException):
        if (choice := await ls.window_show_message_request_async(question)) is None:
            return
        if (edit := await _edit_titled(ls, document, kernel_id, choice.title)) is None:
            tell(ls, _OUT_OF_DATE)
        else:
            params = types.ApplyWorkspaceEditParams(edit, choice.title)
            ls.workspace_apply_edit(params).add_done_callback(log_refusal)
