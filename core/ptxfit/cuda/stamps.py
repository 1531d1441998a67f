"""Tells whether a file has changed, without reading it."""

import os
from collections.abc import Iterable
from typing import NamedTuple


class Stamp(NamedTuple):
    """All zeros for a file that is not there."""

    path: str
    size: int = 0
    modified: int = 0
    changed: int = 0
    """Unlike `modified`, no program can set it back."""


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return Stamp(path)
    return Stamp(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def all_hold(stamps: Iterable[Stamp]) -> bool:
    return all(stamp_of(each.path) == each for each in stamps)
