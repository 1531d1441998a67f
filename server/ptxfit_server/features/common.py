"""What several features do alike."""

from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from ptxfit.findings import Unavailable
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup
from ptxfit.wording import quoted
from ptxfit_server.lsp.client import client_can, failure
from ptxfit_server.lsp.edits import EditWriter
from ptxfit_server.lsp.text import Text
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

Json = dict[str, object]

SWEEP_COMMAND, LISTING_COMMAND, PTX_COMMAND = "ptxfit.sweep", "ptxfit.machineCode", "ptxfit.ptx"

# An `mma` with its operands is longer than any screen is wide.
_LAST_VISIBLE_COLUMN = 100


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


def line_hint(text: Text, line: int, label: str, data: object) -> types.InlayHint:
    """Return a hint after the line, or before it if it is long."""
    code = text.line(line).rstrip()
    is_visible = len(code) < _LAST_VISIBLE_COLUMN
    column = len(code) if is_visible else len(code) - len(code.lstrip())
    return types.InlayHint(
        text.position(line, column + 1),
        label,
        padding_left=is_visible,
        padding_right=not is_visible,
        data=data,
    )


def shows_spills(kernel: AnalyzedKernel) -> bool:
    is_wanted = not kernel.resources.is_debug and "spills" not in kernel.chosen.settings.ignore
    return is_wanted and bool(kernel.fits) and kernel.worst_fit.spilled > 0
