"""Reads and writes a baseline's file."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from functools import lru_cache

from ptxfit.baseline.stored_format import VERSION, Damaged, TooNew, files_in, text_of
from ptxfit.files import Stamp, observed_stamp, read_text
from ptxfit.model.records import FileRecords
from ptxfit.replacing import once_it_is_free, replace_file
from ptxfit.wording import printable

NOT_RECORDED = "does not exist. Record it with `ptxfit check --update-baseline`."

_LARGEST = 2**27
_SECONDS_TO_WAIT = 600
_NOT_WRITTEN = "could not be written, and is unchanged"


class BadBaseline(Exception):
    """Says what is wrong, and what to do."""

    def __init__(self, path: str, predicate: str) -> None:
        super().__init__(printable(f"The baseline {path} {predicate}"))


def read_baseline(path: str) -> Mapping[str, FileRecords] | None:
    """None if there is no such file. Raises BadBaseline."""
    if isinstance(found := _read(observed_stamp(path)), str):
        raise BadBaseline(path, found)
    return found


def fault_of(path: str, must_exist: bool = True) -> str | None:
    try:
        if read_baseline(path) is None and must_exist:
            raise BadBaseline(path, NOT_RECORDED)
    except BadBaseline as error:
        return str(error)
    return None


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Keep every other update of this baseline waiting. Raises BadBaseline."""
    from filelock import FileLock, Timeout  # Only an update needs it.

    folder, name = os.path.split(os.path.realpath(path))
    lock = FileLock(os.path.join(folder, f".{name[:100]}.lock"), timeout=_SECONDS_TO_WAIT)
    with contextlib.ExitStack() as held:
        try:
            # In a read-only folder nothing can be lost, and an update may have nothing to write.
            if os.access(folder, os.W_OK) or not os.path.isdir(folder):
                held.enter_context(lock)
                held.callback(_remove, lock.lock_file)
        except Timeout:
            cause = f"another run has held {lock.lock_file} for {_SECONDS_TO_WAIT} s"
            raise BadBaseline(path, f"{_NOT_WRITTEN}: {cause}.") from None
        except OSError as error:
            raise BadBaseline(path, f"{_NOT_WRITTEN}: {error.strerror}.") from None
        _read.cache_clear()  # Two writes within a tick of the clock can leave one stamp.
        yield


def _remove(lock_file: str) -> None:
    """While it is held, so that a waiting run starts over. On Windows, filelock removes it."""
    with contextlib.suppress(OSError):
        os.unlink(lock_file)


def write_baseline(path: str, files: Mapping[str, FileRecords]) -> bool:
    """Whole or not at all. False if it held this already. Raises BadBaseline."""
    text = text_of(files)
    try:
        before = read_text(path, _LARGEST)
        if before is not None and before.replace("\r\n", "\n") == text:
            return False
        replace_file(path, text)
    except OSError as error:
        raise BadBaseline(path, f"{_NOT_WRITTEN}: {error.strerror}.") from None
    finally:
        _read.cache_clear()
    return True


@lru_cache(maxsize=8)
def _read(stamp: Stamp) -> Mapping[str, FileRecords] | str | None:
    try:
        if (text := once_it_is_free(lambda: read_text(stamp.path, _LARGEST))) is not None:
            return files_in(text)
    except OSError as error:
        return f"cannot be read: {error.strerror}."
    except TooNew as error:
        return (
            f"has version {error} of the format, and this ptxfit reads {VERSION}. Upgrade ptxfit."
        )
    except Damaged as error:
        return (
            f"is damaged, or is not a baseline: {error}. Restore it, or delete it and record it "
            "again with `ptxfit check --update-baseline`."
        )
    return "is not a regular file. Name a file." if os.path.exists(stamp.path) else None
