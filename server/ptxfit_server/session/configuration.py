"""The editor's settings, by whichever of LSP's three routes they come."""

import asyncio
import logging
from collections.abc import Mapping
from os.path import join
from typing import NamedTuple, get_args

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from ptxfit.inputs.base import Consent
from ptxfit.settings.declaration import EDITOR_SETTINGS, PressureHints, Settings
from ptxfit.settings.reading import read_settings
from ptxfit.wording import quoted
from ptxfit_server.lsp.client import client_can, tell, workspace_trust
from ptxfit_server.lsp.uris import path_of

_log = logging.getLogger(__name__)

_SECTION = "ptxfit"
_PATIENCE_SECONDS = 5
_PRESSURE_HINTS: dict[str, PressureHints] = {each: each for each in get_args(PressureHints)}
# They share the section, but are no settings of the analysis.
_OTHER_KEYS = (*(each.editor_key for each in EDITOR_SETTINGS), "trace")


class EditorSettings(NamedTuple):
    settings: Settings
    ptxas_path: str | None
    pressure_hints: PressureHints
    consent: Consent


class Configuration:
    def __init__(self, server: LanguageServer) -> None:
        self.picks = Settings()
        """What the user has chosen in our own clients' pickers."""
        self.folders_have_changed = False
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

    async def settings_for(self, uri: str, folder: str | None) -> EditorSettings:
        """Return the settings of a document, whose relative paths start from `folder`."""
        of_the_file, of_the_user = await self._pull(uri)
        given = self._initial | self._pushed | of_the_file
        ours = {key: value for key, value in given.items() if key not in _OTHER_KEYS}
        settings, complaints = read_settings(ours, "editor_key")
        if folder is not None:
            settings = settings.seen_from(folder)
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
        for complaint in (each for each in complaints if each not in already_shown):
            message = f"ptxfit ignores one of the editor's settings. {complaint}"
            tell(self._server, message, types.MessageType.Warning)
        path = None if ptxas_path is None else str(ptxas_path)
        trust = workspace_trust(self._server)
        return EditorSettings(settings, path, hints or "peaks", _consent(consent, trust))

    def workspace_folder_of(self, path: str | None) -> str | None:
        """Return the workspace folder that holds a file, or else the only one.

        A buffer that is no file takes the first. A file outside several folders has none.
        """
        folders = self._folders()
        around = (each for each in folders if each and path and path.startswith(join(each, "")))
        fallback = folders[0] if path is None or len(folders) == 1 else None
        return max(around, key=len, default=fallback)

    @property
    def workspace_folders(self) -> list[str]:
        """Those that are on this machine."""
        return list(filter(None, self._folders()))

    def _folders(self) -> list[str | None]:
        workspace = self._server.workspace
        # By path, since one folder has many spellings as a URI.
        root = None if self.folders_have_changed else workspace.root_uri
        return list(map(path_of, [each.uri for each in workspace.folders.values()] or [root]))

    async def _pull(self, uri: str) -> tuple[dict[str, object], dict[str, object]]:
        if not client_can(self._server, "workspace.configuration"):
            return {}, {}
        items = [types.ConfigurationItem(scope, _SECTION) for scope in (uri, None)]
        params = types.ConfigurationParams(items)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                answers = await self._server.workspace_configuration_async(params)
        except (TimeoutError, JsonRpcException) as error:
            _log.warning("The editor did not give its settings: %r", error)
            return {}, {}
        return (_stated(answers[0]), _stated(answers[-1])) if answers else ({}, {})


def _consent(setting: object, is_trusted: bool | None) -> Consent:
    if is_trusted is False:
        return "untrusted"
    if setting is None:
        return "given" if is_trusted else "undecided"
    return "given" if setting is True else "refused"


def _stated(section: object) -> dict[str, object]:
    """Null is every setting's default, and no choice."""
    items = section.items() if isinstance(section, Mapping) else ()
    return {str(key): value for key, value in items if value is not None}
