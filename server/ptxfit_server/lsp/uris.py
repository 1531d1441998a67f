"""From the editor's URIs to paths on this machine, and back."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from pygls.uris import to_fs_path

from ptxfit.syntax.source_lines import names_a_host

_NON_ASCII_ESCAPES = re.compile(r"(?:%[89a-fA-F][0-9a-fA-F])+")


def path_of(uri: str | None) -> str | None:
    """Return the file's path, or None if this machine cannot open it, as Linux cannot `C:/`."""
    # pygls would lose the bytes of a name that is not UTF-8, and take localhost for a share.
    uri = _NON_ASCII_ESCAPES.sub(lambda run: unquote(run[0], errors="surrogateescape"), uri or "")
    path = to_fs_path(uri.replace("://localhost/", ":///", 1)) or ""
    return path if os.path.isabs(path) and not path.startswith("//") and "\0" not in path else None


def uri_of(path: str) -> str | None:
    """Return None for a relative path, and for one on another machine, which a file may name."""
    return Path(path).as_uri() if os.path.isabs(path) and not names_a_host(path) else None
