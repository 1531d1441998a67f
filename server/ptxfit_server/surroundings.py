"""Finds the files around a document, and notices when they change."""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from lsprotocol import types

from ptxfit.settings.files import PROJECT_FILES, Surroundings, surroundings_in, surroundings_of

_log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_FILE_URI = re.compile(r"file:(?://(?:localhost)?|(?P<share>//[^/]++)|)(?P<path>/[^?#]*+)", re.I)
_DRIVE = re.compile(r"/[A-Za-z]:")


def surroundings_at(uri: str, root: str | None) -> Surroundings:
    """A buffer that is no file takes the workspace's project."""
    if path := path_of(uri):
        return surroundings_of(path)
    return surroundings_in(root) if root and os.path.isabs(root) else Surroundings()


def folders_near(uri: str, root: str | None) -> list[str]:
    folders = os.path.dirname(path_of(uri) or ""), root or ""
    return [each for each in folders if os.path.isabs(each)]


def path_of(uri: str | None) -> str | None:
    """None for what this machine cannot open, such as a Windows drive or share on Linux."""
    found = _FILE_URI.match(uri or "")
    if found is None or (found["share"] and os.name != "nt"):
        return None
    path = unquote((found["share"] or "") + found["path"], errors="surrogateescape")
    if _DRIVE.match(path):
        path = path[1].lower() + path[2:]
    return path.replace("/", os.sep) if os.path.isabs(path) and "\0" not in path else None


def watch_registration() -> types.Registration:
    watchers = [types.FileSystemWatcher(f"**/{name}") for name in PROJECT_FILES]
    options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
    return types.Registration("ptxfit-files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)


async def poll(look: Callable[[], Awaitable[None]]) -> None:
    """Neovim on Linux watches no files, and no editor watches those outside its workspace."""
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        try:
            await look()
        except Exception:
            _log.exception("The settings files could not be checked for changes.")
