"""Opens a file in the server, asks all that an editor would, edits it and asks again."""

import itertools
import json
import queue
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_LANGUAGES = {".ptx": "ptx", ".cu": "cuda", ".cuh": "cuda", ".py": "python"}
_CAPABILITIES = {
    "workspace": {"inlayHint": {"refreshSupport": True}},
    "textDocument": {"hover": {"contentFormat": ["markdown"]}},
    "window": {"workDoneProgress": True},
}
# Longer than the server's longest pause before it starts a tool.
_QUIET_SECONDS = 2.5
_MOST_KERNELS, _MOST_HINTS, _PLACES = 2, 30, 6
_SCRATCH_FOLDER = re.compile(r"ptxfit-\w{8}/")
_OF_A_WHOLE_FILE = ("documentSymbol", "foldingRange", "documentLink", "semanticTokens/full")


def replies_about(path: Path) -> str:
    """Return the replies about the file, and about the CUDA headers beside it."""
    client = _Client()
    paths = [path, *(sorted(path.parent.rglob("*.cuh")) if path.suffix == ".cu" else ())]
    texts = {each.resolve().as_uri(): each.read_text(errors="replace") for each in paths}
    for (uri, text), each in zip(texts.items(), paths, strict=True):
        item = {"uri": uri, "languageId": _LANGUAGES[each.suffix], "version": 1, "text": text}
        client.tell("textDocument/didOpen", {"textDocument": item})
    replies = [each for uri, text in texts.items() for each in _all_replies(client, uri, text)]

    client.ask("ptxfit/pick", {"gpus": ["H100", "A100"], "threads": 100})
    for uri, text in texts.items():
        document = {"uri": uri, "version": 2}
        change = {"textDocument": document, "contentChanges": [{"text": f"\n{text}"}]}
        client.tell("textDocument/didChange", change)
    replies += (each for uri in texts for each in _figures(client, uri))
    client.close()
    return _SCRATCH_FOLDER.sub("", json.dumps([*replies, sorted(client.messages)], indent=1))


def _figures(client: "_Client", uri: str) -> Iterator[object]:
    """Yield the hints, their tooltips, the diagnostics and the kernels, once the tools are done."""
    whole = {"textDocument": {"uri": uri}, "range": _lines(0, 10**6)}
    for _ in range(2):  # Hints can ask for machine code.
        client.wait_until_quiet()
        hints = client.ask("textDocument/inlayHint", whole)
    yield hints
    yield [client.ask("inlayHint/resolve", each) for each in hints[:_MOST_HINTS] if "data" in each]
    yield client.diagnostics.get(uri)
    yield client.ask("ptxfit/kernels", {"uri": uri})


def _all_replies(client: "_Client", uri: str, text: str) -> Iterator[object]:
    *figures, overview = _figures(client, uri)
    yield from (*figures, overview, client.ask("ptxfit/gpus", {"uri": uri})[:3])
    document = {"textDocument": {"uri": uri}}
    yield from (client.ask(f"textDocument/{each}", document) for each in _OF_A_WHOLE_FILE)
    for kernel in overview["kernels"][:_MOST_KERNELS]:
        about, name = {"uri": uri, "kernel": kernel["name"]}, kernel["nameRange"]
        for method in ("blockSizes", "recordBlockSize", "sweep", "details", "machineCode"):
            yield client.ask(f"ptxfit/{method}", about | {"threads": "16x16"})
        for command in ("ptxfit.sweep", "ptxfit.machineCode"):
            yield client.run(command, uri, kernel["name"])
        yield client.ask("textDocument/hover", document | {"position": name["start"]})
        yield client.actions(uri, name["start"]["line"])
    client.wait_until_quiet()
    lines = text.split("\n")
    for line in range(len(lines) // _PLACES, len(lines), len(lines) // _PLACES + 1):
        words = [each.start() for each in re.finditer(r"[\w%]", lines[line])] or [0]
        for column in (words[0], words[len(words) // 2]):
            place = document | {"position": {"line": line, "character": column}}
            if "is being built" in str(client.ask("textDocument/hover", place)):
                client.wait_until_quiet()
            yield from (client.ask(f"textDocument/{e}", place) for e in ("hover", "definition"))
        yield client.actions(uri, line)
        yield client.run("ptxfit.ptx", uri, line)


def _lines(first: int, last: int) -> Json:
    return {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}}


class _Client:
    def __init__(self) -> None:
        self.diagnostics: dict[str, Json] = {}
        self.messages: set[str] = set()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "ptxfit_server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._ids = itertools.count()
        self._in_progress: set[str] = set()
        self._received = queue.SimpleQueue[Json]()
        threading.Thread(target=self._listen, daemon=True).start()
        options = {"initializationOptions": {"compileCuda": True}}
        self.ask("initialize", {"capabilities": _CAPABILITIES} | options)
        self.tell("initialized", {})

    def tell(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    def ask(self, method: str, params: object) -> Any:
        self._send({"id": (number := next(self._ids)), "method": method, "params": params})
        while "method" in (message := self._receive(300)) or message["id"] != number:
            pass
        return message.get("error") or message["result"]

    def run(self, command: str, *arguments: object) -> object:
        return self.ask("workspace/executeCommand", {"command": command, "arguments": arguments})

    def actions(self, uri: str, line: int) -> object:
        """Ask twice, as a menu leaves out the fixes that are not measured in time."""
        params = {"textDocument": {"uri": uri}, "range": _lines(line, line)}
        params["context"] = {"diagnostics": []}
        self.ask("textDocument/codeAction", params)
        while self._in_progress:
            self._receive(300)
        return self.ask("textDocument/codeAction", params)

    def wait_until_quiet(self) -> None:
        while True:
            try:
                self._receive(_QUIET_SECONDS)
            except queue.Empty:
                if not self._in_progress:
                    return

    def close(self) -> None:
        self.ask("shutdown", None)
        self.tell("exit", None)
        self._process.wait()

    def _receive(self, seconds: float) -> Json:
        message = self._received.get(timeout=seconds)
        method, params = message.get("method"), message.get("params")
        if method and "id" in message:
            self._send({"id": message["id"], "result": None})
        if method == "textDocument/publishDiagnostics":
            self.diagnostics[params["uri"]] = params
        elif method in ("window/showMessage", "window/logMessage"):
            self.messages.add(params["message"])
        elif method == "$/progress" and params["value"]["kind"] == "end":
            self._in_progress.discard(params["token"])
        elif method == "$/progress":
            self._in_progress.add(params["token"])
        return message

    def _listen(self) -> None:
        stream = self._process.stdout
        while lines := list(iter(lambda: stream.readline().strip(), b"")):
            headers = dict(each.split(b": ") for each in lines)
            self._received.put(json.loads(stream.read(int(headers[b"Content-Length"]))))

    def _send(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()
