"""Python processes for work that would hold the interpreter's lock.

They are not multiprocessing's, which takes no environment or flags for one child, runs the host's
main script again, and imports from the current directory.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO, TypeVar, TypeVarTuple

from ptxfit.toolchain.process import Stopped
from ptxfit.toolchain.process_tree import creation_flags, yield_the_processor

_T = TypeVar("_T")
_Given = TypeVarTuple("_Given")
_TRIES = 2
_PROGRAM = f"import sys; sys.path[:0] = sys.argv[1:]; from {__name__} import serve; serve()"
# Ahead of each message, as a `sitecustomize` or a job may print something too.
_MARK = b"\0ptxfit\n"
_BYTES_OF_A_SIZE = 8


class NoWorker(Exception):
    """None could be started, or one after another died."""


class WorkerProcess:
    """One thread calls it. It starts when first needed, and again if it has died."""

    def __init__(self, is_in_the_background: bool = False) -> None:
        self._is_in_the_background = is_in_the_background
        self._running: subprocess.Popen[bytes] | None = None

    def call(self, stop: threading.Event, job: Callable[[*_Given], _T], *given: *_Given) -> _T:
        """Call the job. Raises NoWorker; or Stopped, if `stop` is set ahead of a `kill`."""
        for _ in range(_TRIES):
            if stop.is_set():
                raise Stopped
            try:
                process = self._running = self._running or self._start()
                if stop.is_set():
                    raise Stopped
                assert process.stdin is not None
                assert process.stdout is not None
                _send(process.stdin, (job, given))
                result: _T
                result, failure = pickle.loads(_receive(process.stdout))
            except (EOFError, OSError) as error:
                cause = error
                self.close()
                continue
            if failure is not None:
                raise RuntimeError(f"In process {process.pid}: {failure}")
            return result
        raise Stopped if stop.is_set() else NoWorker(repr(cause))

    def kill(self) -> None:
        """Kill the process. Any thread may call this."""
        if (process := self._running) is not None:
            process.kill()

    def close(self) -> None:
        """End the process. No call may be under way."""
        process, self._running = self._running, None
        if process is not None:
            with contextlib.suppress(OSError), process:  # A job may be half sent.
                process.kill()

    def _start(self) -> "subprocess.Popen[bytes]":
        flags = ["-E"] if sys.flags.ignore_environment else []
        flags += ["-s"] if sys.flags.no_user_site else []
        flags += ["-B"] if sys.dont_write_bytecode else []
        process = subprocess.Popen(
            [sys.executable or "", "-P", *flags, "-c", _PROGRAM, *_import_folders()],
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Either keeps the terminal's Ctrl-C from it, even while it starts.
            process_group=0,
            creationflags=creation_flags(self._is_in_the_background),
        )
        if self._is_in_the_background:
            yield_the_processor(process.pid)
        return process


def _import_folders() -> list[str]:
    """Return `sys.path` less the current folder, often a workspace, unless ptxfit is there."""
    here = os.path.realpath(os.curdir)
    ours = os.path.realpath(os.path.join(os.path.dirname(__file__), os.pardir, os.pardir))
    return [
        os.path.abspath(each)
        for each in sys.path
        if (real := os.path.realpath(each)) == ours or (os.path.isabs(each) and real != here)
    ]


def _send(pipe: IO[bytes], value: object) -> None:
    data = pickle.dumps(value)
    pipe.writelines([_MARK, len(data).to_bytes(_BYTES_OF_A_SIZE), data])
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    """Return the next value, still pickled. Raises EOFError if the other process has ended."""
    if any(line.endswith(_MARK) for line in pipe):
        size = int.from_bytes(pipe.read(_BYTES_OF_A_SIZE))
        if 0 < size == len(data := pipe.read(size)):
            return data
    raise EOFError


def serve() -> None:
    """The worker's side. The end of stdin means that its parent has ended, and ends it mid-job."""
    jobs = SimpleQueue[bytes]()

    def listen() -> None:
        try:
            with open(0, "rb") as pipe:
                while True:
                    jobs.put(_receive(pipe))
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=listen, daemon=True).start()
    with contextlib.suppress(OSError), open(1, "wb", closefd=False) as pipe:
        while True:
            _send(pipe, _outcome_of(*pickle.loads(jobs.get())))
    os._exit(0)


def _outcome_of(job: Callable[..., object], given: tuple[object, ...]) -> tuple[object, str | None]:
    try:
        return job(*given), None
    except Exception:
        return None, traceback.format_exc()
