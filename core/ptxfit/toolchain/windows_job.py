"""Runs a program in a job object, by which Windows ends it and all that it has started.

The process is created inside the job, so there is no moment at which it or a child is outside.
`subprocess` cannot ask for that. Only ptxfit holds the job's handle, and Windows ends the job when
that is closed, so the job also ends if ptxfit is killed.
"""

import contextlib
import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from ctypes import byref, sizeof
from ctypes.wintypes import HANDLE
from typing import IO, NamedTuple

assert sys.platform == "win32"

import _winapi  # noqa: E402
import msvcrt  # noqa: E402

from ptxfit.toolchain import windows_api as api  # noqa: E402

_SECONDS_TO_END, _SECONDS_BETWEEN_LOOKS = 5, 0.002
_STATUS_OF_THE_ENDED = 1


class ProcessInAJob(NamedTuple):
    pid: int
    handle: int

    def poll(self) -> int | None:
        """Return the exit status, or None while the process runs."""
        has_ended = _winapi.WaitForSingleObject(self.handle, 0) == _winapi.WAIT_OBJECT_0
        return _winapi.GetExitCodeProcess(self.handle) if has_ended else None


@contextlib.contextmanager
def started_in_a_job(
    command: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    outputs: tuple[IO[bytes], IO[bytes]],
    creation_flags: int,
) -> Iterator[ProcessInAJob]:
    """Start the program, and on leaving end every process of its job. Raises OSError."""
    with contextlib.ExitStack() as at_the_end:
        job = api.create_job(None, None)
        at_the_end.callback(_winapi.CloseHandle, job)
        at_the_end.callback(_end, job)
        # With the second, a crash opens no dialog that would wait for the user.
        limits = api.JobLimits(
            flags=api.LIMIT_KILL_ON_JOB_CLOSE | api.LIMIT_DIE_ON_UNHANDLED_EXCEPTION
        )
        api.set_job_information(job, api.JOB_LIMITS, byref(limits), sizeof(limits))
        created = api.ProcessInformation()
        with open(os.devnull, "rb") as nothing, _startup_info(job, [nothing, *outputs]) as startup:
            api.create_process(
                None,
                _buffer_of([subprocess.list2cmdline(command)]),
                None,
                None,
                True,
                creation_flags | api.CREATE_UNICODE_ENVIRONMENT | api.EXTENDED_STARTUPINFO_PRESENT,
                _environment_block(environment),
                folder,
                byref(startup),
                byref(created),
            )
        at_the_end.callback(_winapi.CloseHandle, created.process)
        _winapi.CloseHandle(created.thread)
        yield ProcessInAJob(created.pid, created.process)


def _end(job: int) -> None:
    """Also wait for the processes to be gone, as their folder cannot be removed until then."""
    api.terminate_job(job, _STATUS_OF_THE_ENDED)
    deadline, accounting = time.monotonic() + _SECONDS_TO_END, api.JobAccounting()
    while time.monotonic() < deadline:
        api.query_job(job, api.JOB_ACCOUNTING, byref(accounting), sizeof(accounting), None)
        if not accounting.active_processes:
            return
        time.sleep(_SECONDS_BETWEEN_LOOKS)


@contextlib.contextmanager
def _startup_info(job: int, streams: Sequence[IO[bytes]]) -> Iterator[api.StartupInfo]:
    """Describe a process that is in the job, and that inherits these streams and nothing else."""
    with contextlib.ExitStack() as at_the_end:
        handles = (HANDLE * len(streams))()
        for index, stream in enumerate(streams):
            handles[index] = copy = _inheritable_copy(msvcrt.get_osfhandle(stream.fileno()))
            at_the_end.callback(_winapi.CloseHandle, copy)
        values = {api.ATTRIBUTE_HANDLE_LIST: handles, api.ATTRIBUTE_JOB_LIST: (HANDLE * 1)(job)}
        size = ctypes.c_size_t()
        with contextlib.suppress(OSError):  # It tells the size, and fails for want of a buffer.
            api.initialize_attributes(None, len(values), 0, byref(size))
        attributes = ctypes.create_string_buffer(size.value)
        api.initialize_attributes(attributes, len(values), 0, byref(size))
        at_the_end.callback(api.delete_attributes, attributes)
        for attribute, value in values.items():
            api.set_attribute(attributes, 0, attribute, value, sizeof(value), None, None)
        yield api.StartupInfo(
            size=sizeof(api.StartupInfo),
            flags=subprocess.STARTF_USESTDHANDLES,
            streams=handles,
            attributes=ctypes.addressof(attributes),
        )


def _inheritable_copy(handle: int) -> int:
    own = _winapi.GetCurrentProcess()
    return _winapi.DuplicateHandle(own, handle, own, 0, True, _winapi.DUPLICATE_SAME_ACCESS)


def _environment_block(environment: Mapping[str, str]) -> "ctypes.Array[ctypes.c_wchar]":
    """Windows wants each name once, whatever its case, and the names in order."""
    by_name = {name.upper(): f"{name}={value}" for name, value in environment.items()}
    return _buffer_of([by_name[name] for name in sorted(by_name)])


def _buffer_of(texts: Sequence[str]) -> "ctypes.Array[ctypes.c_wchar]":
    """Return the texts with a NUL after each, and one more at the end."""
    if any("\0" in each for each in texts):
        raise ValueError("embedded null character")  # As `subprocess` does.
    return ctypes.create_unicode_buffer("".join(f"{each}\0" for each in texts))
