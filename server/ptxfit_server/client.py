"""What the editor says that it supports."""

from typing import Any

from pygls.lsp.server import LanguageServer


def client_can(server: LanguageServer, capability: str) -> Any:
    """The value at a dotted path such as "workspace.configuration"; None if it is not stated."""
    value: Any = server.client_capabilities
    for name in capability.split("."):
        value = None if value is None else getattr(value, name)
    return value
