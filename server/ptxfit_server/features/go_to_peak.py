"""Go to Peak: the line at which a kernel has the most registers live."""

from functools import partial
from typing import Any

from lsprotocol import types

from ptxfit.findings import Unavailable
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import MachineCode, is_quick_to_list
from ptxfit.model.names import short_name
from ptxfit.queries.live_registers import peak_line
from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.features.common import (
    PEAK_COMMAND,
    kernel_arguments,
    location_of,
    named_group,
)
from ptxfit_server.features.kernel_code import chosen_instance, newest_code
from ptxfit_server.lsp.client import failure, tell
from ptxfit_server.lsp.showing import show_location
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot


async def peak_command(ls: Server, *arguments: Any) -> types.Location | None:
    """Have the editor go to the peak, and return its place."""
    uri, kernel_id = kernel_arguments(PEAK_COMMAND, arguments)
    if (document := ls.documents.get(uri)) is None:
        return None
    if isinstance(peak := await _peak(document, kernel_id), Unavailable):
        tell(ls, peak.reason)
        return None
    show_location(ls, peak, f"The most registers are live at line {peak.range.start.line + 1}.")
    return peak


async def peak_request(ls: Server, params: Any) -> types.Location:
    document, _, _ = await named_group(ls, params)
    choices = (getattr(params, each, None) for each in ("gpu", "instance"))
    if isinstance(peak := await _peak(document, params.kernel, *choices), Unavailable):
        raise failure(peak.reason)
    return peak


async def _peak(
    document: Document, kernel_id: str, gpu: str | None = None, instance: str | None = None
) -> types.Location | Unavailable:
    snapshot = await document.snapshot()
    if snapshot and (group := snapshot.group(kernel_id)):
        kernel = chosen_instance(group, instance)
        # The hint of a huge kernel marks the estimate's peak, as the tools would take minutes.
        if kernel.why_stale is None and any(
            each.excerpt and not is_quick_to_list(each) for each in kernel.builds
        ):
            return await document.live.ask(partial(_located, snapshot, kernel, None))
    if isinstance(found := await newest_code(document, kernel_id, gpu, instance), Unavailable):
        return found
    code = found.code if isinstance(found.code, MachineCode) and found.code.peak else None
    return await document.live.ask(partial(_located, found.snapshot, found.kernel, code))


def _located(
    snapshot: Snapshot, kernel: AnalyzedKernel, code: MachineCode | None, results: JobResults
) -> types.Location | Unavailable:
    """Without `code`, the peak is the estimate's."""
    peak = peak_line(kernel if code else kernel.source.with_ptx(kernel, results), code)
    cause = "no line was recorded for it, or no register is ever live"
    return (peak and location_of(peak, snapshot)) or Unavailable(
        f"The peak of {short_name(kernel.name)} cannot be shown: {cause}."
    )
