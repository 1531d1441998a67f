"""`compile_commands.json`: which CUDA files a build has, and each one's command."""

import json
import os
import threading
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.files import Stamp, is_file, matching, observed_stamp, read_text
from ptxfit.settings.shell_words import split_words
from ptxfit.toolchain.nvcc import DATABASE

_LARGEST_FILE = 2**29
_BUILD_FOLDERS = ("build", "build/*", "build[-_]*", "cmake-build-*", "out/build/*")
_AS_CUDA = ("-x cu", "-x=cu", "-xcu", "--x cu", "--x=cu")


class BadDatabase(ValueError):
    """Its argument names the file and the cause."""


class Command(NamedTuple):
    database: str
    file: str
    folder: str
    line: str | tuple[str, ...]

    @property
    def words(self) -> list[str]:
        """The command's words, the compiler first. Raises BadDatabase."""
        try:
            return split_words(self.line) if isinstance(self.line, str) else list(self.line)
        except ValueError as error:
            cause = f"the command of {self.file} cannot be split into words ({error})"
            raise BadDatabase(f"{self.database}: {cause}") from None


_known: dict[str, tuple[Stamp, dict[str, list[Command]] | BadDatabase]] = {}
"""What each database held when it was last read, even if that was no valid build."""
_READING = threading.Lock()


def commands_in(database: str) -> dict[str, list[Command]]:
    """Return the commands that compile CUDA, by the real path of the file. Raises BadDatabase."""
    stamp = observed_stamp(database)
    with _READING:  # Or each file of a build that is opened at once would read it.
        if database not in _known or _known[database][0] != stamp:
            try:
                _known[database] = stamp, _commands(database)
            except BadDatabase as error:
                _known[database] = stamp, BadDatabase(*error.args)
        found = _known[database][1]
    if isinstance(found, BadDatabase):
        raise BadDatabase(*found.args)
    return found


def databases_near(path: str) -> Iterator[str]:
    """Yield those in the file's folder or above it, or in their build folders, nearest first."""
    folder, previous = os.path.dirname(path), None
    while folder != previous:
        for pattern in ("", *_BUILD_FOLDERS):
            builds = matching(folder, f"{pattern}/") if pattern else [folder]
            yield from filter(is_file, (os.path.join(each, DATABASE) for each in builds))
        folder, previous = os.path.dirname(folder), folder


def _commands(database: str) -> dict[str, list[Command]]:
    try:
        if (text := read_text(database, _LARGEST_FILE)) is None:
            raise BadDatabase(f"{database}: there is no such file")
        # With a hook written in Python, other threads get their turn between two entries.
        entries = json.loads(text, object_hook=lambda entry: entry)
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
