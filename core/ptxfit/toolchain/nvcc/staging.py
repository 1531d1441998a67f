"""The files and arguments that let nvcc compile a buffer in a scratch folder.

nvcc hands its arguments to a shell, so it gets only a copy of the source under a plain name. The
copy's `#include` lines name the real headers in full. An unsaved header is copied too, as is every
header on the way to it. Defines and folders that are not plain go in a response file, which the
host compiler reads by itself.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ptxfit.files import is_file, read_or_nothing
from ptxfit.toolchain.nvcc.flags import Flags, is_plain
from ptxfit.toolchain.nvcc.scanning import DIRECTIVE_START

_INCLUDE = re.compile(rf'({DIRECTIVE_START}[ \t]*+include[ \t]*+)("[^"\r\n]++"|<[^>\r\n]++>)')
_COMPUTED = re.compile(rf'{DIRECTIVE_START}[ \t]*+include[ \t]++\w|__has_include\s*+\(\s*+"')
_UNQUOTABLE = re.compile(r'["\r\n]')
_LARGEST_HEADER = 2**26
_LONGEST_STEM = 100
_FORCED, _RESPONSE_FILE = "ptxfit-forced.h", "ptxfit-flags.rsp"


class Staged(NamedTuple):
    files: tuple[tuple[str, str], ...]
    """The name and text of each file to write. The first is the source."""
    originals: tuple[tuple[str, str], ...]
    """The name of each copy, and the real path of the file that it stands for."""
    arguments: tuple[str, ...]
    folders: tuple[str, ...]
    """Where headers are looked for, in order."""


def stage(path: str, text: str, flags: Flags, unsaved: Mapping[str, str]) -> Staged:
    """Stage the file at an absolute path. `unsaved` has other texts, by their real paths."""
    stager = _Stager(path, text, flags, unsaved)
    copies = {name: stager.rewritten(each) for each, name in stager.names.items()}
    arguments: list[str] = []
    if flags.forced_includes:
        forced = (stager.spelled(folder, f'"{name}"') for folder, name in flags.forced_includes)
        copies[_FORCED] = "".join(f"#include {each}\n" for each in forced)
        arguments += ["-include", _FORCED]
    folders = (*flags.include_folders, *stager.more_folders)
    words = [*flags.macros, *(f"-I{each}" for each in folders)]
    words += (word for each in flags.system_folders for word in ("-isystem", each))
    if not all(map(is_plain, words)):
        copies[_RESPONSE_FILE] = "".join(f"{_escaped(each)}\n" for each in words)
        words = ["-Xcompiler", f"@{_RESPONSE_FILE}"]
    return Staged(
        tuple(copies.items()),
        tuple((name, each) for each, name in stager.names.items()),
        (*words, *arguments),
        (os.path.dirname(path), *flags.include_folders, *flags.system_folders),
    )


class _Stager:
    def __init__(self, path: str, text: str, flags: Flags, unsaved: Mapping[str, str]) -> None:
        source = os.path.realpath(path)
        self.more_folders: dict[str, None] = {}
        self._search = (*flags.include_folders, *flags.system_folders)
        self._texts = {**unsaved, source: text}
        self._folders = {source: os.path.dirname(path)}
        stem = os.path.splitext(os.path.basename(path))[0][:_LONGEST_STEM]
        self.names = {source: re.sub(r"\W", "_", stem, flags=re.ASCII) + ".cu"}
        forced = [self._find(folder, f'"{name}"') for folder, name in flags.forced_includes]
        if others := unsaved.keys() - {source}:
            leading = self._leading_to(others, [path, *filter(None, forced)]) - {source}
            self.names |= {each: f"ptxfit-{at}.h" for at, each in enumerate(sorted(leading))}

    def rewritten(self, file: str) -> str:
        folder, text = self._folders[file], self._texts[file]
        if _COMPUTED.search(text):
            self.more_folders[folder] = None
        return _INCLUDE.sub(lambda found: found[1] + self.spelled(folder, found[2]), text)

    def spelled(self, folder: str, written: str) -> str:
        """Return a name that finds the same header from the scratch folder."""
        if (found := self._find(folder, written)) is None:
            return written
        if (copy := self.names.get(os.path.realpath(found))) is not None:
            return f'"{copy}"'
        if written[0] == "<" or found != os.path.join(folder, written[1:-1]):
            return written
        if _UNQUOTABLE.search(found):
            self.more_folders[folder] = None
            return written
        return f'"{found}"'

    def _find(self, folder: str, written: str) -> str | None:
        folders = (folder, *self._search) if written[0] == '"' else self._search
        paths = (os.path.join(each, written[1:-1]) for each in folders)
        return next((each for each in paths if is_file(each) or each in self._texts), None)

    def _leading_to(self, wanted: set[str], roots: list[str]) -> set[str]:
        """Return those of `wanted` that the roots include, and the files on the way."""
        includers: dict[str, set[str]] = {os.path.realpath(each): set() for each in roots}
        pending = list(roots)
        while pending:
            file = os.path.realpath(path := pending.pop())
            self._folders.setdefault(file, os.path.dirname(path))
            for header in self._headers_of(file):
                if (real := os.path.realpath(header)) not in includers:
                    pending.append(header)
                includers.setdefault(real, set()).add(file)
        leading, pending = set(), [each for each in wanted if each in includers]
        while pending:
            leading.add(file := pending.pop())
            pending += includers[file] - leading
        return leading

    def _headers_of(self, file: str) -> Iterator[str]:
        if file not in self._texts:
            self._texts[file] = read_or_nothing(file, _LARGEST_HEADER)
        for found in _INCLUDE.finditer(self._texts[file]):
            if (header := self._find(self._folders[file], found[2])) is not None:
                yield header


def _escaped(word: str) -> str:
    if os.name == "nt":
        return '"' + word.replace('"', '\\"') + '"'
    return re.sub(r"""[\s'"\\]""", r"\\\g<0>", word)
