"""The command that opens a source file's PTX at the matching line."""

import asyncio
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from ptxfit.findings import Unavailable
from ptxfit_server.features.common import PTX_COMMAND, Json
from ptxfit_server.lsp.client import tell
from ptxfit_server.lsp.showing import scratch_file, show_file
from ptxfit_server.session.server import Server


async def ptx_command(ls: Server, *arguments: Any) -> Json | None:
    """Open the PTX, and return its URI and the line. Lines count from 0."""
    if len(arguments) != 2 or type(arguments[1]) is not int or arguments[1] < 0:
        raise JsonRpcInvalidParams(f"{PTX_COMMAND} takes a document's URI and a line, from 0.")
    document = ls.documents.get(str(arguments[0]))
    if not (document and (snapshot := await document.settled()) and document.live.input):
        return None
    ptx = await asyncio.to_thread(document.live.input.ptx_at, snapshot.analysis, arguments[1] + 1)
    if isinstance(ptx, Unavailable):
        tell(ls, ptx.reason)
    if ptx is None or isinstance(ptx, Unavailable):
        return None
    try:
        path = Path(ptx.path) if ptx.path else scratch_file(ptx.name, ptx.text)
    except OSError as error:
        tell(ls, f"The PTX could not be written to a file: {error}. Run `nvcc -ptx -lineinfo`.")
        return None
    start = types.Position(ptx.line - 1, 0)
    show_file(ls, path, f"The PTX is in {path}, at line {ptx.line}.", types.Range(start, start))
    return {"uri": path.as_uri(), "line": start.line}
