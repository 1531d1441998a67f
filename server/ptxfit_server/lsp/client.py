"""What the editor says that it supports, and what it takes to talk to it."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from lsprotocol import types
from lsprotocol.types import MessageType
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from ptxfit.wording import printable
from ptxfit_server.lsp.markup import Markup

_log = logging.getLogger(__name__)

# LSP has no capability for images. VS Code shows them under each of its names.
_SHOW_IMAGES = ("visual studio code", "code-server", "code - oss", "vscodium", "vscode", "cursor")


def client_can(server: LanguageServer, capability: str) -> Any:
    """Return the capability at a path such as "workspace.configuration", or None if unstated."""
    return get_capability(server.client_capabilities, capability)


class Looks(NamedTuple):
    """What an editor can show, which decides how much goes into a hint and a hover."""

    images: bool = False
    lenses: bool = False
    panel: bool = False
    is_neovim: bool = False


def looks_of(params: types.InitializeParams) -> Looks:
    def stated(key: str, otherwise: bool) -> bool:
        own = params.capabilities.experimental
        return own[key] if isinstance(own, dict) and isinstance(own.get(key), bool) else otherwise

    name = (params.client_info.name if params.client_info else "").lower()
    images, is_neovim = stated("hoverImages", name.startswith(_SHOW_IMAGES)), name == "neovim"
    # Neovim states the capability, but shows no lens unless a plugin asks for them.
    has_lenses = get_capability(params.capabilities, "text_document.code_lens") is not None
    lenses = stated("codeLenses", has_lenses and not is_neovim)
    return Looks(images, lenses, stated("kernelPanel", images), is_neovim)


def workspace_trust(server: LanguageServer) -> bool | None:
    """Return whether the workspace is trusted, or None if the editor has no such notion."""
    stated = client_can(server, "experimental")
    trust = stated.get("trustedWorkspace") if isinstance(stated, dict) else None
    return trust if isinstance(trust, bool) else None


def markup_for(formats: Sequence[types.MarkupKind], with_images: bool = False) -> Markup:
    if types.MarkupKind.Markdown in formats:
        return Markup(types.MarkupKind.Markdown, with_images)
    return Markup(types.MarkupKind.PlainText)


def inert(message: str) -> str:
    """VS Code makes a link of `[text](command:...)` in a message, which may quote a user's file."""
    return message.replace("](", "] (")


def tell(ls: LanguageServer, message: str, level: MessageType = MessageType.Info) -> str:
    ls.window_show_message(types.ShowMessageParams(level, inert(message)))
    return message


def log(server: LanguageServer, message: str) -> None:
    server.window_log_message(types.LogMessageParams(MessageType.Warning, printable(message)))


def refresh_hints(server: LanguageServer) -> None:
    if client_can(server, "workspace.inlay_hint.refresh_support"):
        server.workspace_inlay_hint_refresh(None).add_done_callback(log_refusal)


def refresh_lenses(server: LanguageServer) -> None:
    if client_can(server, "workspace.code_lens.refresh_support"):
        server.workspace_code_lens_refresh(None).add_done_callback(log_refusal)


def failure(message: str) -> JsonRpcException:
    """Return an error for a request, which the editor shows to the user."""
    return JsonRpcException(inert(message), types.LSPErrorCodes.RequestFailed.value)


def is_refusal(error: BaseException | None) -> bool:
    """Return whether the error is our answer to a request, and so no fault of the server."""
    codes = types.LSPErrorCodes.RequestFailed, types.ErrorCodes.InvalidParams
    return isinstance(error, JsonRpcException) and error.code in codes


def log_refusal(request: Future[Any]) -> None:
    if not request.cancelled() and (error := request.exception()) is not None:
        _log.warning("The editor refused a request: %s", error)
