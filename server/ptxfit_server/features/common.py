"""What several features do alike."""

from collections.abc import Sequence
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from ptxfit.findings import Unavailable
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup
from ptxfit.model.ptx import SourceLine
from ptxfit.wording import quoted
from ptxfit_server.lsp.client import client_can, failure
from ptxfit_server.lsp.edits import EditWriter
from ptxfit_server.lsp.text import Text
from ptxfit_server.lsp.uris import uri_of
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

Json = dict[str, object]

SWEEP_COMMAND, LISTING_COMMAND, PTX_COMMAND = "ptxfit.sweep", "ptxfit.machineCode", "ptxfit.ptx"
DETAILS_COMMAND, PEAK_COMMAND = "ptxfit.details", "ptxfit.peak"

# An `mma` with its operands is longer than any screen is wide.
_LAST_VISIBLE_COLUMN = 100
# A kernel's three figures then end by column 88, which a window of 1,280 pixels shows.
_LONGEST_LINE_BEFORE_FIGURES = 52


def writer_for(ls: LanguageServer, snapshot: Snapshot) -> EditWriter:
    takes_versions = bool(client_can(ls, "workspace.workspace_edit.document_changes"))
    return EditWriter(snapshot.uri, snapshot.text, snapshot.version, takes_versions)


def no_kernel(kernel_id: str) -> Unavailable:
    return Unavailable(f"This file has no kernel {quoted(kernel_id)}.")


def text_in(params: Any, key: str) -> str:
    """Return a string among the parameters of one of our own requests."""
    if not isinstance(value := getattr(params, key, None), str):
        raise JsonRpcInvalidParams(f"Expected a string for {key}.")
    return value


async def named_group(ls: Server, params: Any) -> tuple[Document, Snapshot, KernelGroup]:
    """Find the kernel that one of our own requests names, or refuse the request."""
    kernel_id, document = text_in(params, "kernel"), ls.documents.get(text_in(params, "uri"))
    snapshot = document and await document.snapshot()
    if document and snapshot and (group := snapshot.group(kernel_id)):
        return document, snapshot, group
    raise failure(no_kernel(kernel_id).reason)


def kernel_arguments(command: str, arguments: Sequence[Any]) -> tuple[str, str]:
    """Return the URI and the kernel that a command is for, or refuse the command."""
    if len(arguments) != 2:
        raise JsonRpcInvalidParams(f"{command} takes a document's URI and a kernel's name.")
    return str(arguments[0]), str(arguments[1])


def line_hint(
    text: Text, line: int, label: str, data: object, *, is_of_a_kernel: bool = False
) -> types.InlayHint:
    """Return a hint after the line, or before it if it would be out of sight there."""
    code = text.line(line).rstrip()
    room = _LONGEST_LINE_BEFORE_FIGURES if is_of_a_kernel else _LAST_VISIBLE_COLUMN - 1

    def fits(length: int) -> bool:
        return length <= room and len(code[:length].expandtabs(4)) <= room

    indent, is_after = len(code) - len(code.lstrip()), fits(len(code))
    column = len(code) if is_after else indent if fits(indent) else 0
    position = text.position(line, column + 1)
    return types.InlayHint(
        position, label, padding_left=is_after, padding_right=not is_after, data=data
    )


def location_of(place: SourceLine, snapshot: Snapshot) -> types.Location | None:
    """Return the start of a line, unless its file is none that an editor should open."""
    start = types.Position(max(place.line - 1, 0), 0)
    if place.file in ("", snapshot.analysis.real_path):
        return types.Location(snapshot.uri, types.Range(start, start))
    uri = uri_of(place.file)
    return None if uri is None else types.Location(uri, types.Range(start, start))


def shows_spills(kernel: AnalyzedKernel) -> bool:
    is_wanted = not kernel.resources.is_debug and "spills" not in kernel.chosen.settings.ignore
    return is_wanted and bool(kernel.fits) and kernel.worst_fit.spilled > 0
