"""`compile_commands.json`: which CUDA files a build has, and each one's command."""

import glob
import json
import os
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ptxfit.cuda import DATABASE
from ptxfit.cuda.shell_words import split_words
from ptxfit.files import Stamp, read_text, stamp_of

_LARGEST_FILE = 2**29
_BUILD_FOLDERS = ("build", "build/*", "build[-_]*", "cmake-build-*", "out/build/*")
_AS_CUDA = ("-x cu", "-x=cu", "-xcu", "--x cu", "--x=cu")


class BadDatabase(Exception):
    """Its argument names the file and the cause."""


class Command(NamedTuple):
    database: str
    file: str
    folder: str
    line: str | tuple[str, ...]

    @property
    def words(self) -> list[str]:
        """The compiler first. Raises BadDatabase."""
        try:
            return split_words(self.line) if isinstance(self.line, str) else list(self.line)
        except ValueError as error:
            cause = f"the command of {self.file} cannot be split into words ({error})"
            raise BadDatabase(f"{self.database}: {cause}") from None


def commands_in(database: str) -> dict[str, list[Command]]:
    """Those that compile CUDA, by the real path of the file. Raises BadDatabase."""
    return _commands(stamp_of(database))


def databases_near(path: str) -> Iterator[str]:
    """In its folder or one above, or in a build folder of theirs. The nearest comes first."""
    folder, previous = os.path.dirname(path), None
    while folder != previous:
        for pattern in ("", *_BUILD_FOLDERS):
            yield from sorted(glob.glob(os.path.join(glob.escape(folder), pattern, DATABASE)))
        folder, previous = os.path.dirname(folder), folder


@lru_cache(maxsize=8)
def _commands(stamp: Stamp) -> dict[str, list[Command]]:
    database = stamp.path
    try:
        if (text := read_text(database, _LARGEST_FILE)) is None:
            raise BadDatabase(f"{database}: there is no such file")
        entries = json.loads(text)
    except OSError as error:
        raise BadDatabase(f"{database}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise BadDatabase(f"{database} is not valid JSON: {error}") from None
    if not isinstance(entries, list):
        raise BadDatabase(f"{database}: expected a list of commands")
    by_file: dict[str, list[Command]] = {}
    for number, entry in enumerate(entries, 1):
        if (command := _command_of(entry, database)) is None:
            fault = f"entry {number} needs a 'file', and a 'command' or 'arguments'"
            raise BadDatabase(f"{database}: {fault}")
        line = command.line if isinstance(command.line, str) else " ".join(command.line)
        if command.file.lower().endswith(".cu") or any(f" {each}" in line for each in _AS_CUDA):
            by_file.setdefault(os.path.realpath(command.file), []).append(command)
    return by_file


def _command_of(entry: object, database: str) -> Command | None:
    if not isinstance(entry, dict):
        return None
    fields = {key.strip().lower(): value for key, value in entry.items()}
    file, folder = fields.get("file"), fields.get("directory", "")
    line = fields.get("arguments") or fields.get("command")
    if isinstance(line, list) and all(isinstance(each, str) for each in line):
        line = tuple(map(str.strip, line))
    if not (_is_a_path(file) and _is_a_path(folder) and isinstance(line, str | tuple)):
        return None
    folder = _joined(os.path.dirname(os.path.abspath(database)), folder)
    return Command(database, os.path.normpath(_joined(folder, str(file))), folder, line)


def _joined(folder: str, name: str) -> str:
    """Spaces around a name are strays, unless the disk has them too."""
    path = os.path.join(folder, name)
    is_as_meant = name == name.strip() or os.path.exists(path)
    return path if is_as_meant else os.path.join(folder, name.strip())


def _is_a_path(value: object) -> bool:
    try:
        return isinstance(value, str) and b"\0" not in os.fsencode(value)
    except UnicodeError:
        return False
