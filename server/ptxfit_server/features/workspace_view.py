"""The workspace's kernels, for our own clients' lists and as symbols for any editor."""

import asyncio
import contextlib
import itertools
import os
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lsprotocol import types

from ptxfit_server.features.common import Json
from ptxfit_server.lsp.client import failure
from ptxfit_server.lsp.uris import path_of, uri_of
from ptxfit_server.session.server import Server

if TYPE_CHECKING:
    from ptxfit.inputs.workspace.merging import DefinedKernels
    from ptxfit.inputs.workspace.rows import KernelRow

_MOST_SYMBOLS = 1000
_SECONDS_FOR_SYMBOLS = 3
_ORIGINS = {
    "open": "",
    "compiled": "",
    "build": "from the build",
    "estimate": "estimated",
    "text": "not built",
}
_NOT_ALLOWED = {
    "untrusted": "CUDA is not compiled, as this workspace is not trusted.",
    "refused": "CUDA is not compiled, as the setting compileCuda is off.",
    "undecided": "To let ptxfit compile CUDA, turn on the setting compileCuda.",
}

# A client may still have the revisions of a server that has since been restarted.
_revisions = itertools.count(time.time_ns() // 1000)
_sent: dict[int, tuple["DefinedKernels", int]] = {}
"""The revision of each list that a client may have, by the list's identity."""


async def workspace_request(ls: Server, params: Any) -> object:
    """Return the files, the worst first. One whose revision is among `known` is only that number.

    With `waits` the answer comes once all is read, and else a notification says when to ask again.
    """
    workspace = ls.all_kernels()
    if getattr(params, "listsAnew", False):
        workspace.closed.look_again(lists_anew=True)
    if getattr(params, "waits", False):
        await workspace.closed.finish()
    else:
        workspace.is_followed = True
    is_reading, files = workspace.closed.is_reading, await workspace.kernels()
    sent = {id(each): _sent.get(id(each)) or (each, next(_revisions)) for each in files}
    _sent.clear()
    _sent.update(sent)
    known, names = set(getattr(params, "known", ())), _Names(ls)
    about = {"isReading": is_reading, "toCompile": len(workspace.lacking_figures())}

    def answer() -> object:
        listed = [at if at in known else _file(each, at, names) for each, at in sent.values()]
        return ls.protocol.prepared(about | {"files": listed})

    return await asyncio.to_thread(answer)


async def compile_request(ls: Server, params: Any) -> None:
    """Compile the file of `uri`, or with none every file that lacks fresh and exact figures."""
    workspace = ls.all_kernels()
    await workspace.closed.finish()
    await workspace.kernels()
    chosen = path_of(getattr(params, "uri", None))
    paths = [os.path.realpath(chosen)] if chosen else workspace.lacking_figures()
    refusals: dict[str, str] = {}
    for path in paths:
        if (around := workspace.settings_of(path)) is None:
            refusals[path] = "That file is not in the workspace. Open it for its figures."
        elif around.consent != "given" and not path.lower().endswith(".ptx"):
            refusals[path] = _NOT_ALLOWED[around.consent]
    await workspace.compile(each for each in paths if each not in refusals)
    if refusals:
        raise failure(next(iter(refusals.values())))


async def workspace_symbols(ls: Server, params: types.WorkspaceSymbolParams) -> object:
    workspace = ls.all_kernels()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_FOR_SYMBOLS):
            await workspace.closed.finish()
    files, names = await workspace.kernels(), _Names(ls)
    symbols = itertools.islice(_symbols(files, params.query.casefold(), names), _MOST_SYMBOLS)
    return await asyncio.to_thread(lambda: ls.protocol.prepared(list(symbols)))


class _Names:
    """What the editor calls a real path, as its folder may have been opened through a link."""

    def __init__(self, ls: Server) -> None:
        self._open = {each.real_path: each.uri for each in ls.documents.values()}
        self._folders = ls.configuration.workspace_folders

    def of(self, path: str) -> tuple[str, str]:
        """Return the file's URI, and its folder as a list shows it."""
        folder, real = next((e for e in self._real_folders if path.startswith(e[1])), ("", ""))
        shown = path.removeprefix(real)
        uri = self._open.get(path) or uri_of(os.path.join(folder, shown))
        return uri or "", os.path.dirname(shown)

    @cached_property
    def _real_folders(self) -> list[tuple[str, str]]:
        return [(each, os.path.join(os.path.realpath(each), "")) for each in self._folders]


def _file(file: "DefinedKernels", revision: int, names: _Names) -> Json:
    best, (uri, folder) = file.sources[0], names.of(file.path)
    trouble = next((each.trouble for each in file.sources if each.path == file.path), "")
    return {
        "revision": revision,
        "uri": uri,
        "name": os.path.basename(file.path),
        "folder": folder,
        "origin": _ORIGINS[best.origin],
        "trouble": trouble,
        "canCompile": best.origin != "open" and (best.is_stale or best.origin != "compiled"),
        "templates": [{"name": e[0].template, "kernels": [*map(_row, e)]} for e in file.templates],
    }


def _row(row: "KernelRow") -> Json:
    registers, blocks, share = (*row.figures, "", "", "")[:3]
    return {
        "name": row.name,
        "label": row.label,
        "signature": row.signature,
        "line": row.line - 1,
        "column": row.column - 1,
        "status": row.status,
        "registers": registers,
        "blocks": blocks,
        "share": share,
        "gpu": row.gpu,
        "gpus": row.gpus,
        "remarks": " · ".join(row.remarks),
        "doubt": row.doubt,
    }


def _symbols(
    files: Sequence["DefinedKernels"], query: str, names: _Names
) -> Iterator[types.SymbolInformation]:
    """Yield the kernels whose names have the query's letters in order, as editors match them."""
    for file in files:
        uri, _ = names.of(file.path)
        for worst, *_ in file.templates:
            letters = iter(worst.template.casefold())
            if all(each in letters for each in query if not each.isspace()):
                start = types.Position(worst.line - 1, worst.column - 1)
                place = types.Location(uri, types.Range(start, start))
                stale = ["stale"] if worst.status == "stale" else []
                on = [f"on {worst.gpu}"] if worst.gpu else []
                figures = " · ".join([*stale, *worst.figures, *on]) or "kernel"
                yield types.SymbolInformation(
                    location=place,
                    name=worst.template,
                    kind=types.SymbolKind.Function,
                    container_name=figures,
                )
