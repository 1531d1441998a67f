"""Tells when the temporary folder is full, which the tools report in many ways, or not at all."""

import contextlib
import errno
import shutil
import tempfile
from collections.abc import Iterator

_FOR_LACK_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A program that fails may delete its files, which makes room again.
_IN_A_PROGRAMS_WORDS = ("No space left on device", "Disk quota exceeded", "not enough space")
_PROBE_AFTER_A_FAILURE = 2**16
_LITTLE_ROOM = 2**25


class NoRoom(OSError):
    """The temporary folder is full."""

    def __init__(self) -> None:
        super().__init__(
            errno.ENOSPC,
            f"the temporary folder {tempfile.gettempdir()} is full. Make room there, or set TMPDIR "
            "to another folder",
        )


@contextlib.contextmanager
def writing_to_scratch() -> Iterator[None]:
    """Raises NoRoom in place of a write's own error, which does not name the folder."""
    try:
        yield
    except OSError as error:
        if error.errno in _FOR_LACK_OF_ROOM:
            raise NoRoom from None
        raise


def check_for_room(folder: str, output: str, has_failed: bool) -> None:
    """Raise NoRoom if a program that has just run in the folder may have lacked room.

    Even one that succeeded may then have lost the end of its output.
    """
    if has_failed and any(each in output for each in _IN_A_PROGRAMS_WORDS):
        raise NoRoom
    # With no room, it cannot even write that it has none.
    if has_failed and not output and shutil.disk_usage(folder).free < _LITTLE_ROOM:
        raise NoRoom
    with writing_to_scratch(), tempfile.TemporaryFile(dir=folder) as probe:
        probe.write(bytes(_PROBE_AFTER_A_FAILURE if has_failed else 1))
