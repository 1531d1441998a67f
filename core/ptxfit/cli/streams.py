"""The program's stdout and stderr, where Windows differs."""

import errno
import io
import os
import sys


def write_utf_8_on_windows() -> None:
    """Have redirected output in UTF-8, where Python would take the ANSI code page."""
    users_encoding = os.environ.get("PYTHONIOENCODING", "").partition(":")[0]
    if os.name != "nt" or users_encoding:
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def is_of_a_closed_pipe(error: Exception) -> bool:
    """Return whether a write failed because its reader has gone, as `| head` does."""
    if os.name == "nt" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        # The C runtime has no better number for it. Other calls name a file, or have a WinError.
        return error.filename is None and getattr(error, "winerror", None) is None
    return isinstance(error, BrokenPipeError)
