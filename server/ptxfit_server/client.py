"""What the editor says that it supports, and what it takes to talk to it."""

import logging
from concurrent.futures import Future
from typing import Any

from pygls.lsp.server import LanguageServer

_log = logging.getLogger(__name__)


def client_can(server: LanguageServer, capability: str) -> Any:
    """The value at a dotted path such as "workspace.configuration"; None if it is not stated."""
    value: Any = server.client_capabilities
    for name in capability.split("."):
        value = None if value is None else getattr(value, name)
    return value


def takes_versions(server: LanguageServer) -> bool:
    """Whether an edit may name the version of the text that it is for."""
    return bool(client_can(server, "workspace.workspace_edit.document_changes"))


def inert(message: str) -> str:
    """VS Code makes a link of `[text](command:...)` in a message, which may quote a user's file."""
    return message.replace("](", "] (")


def log_refusal(request: Future[Any]) -> None:
    if not request.cancelled() and (error := request.exception()) is not None:
        _log.warning("The editor refused a request: %s", error)
