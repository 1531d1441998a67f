"""Runs many of ptxfit's commands in one Python, as starting one under Wine takes seconds.

As a script, it answers each line of stdin. A command writes to streams in the system's encoding, as
it does when its output is redirected.
"""

import contextlib
import io
import json
import os
import sys
from typing import NamedTuple
from unittest import mock


class Run(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Commands:
    """The tests' side."""

    def __init__(self, process):
        self._process = process

    def run(self, folder, *arguments, encoding="utf-8", **variables):
        status, *outputs = self.evaluate("answer = _run(*given)", str(folder), arguments, variables)
        texts = (bytes.fromhex(each).decode(encoding).replace("\r\n", "\n") for each in outputs)
        return Run(status, *texts)

    def evaluate(self, code, *given):
        """Run code that reads `given` and sets `answer`, and return that."""
        self._process.stdin.write(f"{json.dumps([code, given])}\n".encode())
        self._process.stdin.flush()
        answer = self._process.stdout.readline()
        assert answer, self._process.stderr.read().decode(errors="replace")
        return json.loads(answer)


def _run(folder, arguments, variables):
    from ptxfit.cli import main

    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), write_through=True) for _ in range(2))
    with (
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, variables),
        mock.patch.multiple(sys, argv=["ptxfit", *arguments], stdout=stdout, stderr=stderr),
    ):
        status = main()
    return status, stdout.buffer.getvalue().hex(), stderr.buffer.getvalue().hex()


if __name__ == "__main__":
    for line in sys.stdin:
        code, given = json.loads(line)
        exec(code, names := {"given": given, "_run": _run})
        print(json.dumps(names["answer"]), flush=True)
