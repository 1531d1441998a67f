"""Reads and writes a baseline's file."""

import os
from collections.abc import Mapping
from functools import lru_cache

from ptxfit.baseline.stored_format import VERSION, Damaged, TooNew, files_in, text_of
from ptxfit.files import Stamp, observed_stamp, read_text
from ptxfit.model.records import FileRecords
from ptxfit.replacing import replace_file
from ptxfit.wording import printable

_LARGEST = 2**27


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
            raise BadBaseline(
                path, "does not exist. Record it with `ptxfit check --update-baseline`."
            )
    except BadBaseline as error:
        return str(error)
    return None


def write_baseline(path: str, files: Mapping[str, FileRecords]) -> bool:
    """Whole or not at all. False if it held this already. Raises BadBaseline."""
    text = text_of(files)
    try:
        before = read_text(path, _LARGEST)
        if before is not None and before.replace("\r\n", "\n") == text:
            return False
        replace_file(path, text)
    except OSError as error:
        raise BadBaseline(
            path, f"could not be written, and is unchanged: {error.strerror}."
        ) from None
    return True


@lru_cache(maxsize=8)
def _read(stamp: Stamp) -> Mapping[str, FileRecords] | str | None:
    try:
        if (text := read_text(stamp.path, _LARGEST)) is not None:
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
