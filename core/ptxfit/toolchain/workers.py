"""Python processes for work that would hold the interpreter's lock."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TypeVar, TypeVarTuple

from ptxfit.toolchain.process import Stopped, yield_the_processor

_T = TypeVar("_T")
_Given = TypeVarTuple("_Given")
_TRIES = 2


class NoWorker(Exception):
    """None could be started, or one after another died."""


class WorkerProcess:
    """One thread calls it. It starts when first needed, and again if it has died."""

    def __init__(self, is_in_the_background: bool = False) -> None:
        self._is_in_the_background = is_in_the_background
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(self, stop: threading.Event, job: Callable[[*_Given], _T], *given: *_Given) -> _T:
        """Raises NoWorker; or Stopped, if `stop` is set ahead of a `kill`."""
        for _ in range(_TRIES):
            if stop.is_set():
                raise Stopped
            try:
                process, pipe = self._running = self._running or self._start()
                if stop.is_set():
                    raise Stopped
                pipe.send((job, given))
                result: _T
                result, failure = pipe.recv()
            except (EOFError, OSError) as error:
                cause = error
                self.close()
                continue
            if failure is not None:
                raise RuntimeError(f"In process {process.pid}: {failure}")
            return result
        raise Stopped if stop.is_set() else NoWorker(repr(cause))

    def kill(self) -> None:
        """From any thread."""
        if (running := self._running) is not None:
            running[0].kill()

    def close(self) -> None:
        """With no call under way."""
        running, self._running = self._running, None
        if running is not None:
            running[0].kill()
            running[0].join()
            running[1].close()

    def _start(self) -> tuple[BaseProcess, Connection]:
        # A spawned Python would import from its current directory, which is often the workspace.
        os.environ["PYTHONSAFEPATH"] = "1"
        # A forked child can hang on a lock that another thread held, such as that of stdin.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            _start_deaf_to_ctrl_c(process)
        if self._is_in_the_background and process.pid is not None:
            yield_the_processor(process.pid)
        return process, ours


def _start_deaf_to_ctrl_c(process: BaseProcess) -> None:
    """It inherits this thread's mask. Otherwise it would print a traceback while it imports."""
    if hasattr(signal, "pthread_sigmask"):
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # Its first start clears the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    process.start()


def _serve(pipe: Connection) -> None:
    def end_with_the_parent() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_parent, daemon=True).start()
    try:
        while True:
            pipe.send(_outcome_of(*pipe.recv()))
    except (EOFError, OSError):
        return


def _outcome_of(job: Callable[..., object], given: tuple[object, ...]) -> tuple[object, str | None]:
    try:
        return job(*given), None
    except Exception:
        return None, traceback.format_exc()
