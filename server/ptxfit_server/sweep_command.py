"""The sweep as a command: measures every bound, shows them together, and applies the chosen one."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit.analysis.sweep import Named, Sweep
from ptxfit.analysis.sweep_text import failures, outcome_of, sweep_table, why_no_bounds
from ptxfit.findings import Span
from ptxfit.survey import SurveyedKernel
from ptxfit.wording import quoted, table
from ptxfit_server.client import client_can, inert, log_refusal, tell
from ptxfit_server.document import Document
from ptxfit_server.fixes import EditWriter, title_of
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.sweeps import start_sweep, sweeps_so_far

_BoundT = TypeVar("_BoundT", bound=Named)


class Swept(NamedTuple):
    name: str
    version: int
    """Of the text that the edits are for."""
    sweeps: Sequence[Sweep[Named]]
    edits: list[list[types.WorkspaceEdit]]
    """One for each trial of each sweep."""
    in_source: bool


def swept_of(
    name: str,
    sweeps: Sequence[Sweep[_BoundT]],
    writer: EditWriter,
    edit_of: Callable[[_BoundT], tuple[Span, str]],
    in_source: bool = False,
) -> Swept:
    edits = [[writer.write_all([edit_of(trial.bound)]) for trial in each.trials] for each in sweeps]
    return Swept(name, writer.version, sweeps, edits, in_source)


def offer_sweep(server: LanguageServer, swept: Swept | str, version_now: Callable[[], int]) -> str:
    """The tables as text."""
    if isinstance(swept, str):
        return tell(server, swept)
    _offer(server, swept, version_now)
    tables = ((each.fit.gpu.name, sweep_table(each, swept.in_source)) for each in swept.sweeps)
    return "\n\n".join(f"{gpu}\n{table(*cells)}" for gpu, cells in tables)


async def sweep_kernel(
    document: Document, uri: str, name: str, takes_versions: bool
) -> Swept | str:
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
    planned = found[1].planned
    span = planned.definition.placed.span
    writer = found[0].writer(uri, takes_versions)
    return swept_of(
        planned.name, sweeps, writer, lambda b: (span(b.edit.start, b.edit.end), b.edit.text)
    )


async def _find(document: Document, name: str) -> tuple[Snapshot, SurveyedKernel] | None:
    snapshot = await document.snapshot()
    kernel = None if snapshot is None else snapshot.kernel(name)
    return (snapshot, kernel) if snapshot and kernel else None


def _offer(server: LanguageServer, swept: Swept, version_now: Callable[[], int]) -> None:
    fixes = {
        title_of(bound, fit, sweep.fit, swept.in_source): edit
        for sweep, edits in zip(swept.sweeps, swept.edits, strict=True)
        for (bound, fit, _), edit in zip(sweep.trials, edits, strict=True)
        if fit is not None
    }
    now = f"As it is: {'; '.join(outcome_of(each.fit) for each in swept.sweeps)}"
    failed = [line for each in swept.sweeps for line in failures(each, swept.in_source)]
    if not fixes or not client_can(server, "workspace.apply_edit"):
        tell(server, "\n".join([now, *fixes, *failed]))
        return

    def apply(reply: Future[types.MessageActionItem | None]) -> None:
        choice = None if reply.cancelled() or reply.exception() else reply.result()
        if choice is None or choice.title not in fixes:
            return
        if version_now() != swept.version:
            tell(server, "The file has changed since the sweep. Run it again.")
            return
        params = types.ApplyWorkspaceEditParams(fixes[choice.title], choice.title)
        server.workspace_apply_edit(params).add_done_callback(log_refusal)

    choices = [types.MessageActionItem(title) for title in fixes]
    message = inert("\n".join([now, *failed]))
    params = types.ShowMessageRequestParams(types.MessageType.Info, message, choices)
    # Not awaited: the question may stay open for ever.
    server.window_show_message_request(params).add_done_callback(apply)
