"""A kernel's listing on request: for a view of our own clients, or as a file in any editor."""

import re
from functools import partial
from typing import Any, NamedTuple

from pygls.exceptions import JsonRpcInvalidParams

from ptxfit.findings import Unavailable
from ptxfit.inputs import PTX
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import MachineCode, listing_jobs, machine_code_of
from ptxfit.model.names import bare_name
from ptxfit.render.machine_code import ListingRow, listing_rows, no_machine_code
from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.features.common import LISTING_COMMAND, Json, named_group, no_kernel
from ptxfit_server.lsp.client import failure, tell
from ptxfit_server.lsp.showing import scratch_file, show_file
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server

_LONGEST_FILE_NAME = 60


class _Listed(NamedTuple):
    version: int
    """The version of the document that the rows' lines are in."""
    title: str
    """A title that is fit to be a file's name."""
    rows: list[ListingRow]

    @property
    def text(self) -> str:
        return "".join(f"{row.text}\n" for row in self.rows)


async def listing_command(ls: Server, *arguments: Any) -> str | None:
    """Open the listing in the editor, and return it as text."""
    if len(arguments) not in (2, 3):
        raise JsonRpcInvalidParams(
            f"{LISTING_COMMAND} takes a document's URI, a kernel's name and optionally a GPU's."
        )
    uri, kernel_id, *gpu = map(str, arguments)
    document = ls.documents.get(uri)
    if document is None or document.kind is not PTX:
        return None
    document.retry()
    if isinstance(listed := await _list(document, kernel_id, *gpu), Unavailable):
        return tell(ls, listed.reason)
    try:
        # An editor takes `.sass` for CSS.
        path = scratch_file(f"{listed.title}.sass.txt", listed.text)
    except OSError as error:
        tell(ls, f"The machine code could not be written to a file: {error}. Run `ptxfit sass`.")
    else:
        show_file(ls, path, f"The machine code is in {path}.")
    return listed.text


async def listing_request(ls: Server, params: Any) -> Json:
    document, _, _ = await named_group(ls, params)
    if document.kind is not PTX:
        raise failure("Machine code goes by lines of PTX. Show this file's PTX, and ask there.")
    if not getattr(params, "isRefresh", False):
        document.retry()
    listed = await _list(document, params.kernel, getattr(params, "gpu", None))
    if isinstance(listed, Unavailable):
        raise failure(listed.reason)
    lines = [row.line or 0 for row in listed.rows]
    return {"version": listed.version, "title": listed.title, "text": listed.text, "lines": lines}


async def _list(
    document: Document, kernel_id: str, gpu: str | None = None
) -> _Listed | Unavailable:
    """List the kernel of the newest text, for `gpu` if it has that one, and else for its worst."""
    while (first := await document.snapshot()) and (group := first.group(kernel_id)):
        snapshot = await document.settled(group[0].name)
        if snapshot is None or (group := snapshot.group(kernel_id)) is None:
            break
        if not (kernel := group[0]).fits:
            return Unavailable(no_machine_code(kernel.name))
        fit = next((each for each in kernel.fits if each.gpu.name == gpu), kernel.worst_fit)
        document.code.follow([(kernel, build := kernel.build_of(fit))])
        await document.live.queue.wait_for(listing_jobs(build))
        rows = await document.live.ask(partial(_rows, kernel, fit))
        if isinstance(rows, Unavailable):
            return Unavailable(no_machine_code(kernel.name, rows))
        if rows is not None and document.version == snapshot.version:
            title = re.sub(r"\W+", "_", bare_name(kernel.name)[:_LONGEST_FILE_NAME], flags=re.ASCII)
            return _Listed(snapshot.version, title, rows)
    return no_kernel(kernel_id)


def _rows(
    kernel: AnalyzedKernel, fit: Fit, results: JobResults
) -> list[ListingRow] | Unavailable | None:
    code = machine_code_of(kernel, kernel.build_of(fit), results)
    return list(listing_rows(code, fit)) if isinstance(code, MachineCode) else code
