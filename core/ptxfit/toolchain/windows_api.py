"""The structures and functions of Windows that starting a program in a job object needs."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_int64, c_size_t
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID, LPWSTR, UINT, WORD
from typing import Any

assert sys.platform == "win32"

JOB_ACCOUNTING, JOB_LIMITS = 1, 9
LIMIT_DIE_ON_UNHANDLED_EXCEPTION, LIMIT_KILL_ON_JOB_CLOSE = 0x400, 0x2000
ATTRIBUTE_HANDLE_LIST, ATTRIBUTE_JOB_LIST = 0x20002, 0x2000D
CREATE_UNICODE_ENVIRONMENT, EXTENDED_STARTUPINFO_PRESENT = 0x400, 0x80000


class JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, as 64-bit and 32-bit Windows both lay it out."""

    _fields_ = (
        ("time_limits", c_int64 * 2),
        ("flags", DWORD),
        ("working_set_sizes", c_size_t * 2),
        ("most_processes", DWORD),
        ("affinity", c_size_t),
        ("classes", DWORD * 2),
        ("io_counters", c_int64 * 6),
        ("memory_sizes", c_size_t * 4),
    )


class JobAccounting(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    _fields_ = (
        ("times", c_int64 * 4),
        ("page_faults", DWORD),
        ("all_processes", DWORD),
        ("active_processes", DWORD),
        ("terminated_processes", DWORD),
    )


class StartupInfo(ctypes.Structure):
    """STARTUPINFOEXW."""

    _fields_ = (
        ("size", DWORD),
        ("names", LPWSTR * 3),
        ("window", DWORD * 7),
        ("flags", DWORD),
        ("show_window", WORD),
        ("reserved_size", WORD),
        ("reserved", LPVOID),
        ("streams", HANDLE * 3),
        ("attributes", LPVOID),
    )


class ProcessInformation(ctypes.Structure):
    """PROCESS_INFORMATION."""

    _fields_ = (("process", HANDLE), ("thread", HANDLE), ("pid", DWORD), ("thread_id", DWORD))


# An instance of our own, as the prototypes of `ctypes.windll` are shared with the host program.
_KERNEL32 = ctypes.WinDLL("kernel32", use_last_error=True)


def _function(name: str, result: type, *parameters: type) -> Callable[..., int]:
    """Return a function of kernel32 that raises OSError where it would return zero."""
    function = getattr(_KERNEL32, name)
    function.restype, function.argtypes = result, parameters

    def call(*arguments: Any) -> int:
        if answer := function(*arguments):
            return int(answer)
        raise ctypes.WinError(ctypes.get_last_error())

    return call


create_job = _function("CreateJobObjectW", HANDLE, LPVOID, LPCWSTR)
set_job_information = _function("SetInformationJobObject", BOOL, HANDLE, DWORD, LPVOID, DWORD)
query_job = _function("QueryInformationJobObject", BOOL, HANDLE, DWORD, LPVOID, DWORD, LPVOID)
terminate_job = _function("TerminateJobObject", BOOL, HANDLE, UINT)
initialize_attributes = _function(
    "InitializeProcThreadAttributeList", BOOL, LPVOID, DWORD, DWORD, LPVOID
)
set_attribute = _function(
    "UpdateProcThreadAttribute", BOOL, LPVOID, DWORD, c_size_t, LPVOID, c_size_t, LPVOID, LPVOID
)
delete_attributes = _KERNEL32.DeleteProcThreadAttributeList
create_process = _function(
    "CreateProcessW",
    BOOL,
    *(LPCWSTR, LPWSTR, LPVOID, LPVOID, BOOL, DWORD, LPVOID, LPCWSTR, LPVOID, LPVOID),
)
