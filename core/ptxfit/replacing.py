"""Replaces a user's file whole or not at all, so that a full disk or a kill loses nothing."""

import contextlib
import errno
import os
import shutil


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
        os.replace(scratch, target)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(scratch)
