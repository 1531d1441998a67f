"""A kernel's listing on request: for a view of our own clients, or as a file in any editor."""

import asyncio
import re
from typing import Any, NamedTuple

from pygls.exceptions import JsonRpcInvalidParams

from ptxfit.findings import Unavailable
from ptxfit.model.names import bare_name
from ptxfit.render.machine_code import ListingRow, no_machine_code
from ptxfit.render.narrow_listing import narrow_listing
from ptxfit_server.features.common import LISTING_COMMAND, Json, named_group
from ptxfit_server.features.kernel_code import newest_code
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
    if (document := ls.documents.get(uri)) is None:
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
    if not getattr(params, "isRefresh", False):
        document.retry()
    choices = (getattr(params, each, None) for each in ("gpu", "instance"))
    listed = await _list(document, params.kernel, *choices)
    if isinstance(listed, Unavailable):
        raise failure(listed.reason)
    lines = [row.line or 0 for row in listed.rows]
    return {"version": listed.version, "title": listed.title, "text": listed.text, "lines": lines}


async def _list(
    document: Document, kernel_id: str, gpu: str | None = None, instance: str | None = None
) -> _Listed | Unavailable:
    if isinstance(found := await newest_code(document, kernel_id, gpu, instance), Unavailable):
        return found
    snapshot, kernel, fit, code = found
    if isinstance(code, Unavailable):
        return Unavailable(no_machine_code(kernel.name, code))
    title = re.sub(r"\W+", "_", bare_name(kernel.name)[:_LONGEST_FILE_NAME], flags=re.ASCII)
    return _Listed(snapshot.version, title, await asyncio.to_thread(narrow_listing, code, fit))
