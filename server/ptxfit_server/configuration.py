"""The editor's settings, by whichever of LSP's three routes they come."""

import asyncio
import logging
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple, get_args

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from ptxfit.settings.declaration import EDITOR_SETTINGS, PressureHints, Settings
from ptxfit.settings.reading import read_settings
from ptxfit.toolchain.search import FoundTools, find_ptxas
from ptxfit.wording import quoted
from ptxfit_server.client import client_can, inert, workspace_trust
from ptxfit_server.lsp.uris import path_of
from ptxfit_server.surroundings import folders_near

_log = logging.getLogger(__name__)

_SECTION = "ptxfit"
_PATIENCE_SECONDS = 5
_PRESSURE_HINTS: dict[str, PressureHints] = {each: each for each in get_args(PressureHints)}
# They share the section, but are no settings of the analysis.
_OTHER_KEYS = (*(each.editor_key for each in EDITOR_SETTINGS), "trace")


class EditorSettings(NamedTuple):
    settings: Settings
    ptxas_path: str | None
    pressure_hints: PressureHints = "peaks"
    compiles_cuda: bool = False
    is_untrusted: bool = False
    is_undecided: bool = False
    """Neither the user nor the editor has said whether to compile."""

    def find_ptxas(self, find: Callable[[str | None, str], FoundTools] = find_ptxas) -> FoundTools:
        return find(self.ptxas_path, "the setting ptxfit.ptxasPath")


class Configuration:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._initial: dict[str, object] = {}
        self._pushed: dict[str, object] = {}
        self._complaints: dict[str, list[str]] = {}

    def take_initial(self, options: object) -> None:
        self._initial = _stated(options.get(_SECTION, options) if isinstance(options, dict) else {})

    def take_pushed(self, settings: object) -> None:
        self._pushed = _stated(settings.get(_SECTION) if isinstance(settings, dict) else {})

    def forget(self, uri: str) -> None:
        self._complaints.pop(uri, None)

    async def settings_for(self, uri: str) -> EditorSettings:
        of_the_file, of_the_user = await self._pull(uri)
        given = self._initial | self._pushed | of_the_file
        ours = {key: value for key, value in given.items() if key not in _OTHER_KEYS}
        settings, complaints = read_settings(ours, "editor_key")
        if folders := folders_near(uri, self.workspace_folder_of(uri)):
            settings = settings.seen_from(folders[-1])
        # What holds for one file or folder alone is likely the workspace's, and picks no program.
        own = self._initial | self._pushed | of_the_user
        ptxas_path, consent = own.get("ptxasPath"), own.get("compileCuda")
        if not isinstance(consent, bool | None):
            complaints.append(f"compileCuda: expected true or false, not {quoted(consent)}.")
        wanted = given.get("pressureHints", "peaks")
        hints = _PRESSURE_HINTS.get(str(wanted).strip().lower())
        if hints is None:
            complaints.append(f"pressureHints: expected off, peaks or all, not {quoted(wanted)}.")
        already_shown = {each for shown in self._complaints.values() for each in shown}
        self._complaints[uri] = complaints
        for complaint in complaints:
            if complaint not in already_shown:
                message = f"ptxfit ignores one of the editor's settings. {inert(complaint)}"
                self._server.window_show_message(
                    types.ShowMessageParams(types.MessageType.Warning, message)
                )
        path = None if ptxas_path is None else str(ptxas_path)
        is_trusted = workspace_trust(self._server)
        compiles = (
            bool(is_trusted) if consent is None else consent is True and is_trusted is not False
        )
        is_undecided = consent is None and is_trusted is None
        return EditorSettings(
            settings, path, hints or "peaks", compiles, is_trusted is False, is_undecided
        )

    def workspace_folder_of(self, uri: str) -> str | None:
        workspace = self._server.workspace
        # By path, since one folder has many spellings as a URI.
        path, folders = path_of(uri) or "", (path_of(e.uri) for e in workspace.folders.values())
        around = (each for each in folders if each and path.startswith(os.path.join(each, "")))
        return max(around, key=len, default=None) or path_of(workspace.root_uri)

    async def _pull(self, uri: str) -> tuple[dict[str, object], dict[str, object]]:
        if not client_can(self._server, "workspace.configuration"):
            return {}, {}
        params = types.ConfigurationParams(
            [types.ConfigurationItem(scope, _SECTION) for scope in (uri, None)]
        )
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                answers = await self._server.workspace_configuration_async(params)
        except (TimeoutError, JsonRpcException) as error:
            _log.warning("The editor did not give its settings: %r", error)
            return {}, {}
        return (_stated(answers[0]), _stated(answers[-1])) if answers else ({}, {})


def _stated(section: object) -> dict[str, object]:
    """Null is every setting's default, and no choice."""
    items = section.items() if isinstance(section, Mapping) else ()
    return {str(key): value for key, value in items if value is not None}
