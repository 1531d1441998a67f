"""Starts a program so that it can be ended along with every process that it has started."""

import contextlib
import errno
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Protocol

from ptxfit.toolchain.guardian import end_process_group

_NICENESS = 5


class Process(Protocol):
    @property
    def pid(self) -> int: ...

    def poll(self) -> int | None: ...


@contextlib.contextmanager
def started_tree(
    command: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    outputs: tuple[IO[bytes], IO[bytes]],
    is_in_the_background: bool,
) -> Iterator[Process]:
    """Start a program with this stdout and stderr, and end its tree on leaving. Raises OSError."""
    if sys.platform == "win32":
        from ptxfit.toolchain.windows_job import started_in_a_job

        if not os.path.isabs(command[0]):  # Windows would look in the current folder first.
            raise OSError(errno.ENOENT, "A program must be named by its whole path", command[0])
        flags = creation_flags(is_in_the_background)
        with started_in_a_job(command, folder, environment, outputs, flags) as process:
            yield process
    else:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=outputs[0],
            stderr=outputs[1],
            start_new_session=True,
        )
        try:
            if is_in_the_background:
                yield_the_processor(process.pid)
            yield process
        finally:
            end_process_group(process.pid)
            process.wait()


def creation_flags(is_in_the_background: bool = False) -> int:
    """Return the flags that on Windows give a process no window, and keep Ctrl-C from it."""
    if sys.platform == "win32":
        priority = subprocess.BELOW_NORMAL_PRIORITY_CLASS if is_in_the_background else 0
        return subprocess.CREATE_NO_WINDOW | priority
    return 0


def yield_the_processor(pid: int) -> None:
    """Have a process give way to the editor and to this one. On Windows, `creation_flags` do."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
