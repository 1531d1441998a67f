"""The sweep on request: measures every bound, shows them together, and applies the chosen one."""

import asyncio
import os
from concurrent.futures import Future
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from ptxfit.findings import Unavailable
from ptxfit.model.kernel import name_among
from ptxfit.queries.sweep import Sweep
from ptxfit.render.descriptions import launch_sentence
from ptxfit.render.sweep import (
    conclusions,
    failures,
    fix_title,
    outcome_of,
    recommendation,
    sweep_table,
)
from ptxfit.wording import printable, table
from ptxfit_server.features.common import SWEEP_COMMAND, Json, no_kernel, text_in, writer_for
from ptxfit_server.lsp.client import client_can, failure, inert, log_refusal, tell
from ptxfit_server.lsp.edits import EditWriter
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot


class _Swept(NamedTuple):
    name: str
    sweeps: list[Sweep]
    writer: EditWriter


async def sweep_command(ls: Server, *arguments: Any) -> str | None:
    """Offer the bounds in a message, and return their tables as text."""
    if len(arguments) != 2:
        raise JsonRpcInvalidParams(f"{SWEEP_COMMAND} takes a document's URI and a kernel's name.")
    if (document := ls.documents.get(str(arguments[0]))) is None:
        return None
    if isinstance(swept := await _sweep(ls, document, str(arguments[1])), Unavailable):
        return tell(ls, swept.reason)
    _offer(ls, document, swept)
    parts = ((e.fit.gpu.name, table(*sweep_table(e)), *conclusions(e)) for e in swept.sweeps)
    return "\n\n".join("\n".join(each) for each in parts)


async def sweep_request(ls: Server, params: Any) -> Json:
    """Return the tables, with an edit for each row, for a view of our own clients."""
    kernel_id = text_in(params, "kernel")
    if (document := ls.documents.get(text_in(params, "uri"))) is None:
        raise failure(no_kernel(kernel_id).reason)
    if isinstance(swept := await _sweep(ls, document, kernel_id), Unavailable):
        raise failure(swept.reason)
    tables = []
    for sweep in swept.sweeps:
        headings, *cells = sweep_table(sweep)[0]
        safe = (each.bound.edit if each.is_safe else None for each in sweep.trials)
        edits = [None, *(each and swept.writer.write(each) for each in safe)]
        tables.append(
            {
                "caption": f"{sweep.fit.gpu.name}, {launch_sentence(sweep.fit)}",
                "headings": headings,
                "rows": [{"cells": a, "edit": b} for a, b in zip(cells, edits, strict=True)],
                "failures": failures(sweep),
                "conclusions": conclusions(sweep),
            }
        )
    return {"kernel": swept.name, "version": swept.writer.version, "tables": tables}


def _not_here(kernel_id: str, snapshot: Snapshot | None) -> Unavailable:
    included = snapshot.analysis.included if snapshot else ()
    for first, *_ in (group for each in included for group in each.groups):
        if first.name == kernel_id:
            header = printable(os.path.basename(first.location.file or ""))
            return Unavailable(f"This kernel is defined in {header}. Open that to try its bounds.")
    return no_kernel(kernel_id)


async def _sweep(ls: Server, document: Document, kernel_id: str) -> _Swept | Unavailable:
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
    return _Swept(name_among(group[0], group), sweeps, writer_for(ls, snapshot))


def _offer(ls: Server, document: Document, swept: _Swept) -> None:
    fixes = {
        fix_title(trial, sweep): swept.writer.write(trial.bound.edit)
        for sweep in swept.sweeps
        for trial in sweep.trials
        if trial.is_safe
    }
    now = f"As it is: {'; '.join(outcome_of(each.fit) for each in swept.sweeps)}"
    remarks = [line for each in swept.sweeps for line in (*failures(each), recommendation(each))]
    if not fixes or not client_can(ls, "workspace.apply_edit"):
        tell(ls, "\n".join([now, *fixes, *remarks]))
        return

    def apply(reply: Future[types.MessageActionItem | None]) -> None:
        choice = None if reply.cancelled() or reply.exception() else reply.result()
        if choice is None or choice.title not in fixes:
            return
        if document.version != swept.writer.version:
            tell(ls, "The file has changed since the sweep. Run it again.")
            return
        params = types.ApplyWorkspaceEditParams(fixes[choice.title], choice.title)
        ls.workspace_apply_edit(params).add_done_callback(log_refusal)

    choices = [types.MessageActionItem(title) for title in fixes]
    message = inert("\n".join([now, *remarks]))
    params = types.ShowMessageRequestParams(types.MessageType.Info, message, choices)
    # Not awaited: the question may stay open for ever.
    ls.window_show_message_request(params).add_done_callback(apply)
