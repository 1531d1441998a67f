"""An LSP client that does so little that its times are the server's."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Self

from machine import peak_megabytes, resident_megabytes

Json = dict[str, Any]
_CAPABILITIES = {
    "workspace": {"inlayHint": {"refreshSupport": True}},
    "textDocument": {"hover": {"contentFormat": ["markdown"]}},
}
_SCREEN = 60
_UNREAD = "not to be decoded"


class Server:
    """With an empty cache."""

    def __init__(
        self, register_source: str = "auto", folder: Path | None = None, **variables: str
    ) -> None:
        self._cache = tempfile.TemporaryDirectory()
        self._process = subprocess.Popen(
            [Path(sys.executable).with_name("ptxfit-server")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PTXFIT_CACHE_DIR": self._cache.name} | variables,
        )
        self._ids = itertools.count()
        self.published: dict[str, Json] = {}
        self.has_long_reply = False
        self.refreshes = 0
        options = {"registerSource": register_source, "compileCuda": True}
        client = {"name": "Visual Studio Code"}
        about = {"clientInfo": client, "rootUri": folder and folder.as_uri()}
        self.ask(
            "initialize", about | {"capabilities": _CAPABILITIES, "initializationOptions": options}
        )
        self.tell("initialized", {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ask("shutdown", None)
        self.tell("exit", None)
        self._process.communicate()
        self._cache.cleanup()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def megabytes(self) -> float:
        return resident_megabytes(self._process.pid)

    @property
    def peak_megabytes(self) -> float:
        return peak_megabytes(self._process.pid)

    def tell(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    def ask(self, method: str, params: object) -> Any:
        self._send({"id": (number := next(self._ids)), "method": method, "params": params})
        while "method" in (message := self.receive()) or message["id"] != number:
            pass
        return message["result"]

    def ask_without_waiting(self, method: str, params: object) -> None:
        """The reply sets `has_long_reply` and is not decoded, which would take the client long."""
        self.has_long_reply = False
        self._send({"id": _UNREAD, "method": method, "params": params})

    def receive(self) -> Json:
        stream = self._process.stdout
        headers = dict(each.split(b": ") for each in iter(lambda: stream.readline().strip(), b""))
        body = stream.read(int(headers[b"Content-Length"]))
        if _UNREAD.encode() in body[:100]:
            self.has_long_reply = True
            return {"id": _UNREAD}
        message = json.loads(body)
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        elif "method" in message and "id" in message:
            self.refreshes += message["method"] == "workspace/inlayHint/refresh"
            self._send({"id": message["id"], "result": None})
        return message

    def _send(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()


class Tab:
    """An open document. Lines count from 0."""

    _numbers = itertools.count()

    def __init__(self, server: Server, text: str, cuda_file: Path | None = None) -> None:
        self._server = server
        self._version = 1
        uri = cuda_file.as_uri() if cuda_file else f"untitled:{next(self._numbers)}"
        self._document = {"uri": uri}
        item = self._document | {
            "languageId": "cuda" if cuda_file else "ptx",
            "version": 1,
            "text": text,
        }
        server.tell("textDocument/didOpen", {"textDocument": item})

    @property
    def has_diagnostics(self) -> bool:
        """Those of its newest text."""
        published = self._server.published.get(self._document["uri"], {})
        return published.get("version") == self._version

    def diagnostics(self) -> list[Json]:
        while not self.has_diagnostics:
            self._server.receive()
        return self._server.published[self._document["uri"]]["diagnostics"]

    def replace(self, start: tuple[int, int], end: tuple[int, int], text: str) -> None:
        self._version += 1
        change = {"range": {"start": _position(*start), "end": _position(*end)}, "text": text}
        document = self._document | {"version": self._version}
        self._server.tell(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
        )

    def hints(self, line: int, lines: int = _SCREEN) -> list[str]:
        span = {"start": _position(line, 0), "end": _position(line + lines, 0)}
        params = {"textDocument": self._document, "range": span}
        return [each["label"] for each in self._server.ask("textDocument/inlayHint", params)]

    def hover(self, line: int, column: int) -> str:
        params = {"textDocument": self._document, "position": _position(line, column)}
        return self._server.ask("textDocument/hover", params)["contents"]["value"]

    def ask_about_all_of_it(self, method: str) -> None:
        span = {"start": _position(0, 0), "end": _position(2**30, 0)}
        self._server.ask_without_waiting(method, {"textDocument": self._document, "range": span})

    def close(self) -> None:
        self._server.tell("textDocument/didClose", {"textDocument": self._document})


def _position(line: int, character: int) -> Json:
    return {"line": line, "character": character}
