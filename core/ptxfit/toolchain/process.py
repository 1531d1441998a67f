"""Runs one program in a scratch folder, within limits, and leaves nothing behind."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Literal

from ptxfit.files import decode
from ptxfit.toolchain import guardian
from ptxfit.toolchain.ending import TIME_LIMIT_VARIABLE, Ended
from ptxfit.toolchain.process_tree import Process, creation_flags, started_tree
from ptxfit.toolchain.scratch import NoRoom, check_for_room, writing_to_scratch

STDOUT = "stdout"
"""As a product: what the program prints, apart from its complaints."""

_MOST_OUTPUT = 4_000_000
_LARGEST_PRODUCT = 400_000_000
# More than ten times what ptxas takes for the slowest kernels that compilers write.
_LEAST_SECONDS, _CHARACTERS_PER_SECOND = 20, 10_000
_SECONDS_TO_COMPILE = 600
_SHORTEST_WAIT, _LONGEST_WAIT = 0.001, 0.05


class Stopped(Exception):
    """The caller no longer wants the result."""


class Runner:
    """With `is_guarded`, a small process of its own cleans up if this one is killed."""

    def __init__(self, is_guarded: bool, is_in_the_background: bool = False) -> None:
        self._is_in_the_background = is_in_the_background
        self._is_guarded = is_guarded
        self._guardian: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self.failures = weakref.WeakKeyDictionary[threading.Event, str]()
        """How a program has failed a job, by the job's `stop`. The job may have done without it."""

    def run(
        self,
        command: Sequence[str],
        files: Mapping[str, str | bytes],
        seconds: float,
        stop: threading.Event,
        product: str | None = None,
        folder: str | None = None,
        variables: Mapping[str, str] | None = None,
        most_output: int = _MOST_OUTPUT,
    ) -> Ended:
        """Run a program in a `scratch_folder`, a new one unless given, and bring back `product`.

        `variables` are added to its environment. Raises Stopped once `stop` is set, and OSError
        if the program cannot start, or has no room to write.
        """
        if stop.is_set():
            raise Stopped
        try:
            with (
                writing_to_scratch(),
                contextlib.nullcontext(folder) if folder else self.scratch_folder() as folder,
            ):
                for name, data in files.items():
                    _write(os.path.join(folder, name), data)
                ended = self._run_in(
                    folder, command, seconds, stop, product, variables, most_output
                )
                check_for_room(folder, ended.output, has_failed=ended.status != 0)
        except NoRoom as error:
            self.failures[stop] = f"{command[0]} could not be run: {error.strerror}."
            raise
        if (breakdown := ended.breakdown) is not None:
            self.failures[stop] = f"{command[0]} {breakdown}."
        return ended

    def _run_in(
        self,
        folder: str,
        command: Sequence[str],
        seconds: float,
        stop: threading.Event,
        product: str | None,
        variables: Mapping[str, str] | None,
        most_output: int,
    ) -> Ended:
        with (
            tempfile.TemporaryFile(dir=folder) as output,
            open(os.path.join(folder, STDOUT), "wb") as apart,
        ):
            scratch = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder)
            environment = {**os.environ, **scratch, **(variables or {})}
            outputs = apart if product == STDOUT else output, output
            largest: dict[IO[bytes], int] = {output: most_output, apart: _LARGEST_PRODUCT}
            with started_tree(
                command, folder, environment, outputs, self._is_in_the_background
            ) as process:
                self._tell_guardian(folder, process.pid)
                status = _wait(process, largest, seconds, stop)
            output.seek(0)
            return Ended(
                status,
                decode(output.read(most_output)),
                content_of(os.path.join(folder, product)) if product and status == 0 else b"",
            )

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            process, self._guardian = self._guardian, None
            if process is not None:
                # All runs are over, so it has nothing to do, and need not finish starting.
                process.kill()
                process.communicate()

    @contextlib.contextmanager
    def scratch_folder(self) -> Iterator[str]:
        # On Windows, TEMP often has a short name, such as RUNNER~1, which tools would echo.
        parent = os.path.realpath(tempfile.gettempdir()) if os.name == "nt" else None
        with writing_to_scratch():
            scratch = tempfile.TemporaryDirectory(
                None, "ptxfit-", parent, ignore_cleanup_errors=True
            )
        try:
            self._tell_guardian(scratch.name, 0)
            yield scratch.name
        finally:
            scratch.cleanup()
            self._tell_guardian(scratch.name, None)

    def _tell_guardian(self, folder: str, leader: int | None) -> None:
        if not self._is_guarded:
            return
        # Without it, only the clean-up after a kill is lost.
        with self._lock, contextlib.suppress(OSError):
            if self._guardian is None or self._guardian.poll() is not None:
                self._guardian = subprocess.Popen(
                    [sys.executable, "-I", "-S", guardian.__file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    start_new_session=True,
                    creationflags=creation_flags(),
                )
            assert self._guardian.stdin is not None
            self._guardian.stdin.write(f"{leader} {json.dumps(folder)}\n".encode())


def _write(path: str, data: str | bytes) -> None:
    with open(path, "wb") as file:
        file.write(data if isinstance(data, bytes) else data.encode(errors="replace"))


def content_of(path: str) -> bytes:
    """Return what a program has written there, or nothing if it has not."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read()


def time_limit(characters: int) -> float:
    return chosen_time_limit() or _LEAST_SECONDS + characters / _CHARACTERS_PER_SECOND


def compile_time_limit() -> float:
    return chosen_time_limit() or _SECONDS_TO_COMPILE


def chosen_time_limit() -> float | None:
    """None where the variable is unset, or is no number of seconds."""
    try:
        seconds = float(os.environ.get(TIME_LIMIT_VARIABLE, ""))
    except ValueError:
        return None
    return seconds if seconds > 0 else None


def _wait(
    process: Process,
    largest: Mapping[IO[bytes], int],
    seconds: float,
    stop: threading.Event,
) -> int | Literal["timed out", "flooded"]:
    started = time.monotonic()
    while (status := process.poll()) is None:
        elapsed = time.monotonic() - started
        if elapsed > seconds:
            return "timed out"
        if any(os.fstat(file.fileno()).st_size > most for file, most in largest.items()):
            return "flooded"
        if stop.wait(min(max(elapsed / 100, _SHORTEST_WAIT), _LONGEST_WAIT)):
            raise Stopped
    return status
