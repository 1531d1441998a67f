"""Has the editor open text of ours. LSP opens only files, so it goes to one that lasts as we do."""

import zlib
from pathlib import Path

from lsprotocol import types

from ptxfit_server.client import client_can, log_refusal, tell
from ptxfit_server.server import Server


def scratch_file(ls: Server, name: str, text: str) -> Path:
    """Raises OSError."""
    # An editor would not read a file again that it has open.
    path = Path(ls.scratch_folder, f"{zlib.crc32(text.encode(errors='replace')):08x}", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8", "replace", newline="")
    return path


def show_file(ls: Server, path: Path, otherwise: str, selection: types.Range | None = None) -> None:
    if client_can(ls, "window.show_document.support"):
        params = types.ShowDocumentParams(path.as_uri(), take_focus=True, selection=selection)
        ls.window_show_document(params).add_done_callback(log_refusal)
    else:
        tell(ls, otherwise)
