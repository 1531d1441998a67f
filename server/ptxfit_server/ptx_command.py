"""The command that opens a source file's PTX at the matching line."""

from pathlib import Path

from lsprotocol import types

from ptxfit_server.client import tell
from ptxfit_server.server import Server
from ptxfit_server.showing import scratch_file, show_file
from ptxfit_server.source_file import SourceFile


async def show_ptx(ls: Server, file: SourceFile, line: int) -> dict[str, object] | None:
    """Where it is. Both lines count from 0."""
    if isinstance(ptx := await file.ptx_at(line + 1), str):
        tell(ls, ptx)
        return None
    try:
        path = Path(ptx.path) if ptx.path else scratch_file(ls, ptx.name, ptx.text)
    except OSError as error:
        tell(ls, f"The PTX could not be written to a file: {error}. Run `nvcc -ptx -lineinfo`.")
        return None
    start = types.Position(ptx.line - 1, 0)
    show_file(ls, path, f"The PTX is in {path}, at line {ptx.line}.", types.Range(start, start))
    return {"uri": path.as_uri(), "line": start.line}
