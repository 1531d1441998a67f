"""Finds the files around a document, and notices when they change."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable

from lsprotocol import types

from ptxfit.settings.files import PROJECT_FILES, ProjectSettings, settings_around, settings_in
from ptxfit_server.lsp.uris import path_of

_log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0


def surroundings_at(uri: str, root: str | None) -> ProjectSettings:
    """A buffer that is no file takes the workspace's project."""
    if path := path_of(uri):
        return settings_around(path)
    return settings_in(root) if root and os.path.isabs(root) else ProjectSettings()


def folders_near(uri: str, root: str | None) -> list[str]:
    folders = os.path.dirname(path_of(uri) or ""), root or ""
    return [each for each in folders if os.path.isabs(each)]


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
