"""The sweep as a command: measures every bound, shows them together, and applies the chosen one."""

from concurrent.futures import Future
from typing import NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit.analysis.sweep import Sweep
from ptxfit.analysis.sweep_text import failures, outcome_of, sweep_table, why_no_bounds
from ptxfit.survey import SurveyedKernel
from ptxfit.wording import quoted, table
from ptxfit_server.client import client_can, inert, log_refusal, takes_versions, tell
from ptxfit_server.document import Document, Snapshot
from ptxfit_server.fixes import EditWriter, bound_fixes
from ptxfit_server.sweeps import start_sweep, sweeps_so_far


class Swept(NamedTuple):
    snapshot: Snapshot
    kernel: SurveyedKernel
    sweeps: list[Sweep]


async def run_sweep(server: LanguageServer, document: Document, uri: str, name: str) -> str:
    """The tables as text."""
    if isinstance(swept := await sweep_kernel(document, name), str):
        return tell(server, swept)
    _offer(server, document, uri, *swept)
    return "\n\n".join(f"{each.fit.gpu.name}\n{table(*sweep_table(each))}" for each in swept.sweeps)


async def sweep_kernel(document: Document, name: str) -> Swept | str:
    """Or why there is nothing to show."""
    document.try_again()
    if (found := await _find(document, name)) is None:
        return f"This file has no kernel {quoted(name)}."
    await document.assembly.wait_for(found[1].planned.jobs, None)
    if found := await _find(document, name):
        if not found[1].fits:
            return "None of the chosen GPUs can run this file, so no bound can be tried."
        if not (jobs := start_sweep(found[1], document.assembly, is_asked_for=True)):
            fit = found[1].fits_worst_first[0]
            cause = None if fit.exact else found[0].why_not_exact
            return " ".join(filter(None, [why_no_bounds(fit), cause]))
        await document.assembly.wait_for(jobs, None)
    found = await _find(document, name)
    sweeps = list(sweeps_so_far(found[1], document.assembly)) if found else []
    if found is None or not sweeps:
        return "The kernel changed during the sweep. Run it again."
    return Swept(*found, sweeps)


async def _find(document: Document, name: str) -> tuple[Snapshot, SurveyedKernel] | None:
    snapshot = await document.snapshot()
    kernel = None if snapshot is None else snapshot.kernel(name)
    return (snapshot, kernel) if snapshot and kernel else None


def _offer(
    server: LanguageServer,
    document: Document,
    uri: str,
    snapshot: Snapshot,
    kernel: SurveyedKernel,
    sweeps: list[Sweep],
) -> None:
    fixes = {fix.title: fix for fix in bound_fixes(sweeps)}
    now = f"As it is: {'; '.join(outcome_of(each.fit) for each in sweeps)}"
    failed = [line for each in sweeps for line in failures(each)]
    if not fixes or not client_can(server, "workspace.apply_edit"):
        tell(server, "\n".join([now, *fixes, *failed]))
        return

    def apply(reply: Future[types.MessageActionItem | None]) -> None:
        choice = None if reply.cancelled() or reply.exception() else reply.result()
        if choice is None or choice.title not in fixes:
            return
        if document.text is not snapshot.text:
            tell(server, "The file has changed since the sweep. Run it again.")
            return
        writer = EditWriter(uri, snapshot, takes_versions(server))
        edit = writer.write(kernel.planned.definition, fixes[choice.title].edit)
        params = types.ApplyWorkspaceEditParams(edit, choice.title)
        server.workspace_apply_edit(params).add_done_callback(log_refusal)

    choices = [types.MessageActionItem(title) for title in fixes]
    message = inert("\n".join([now, *failed]))
    params = types.ShowMessageRequestParams(types.MessageType.Info, message, choices)
    # Not awaited: the question may stay open for ever.
    server.window_show_message_request(params).add_done_callback(apply)
