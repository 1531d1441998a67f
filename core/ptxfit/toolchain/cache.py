"""Answers on disk by key: bounded, shared between processes, and safe to damage or delete.

An entry starts with a checksum, so a torn or damaged one is a miss and no lock is needed. Each of
256 folders keeps to its share of the bound, so a write never lists more than one of them.
"""

import contextlib
import hashlib
import os
import re
from pathlib import Path

CACHE_VARIABLE = "PTXFIT_CACHE_DIR"
MOST_BYTES = 64 * 2**20

_SHELVES = 256
_PARTS_PER_SHELF = 8
_DISK_BLOCK = 4096
_ENTRY_NAME = re.compile("[0-9a-f]{64}")


def cache_folder() -> Path | None:
    """Return the folder for the cache, or None for a user who has no home."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    from platformdirs import user_cache_path

    usual = user_cache_path("ptxfit", appauthor=False, opinion=False)
    return usual if usual.is_absolute() else None


class DiskCache:
    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self._folder = folder
        self._shelf_bytes = most_bytes // _SHELVES

    def get(self, key: str) -> str | None:
        content = self._read(key)
        return None if content is None else content.decode(errors="replace")

    def put(self, key: str, text: str) -> None:
        """Does nothing where the disk is full or read-only."""
        self._write(key, text.encode(errors="replace"))

    def get_large(self, key: str) -> bytes | None:
        count, _, checksum = (self.get(key) or "0").partition(" ")
        parts = [self._read(f"{checksum} {index}") for index in range(int(count))]
        return b"".join(filter(None, parts)) if parts and all(parts) else None

    def put_large(self, key: str, content: bytes) -> None:
        """In parts, which spread over the folders and so leave room in each."""
        size, checksum = self._shelf_bytes // _PARTS_PER_SHELF, hashlib.sha256(content).hexdigest()
        starts = range(0, len(content), size)
        if len(starts) <= _SHELVES:
            for index, start in enumerate(starts):
                self._write(f"{checksum} {index}", content[start : start + size])
            self.put(key, f"{len(starts)} {checksum}")

    def _read(self, key: str) -> bytes | None:
        path = self._path_of(key)
        try:
            if not path.is_file() or path.stat().st_size > self._shelf_bytes:
                return None
            checksum, _, content = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(path, content):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return content

    def _write(self, key: str, content: bytes) -> None:
        path = self._path_of(key)
        entry = _checksum(path, content) + b"\n" + content
        if len(entry) > self._shelf_bytes:
            return
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            with path.open("xb") as file:
                file.write(entry)
            self._drop_least_recent(path.parent)

    def is_writable(self) -> bool:
        nearest = next(
            each for each in (self._folder, *self._folder.parents) if os.path.exists(each)
        )
        return os.path.isdir(nearest) and os.access(nearest, os.W_OK)

    def size(self) -> tuple[int, int]:
        """Entries, and the bytes that they take."""
        sizes = [size for shelf in self._folder.glob("??") for _, size, _ in _entries_on(shelf)]
        return len(sizes), sum(sizes)

    def _drop_least_recent(self, shelf: Path) -> None:
        room = self._shelf_bytes
        for _, size, path in sorted(_entries_on(shelf), reverse=True):
            room -= size
            if room < 0:
                path.unlink(missing_ok=True)

    def _path_of(self, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="replace")).hexdigest()
        return self._folder / name[:2] / name


def _entries_on(shelf: Path) -> list[tuple[int, int, Path]]:
    """Time of last use, size on disk and path."""
    entries = []
    for path in shelf.glob("*"):
        with contextlib.suppress(OSError):  # Another process may have just dropped it.
            if _ENTRY_NAME.fullmatch(path.name):
                status = path.stat()
                blocks = status.st_size // _DISK_BLOCK + 1
                entries.append((status.st_mtime_ns, blocks * _DISK_BLOCK, path))
    return entries


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).hexdigest().encode()
