"""Has the editor open text of ours. LSP opens only files, so it goes to one that lasts as we do."""

import os
import tempfile
import zlib
from functools import cache
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit_server.lsp.client import client_can, log_refusal, tell


def scratch_file(name: str, text: str) -> Path:
    """Write the text to a file of this name, and return its path. Raises OSError."""
    if not os.path.isdir(_scratch_folder().name):  # The system has cleaned it away.
        _scratch_folder.cache_clear()
    # An editor would not read a file again that it has open.
    path = Path(_scratch_folder().name, f"{zlib.crc32(text.encode(errors='replace')):08x}", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8", "replace", newline="")
    return path


def show_file(
    ls: LanguageServer, path: Path, otherwise: str, selection: types.Range | None = None
) -> None:
    """Open the file in the editor, or if that cannot be done, say `otherwise`."""
    _show(ls, path.as_uri(), otherwise, selection)


def show_location(ls: LanguageServer, location: types.Location, otherwise: str) -> None:
    _show(ls, location.uri, otherwise, location.range)


def _show(ls: LanguageServer, uri: str, otherwise: str, selection: types.Range | None) -> None:
    if client_can(ls, "window.show_document.support"):
        params = types.ShowDocumentParams(uri, take_focus=True, selection=selection)
        ls.window_show_document(params).add_done_callback(log_refusal)
    else:
        tell(ls, otherwise)


@cache
def _scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    """Python removes it as it exits."""
    return tempfile.TemporaryDirectory(prefix="ptxfit-", ignore_cleanup_errors=True)
