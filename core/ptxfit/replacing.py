"""Replaces a user's file whole or not at all, so that a full disk or a kill loses nothing."""

import contextlib
import errno
import os
import shutil
import time
from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")
_RETRIES, _SECONDS_BETWEEN_TRIES = 40, 0.05


def replace_file(path: str, text: str) -> None:
    """Write the text with its line ends as they are. A link stays a link. Raises OSError."""
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    scratch = os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.tmp")
    if (exists := os.path.isfile(target)) and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "It is read-only")
    try:
        os.makedirs(folder, exist_ok=True)
        with open(scratch, "xb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if exists:
            shutil.copymode(target, scratch)
        once_it_is_free(lambda: os.replace(scratch, target))
    finally:
        with contextlib.suppress(OSError):
            os.unlink(scratch)


def once_it_is_free(use_a_file: Callable[[], _T]) -> _T:
    """Call the function, and on Windows again for a while if access is denied. Raises OSError.

    There a file cannot be replaced while any program reads it, nor be read while it is replaced.
    """
    for _ in range(_RETRIES if os.name == "nt" else 0):
        with contextlib.suppress(PermissionError):
            return use_a_file()
        time.sleep(_SECONDS_BETWEEN_TRIES)
    return use_a_file()
