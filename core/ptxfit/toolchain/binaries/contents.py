"""A binary's bytes. Only the stretches that are asked for are read, as one may have gigabytes."""

import contextlib
import io
import shutil
import tempfile
import threading
import weakref
from typing import IO, NamedTuple

from ptxfit.toolchain.elf import Damaged, check_extent
from ptxfit.toolchain.scratch import writing_to_scratch

_CHUNK = 2**20


class Contents:
    """Owns an open file, which several threads may read. It is closed with this object."""

    def __init__(self, file: IO[bytes]) -> None:
        weakref.finalize(self, file.close)
        self.file, self._lock = file, threading.Lock()

    def read(self, offset: int, size: int) -> bytes:
        """Raises Damaged."""
        with self._lock:
            try:
                self.file.seek(offset)
                data = self.file.read(size)
            except OSError as error:
                raise Damaged(f"it cannot be read ({error.strerror})") from None
        if len(data) < size:
            raise Damaged("it was cut short while it was read")
        return data


class Stretch(NamedTuple):
    """A part of a binary, such as a section or an archive's member."""

    contents: Contents
    start: int
    size: int

    @classmethod
    def of(cls, source: IO[bytes] | bytes) -> "Stretch":
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        return cls(Contents(file), 0, file.seek(0, io.SEEK_END))

    @classmethod
    def of_a_pipe(cls, start: bytes, rest: IO[bytes]) -> "Stretch":
        """Copy a stream, of which `start` has been read, to a temporary file. Raises OSError."""
        with writing_to_scratch(), contextlib.ExitStack() as on_failure:
            copy = on_failure.enter_context(tempfile.TemporaryFile())
            copy.write(start)
            shutil.copyfileobj(rest, copy, _CHUNK)
            copy.flush()
            on_failure.pop_all()
        return cls(Contents(copy), 0, copy.tell())

    def part(self, offset: int, size: int) -> "Stretch":
        """Raises Damaged if it ends before that part does."""
        check_extent(offset, size, self.size)
        return Stretch(self.contents, self.start + min(offset, self.size), size)

    def read(self, offset: int, size: int) -> bytes:
        """Raises Damaged."""
        return self.part(offset, size).whole()

    def head(self, most: int) -> bytes:
        return self.read(0, min(most, self.size))

    def whole(self) -> bytes:
        return self.contents.read(self.start, self.size)
