"""Unpacks a wheel's binaries and PTX, one at a time, to temporary files that have no name."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from ptxfit.toolchain.binaries.containers import Refused
from ptxfit.toolchain.binaries.contents import Stretch
from ptxfit.toolchain.binaries.formats import HEAD_BYTES, format_of
from ptxfit.toolchain.elf import Damaged

MOST_UNPACKED, MOST_TIMES_ITS_SIZE, ALWAYS_UNPACKED = 2**34, 100, 2**27

_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError)
# These are how zipfile refuses a password, or a method that it lacks.
_REFUSALS = (RuntimeError, NotImplementedError)
# With these methods, zipfile unpacks whatever it reads at once, however large that turns out.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def members_of(wheel: Stretch) -> Iterator[tuple[str, Stretch]]:
    """Yield each binary and each PTX file, with its name. Raises Damaged or Refused."""
    with _opened(wheel) as archive:
        members = sorted(archive.infolist(), key=lambda each: each.filename)
        _check_limits(members, wheel.size)
        for member in members:
            with archive.open(member) as packed:
                head = packed.read(HEAD_BYTES)
                if format_of(head) not in (None, "zip") or member.filename.endswith(".ptx"):
                    yield member.filename, Stretch.of_a_pipe(head, packed)


def is_a_wheel(file: Stretch) -> bool:
    """Return whether a zip archive is a Python package. Raises Damaged or Refused."""
    with _opened(file) as archive:
        return any(each.endswith(".dist-info/WHEEL") for each in archive.namelist())


@contextmanager
def _opened(file: Stretch) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file.contents.file) as archive:
            yield archive
    except _FAULTS as error:
        raise Damaged(f"it is not a complete zip archive ({error})") from None
    except _REFUSALS as error:
        raise Refused(f"it cannot be unpacked ({error}).") from None
    except OSError as error:
        raise Refused(f"it cannot be unpacked ({error.strerror or error}).") from None


def _check_limits(members: list[zipfile.ZipInfo], size: int) -> None:
    if any(each.compress_type not in _BOUNDED_METHODS for each in members):
        raise Refused("it is not compressed with deflate, as wheels are. Unpack it yourself.")
    limit = min(max(size * MOST_TIMES_ITS_SIZE, ALWAYS_UNPACKED), MOST_UNPACKED)
    if (total := sum(each.file_size for each in members)) > limit:
        raise Refused(
            f"it unpacks to {total // 2**20} MiB, over the limit of {limit // 2**20} MiB for an "
            "archive of its size. If you trust it, unpack it yourself and give the folder."
        )
