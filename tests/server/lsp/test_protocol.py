"""A reply that was encoded ahead of time says what pygls's own would say."""

import io
import json

import pytest
from lsprotocol import types
from pygls.io_ import StdoutWriter
from pygls.lsp.server import LanguageServer

from ptxfit_server.lsp.protocol import Protocol


def _hints(count):
    return [types.InlayHint(types.Position(n, 0), f'≈ "{n}" \udc80') for n in range(count)]


def _sent(protocol, result):
    protocol.set_writer(StdoutWriter(stream := io.BytesIO()))
    protocol._send_response("a request", result)
    headers, _, body = stream.getvalue().partition(b"\r\n\r\n")
    assert headers.startswith(b"Content-Length: %d" % len(body))
    return json.loads(body)


@pytest.mark.parametrize(
    "result",
    [
        None,
        {},
        *map(_hints, (0, 1, 100, 101, 200, 1234)),
        types.SemanticTokens(list(range(1005))),
        {"kernels": [{"rows": list(range(150))}] * 150, "note": None},
    ],
)
def test_a_prepared_result_arrives_whole(result):
    protocol = LanguageServer("test", "1", protocol_cls=Protocol).protocol
    expected = {"jsonrpc": "2.0", "id": "a request"}
    expected["result"] = protocol._converter.unstructure(result)
    assert _sent(protocol, protocol.prepared(result)) == expected
