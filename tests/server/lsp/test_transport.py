"""The real server, spoken to in raw bytes."""

import json
import subprocess

import pytest

from support import EXAMPLES, framed


@pytest.mark.parametrize(
    ("methods", "code"), [(["textDocument/hover"], -32602), (["shutdown"] * 2, -32600)]
)
def test_a_request_that_cannot_be_served_gets_a_reply(methods, code):
    requests = [{"jsonrpc": "2.0", "id": n, "method": each} for n, each in enumerate(methods)]
    stream = b"".join(framed(json.dumps(each).encode()) for each in requests)
    run = subprocess.run(["ptxfit-server"], input=stream, capture_output=True, timeout=60)
    reply = json.loads(run.stdout.rpartition(b"\r\n\r\n")[2])
    assert (reply["id"], reply["error"]["code"]) == (len(methods) - 1, code)


@pytest.mark.parametrize(
    ("params", "code"), [({}, -32602), ({"uri": "untitled:k", "kernel": "k"}, -32803)]
)
def test_a_refusal_goes_to_the_client_and_not_to_the_log(params, code):
    request = {"jsonrpc": "2.0", "id": 1, "method": "ptxfit/sweep", "params": params}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["ptxfit-server"], **pipes) as server:
        server.stdin.write(framed(json.dumps(request).encode()))
        server.stdin.flush()
        reply = server.stdout.peek()
        _, log = server.communicate(timeout=60)
    assert (json.loads(reply.partition(b"\r\n\r\n")[2])["error"]["code"], log) == (code, b"")


def test_a_header_is_read_however_it_is_spelled():
    body = b'{"jsonrpc": "2.0", "id": 7, "method": "shutdown"}'
    stream = b"content-length:%d\n\n%s" % (len(body), body)
    run = subprocess.run(["ptxfit-server"], input=stream, capture_output=True, timeout=60)
    assert json.loads(run.stdout.rpartition(b"\r\n\r\n")[2])["id"] == 7


def test_leaving_with_a_request_unanswered_logs_nothing():
    text = (EXAMPLES / "sgemm.ptx").read_text()
    document = {"uri": "untitled:k", "languageId": "ptx", "version": 1, "text": text}
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        {"id": 2, "method": "ptxfit/sweep", "params": {"uri": "untitled:k", "kernel": "sgemm"}},
        {"method": "exit"},
    ]
    stream = b"".join(framed(json.dumps({"jsonrpc": "2.0"} | each).encode()) for each in messages)
    run = subprocess.run(["ptxfit-server"], input=stream, capture_output=True, timeout=60)
    assert run.stderr == b""


def test_leaving_without_a_shutdown_is_status_1():
    run = subprocess.run(["ptxfit-server"], input=b"", capture_output=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr) == (1, b"", b"")
