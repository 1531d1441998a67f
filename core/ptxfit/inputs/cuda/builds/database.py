"""`compile_commands.json`: which CUDA files a build has, and each one's command."""

import json
import ntpath
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.files import folders_up_from, read_text
from ptxfit.inputs.cuda.builds.command import BadBuildFile, Command
from ptxfit.inputs.cuda.builds.invocation import spelling_of
from ptxfit.toolchain.nvcc.spelling import Spelling
from ptxfit.wording import printable

_LARGEST_FILE = 2**29
_MOST_TRIED_FOR_A_MOVE = 20
_AS_CUDA = re.compile(r"(?<!\S)--?x[ =]?cu(?:da)?(?!\S)|nvcc_wrapper")


class BadEntry(NamedTuple):
    file: str | None
    """The real path of the CUDA file that it is for, if that can be told."""
    fault: str


class _Entry(NamedTuple):
    file: str
    folder: str
    line: str | tuple[str, ...]

    def command(self, database: str, moved: tuple[str, str] | None = None) -> Command:
        spelling = spelling_of(self.line)._replace(moved=moved)
        folder = _joined(spelling, os.path.dirname(os.path.abspath(database)), self.folder)
        file = os.path.normpath(_joined(spelling, folder, self.file))
        return Command(database, file, folder, self.line, spelling)


def entries_in(database: str) -> list[Command | BadEntry]:
    """Return the commands that compile CUDA, and the entries that cannot be read."""
    read = list(_read(database))
    entries = [each for each in read if isinstance(each, _Entry)]
    moved = _how_it_has_moved(
        database, [e.command(database) for e in entries[:_MOST_TRIED_FOR_A_MOVE]]
    )
    return [each.command(database, moved) if isinstance(each, _Entry) else each for each in read]


def _read(database: str) -> Iterator[_Entry | BadEntry]:
    try:
        if (text := read_text(database, _LARGEST_FILE)) is None:
            raise OSError(0, "there is no such file")
        # With a hook written in Python, other threads get their turn between two entries.
        entries = json.loads(text, object_hook=lambda entry: entry)
    except OSError as error:
        raise BadBuildFile(f"{database}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise BadBuildFile(f"{database} is not valid JSON: {error}") from None
    if not isinstance(entries, list):
        raise BadBuildFile(f"{database}: expected a list of commands")
    for number, entry in enumerate(entries, 1):
        fields = {k.strip().lower(): v for k, v in entry.items()} if isinstance(entry, dict) else {}
        file, folder = fields.get("file"), fields.get("directory", "")
        line = fields.get("arguments") or fields.get("command")
        if isinstance(line, list) and all(isinstance(each, str) for each in line):
            line = tuple(map(str.strip, line))
        has_a_place = _is_a_path(file) and _is_a_path(folder)
        is_cuda = has_a_place and str(file).strip().lower().endswith(".cu")
        if has_a_place and isinstance(line, str | tuple):
            if is_cuda or _AS_CUDA.search(line if isinstance(line, str) else " ".join(line)):
                yield _Entry(str(file), folder, line)
        else:
            fault = f"{database}: entry {number} needs a 'file', and a 'command' or 'arguments'"
            path = _Entry(str(file), folder, "").command(database).file if is_cuda else None
            yield BadEntry(path and os.path.realpath(path), printable(fault))


def _how_it_has_moved(database: str, commands: list[Command]) -> tuple[str, str] | None:
    """Return the project's folder then and now, if it was built elsewhere, as in a container."""
    if any(os.path.exists(each.file) for each in commands):
        return None
    around = list(folders_up_from(os.path.dirname(os.path.abspath(database))))[:-1]
    for command in commands:
        parts = command.file.replace("\\", "/").split("/")
        # A file's name alone says too little, unless the command ran in its folder or below.
        for count in range(2, len(parts)):
            before, rest = "/".join(parts[:count]), parts[count:]
            if not command.folder.replace("\\", "/").startswith(before):
                break
            if now := next((e for e in around if os.path.isfile(os.path.join(e, *rest))), None):
                return before, now
    return None


def _joined(spelling: Spelling, folder: str, name: str) -> str:
    """Spaces around a name are strays, unless the disk has them too."""
    spelling = spelling._replace(is_of_windows=True) if ntpath.splitdrive(name)[0] else spelling
    path = spelling.path_of(folder, name)
    is_as_meant = name == name.strip() or os.path.exists(path)
    return path if is_as_meant else spelling.path_of(folder, name.strip())


def _is_a_path(value: object) -> bool:
    try:
        return isinstance(value, str) and b"\0" not in os.fsencode(value)
    except UnicodeError:
        return False
