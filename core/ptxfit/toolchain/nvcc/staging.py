"""The files and arguments that let nvcc compile a buffer in a scratch folder.

nvcc hands its arguments to a shell, so it gets only a copy of the source under a plain name. The
copy's `#include` lines name the real headers in full. An unsaved header is copied too, as is every
header on the way to it. Defines and folders that are not plain go in a response file, which the
host compiler reads by itself.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ptxfit.files import read_or_nothing
from ptxfit.toolchain.nvcc import msvc
from ptxfit.toolchain.nvcc.flags import Flags, is_plain
from ptxfit.toolchain.nvcc.includes import (
    LARGEST_HEADER,
    Includes,
    first_files,
    scanned,
    search_path,
)
from ptxfit.toolchain.nvcc.scanning import DIRECTIVE_START, REST_OF_LINE

RESPONSE_FILE = "ptxfit-flags.rsp"

_DIRECTIVE = re.compile(DIRECTIVE_START + REST_OF_LINE)
_INCLUDE = re.compile(r'([ \t]*+#[ \t]*+include[ \t]*+)("[^"\r\n]++"|<[^>\r\n]++>)')
_COMPUTED = re.compile(
    rf'{DIRECTIVE_START}[ \t]*+(?:include(?![ \t]*+["<])|import|/\*)|__has_include\s*+\(\s*+[^<]'
)
_LINE_END = re.compile(r"\r\n?|\n")
_UNQUOTABLE = re.compile(r'["\r\n]')
_LONGEST_STEM = 100
_FORCED = "ptxfit-forced.h"


class Inclusion(NamedTuple):
    """An `#include` that the preprocessor followed. The paths are real ones."""

    includer: str
    line: int
    header: str


class Staged(NamedTuple):
    files: tuple[tuple[str, bytes], ...]
    """The name and content of each file to write. The first is the source."""
    originals: tuple[tuple[str, str], ...]
    """The name of each copy, and the real path of the file that it stands for."""
    arguments: tuple[str, ...]
    path: str
    flags: Flags


def stage(
    path: str, text: str, flags: Flags, unsaved: Mapping[str, str], seen: Sequence[Inclusion] = ()
) -> Staged:
    """Stage the file at an absolute path. `unsaved` has other texts, by their real paths.

    `seen` is what the preprocessor did with these texts, where their own words do not show it.
    """
    stager = _Stager(path, text, flags, unsaved, seen)
    copies = {name: _encoded(stager.rewritten(each)) for each, name in stager.names.items()}
    arguments: list[str] = []
    if flags.forced_includes:
        forced = (stager.spelled(folder, f'"{name}"') for folder, name in flags.forced_includes)
        copies[_FORCED] = _encoded("".join(f"#include {each}\n" for each in forced))
        arguments += ["-include", _FORCED]
    # A copy has left its own folder, which is the first to be searched for a name in quotes.
    left = [word for each in stager.folders_left for word in ("-iquote", each)]
    words = [*flags.macros, *left, *(f"-I{each}" for each in flags.include_folders)]
    words += (word for each in flags.system_folders for word in ("-isystem", each))
    if os.name == "nt":  # A variable names the file to cl.exe.
        copies[RESPONSE_FILE], words = msvc.response_file([*flags.cl, *words]), []
    elif left or not all(map(is_plain, words)):
        copies[RESPONSE_FILE], words = _response_file(words), ["-Xcompiler", f"@{RESPONSE_FILE}"]
    originals = tuple((name, each) for each, name in stager.names.items())
    return Staged(tuple(copies.items()), originals, (*words, *arguments), path, flags)


class _Stager:
    def __init__(
        self,
        path: str,
        text: str,
        flags: Flags,
        unsaved: Mapping[str, str],
        seen: Sequence[Inclusion],
    ) -> None:
        self._source = source = os.path.realpath(path)
        self._texts, self._seen = {**unsaved, source: text}, seen
        self._includes = Includes(
            search_path(flags), {k: scanned(v) for k, v in self._texts.items()}
        )
        self.folders_left: dict[str, None] = {}
        stem = os.path.splitext(os.path.basename(path))[0][:_LONGEST_STEM]
        self.names = {source: re.sub(r"\W", "_", stem, flags=re.ASCII) + ".cu"}
        if others := unsaved.keys() - {source}:
            self._includes.follow(first_files(path, flags))
            leading = self._leading_to(others) - {source}
            self.names |= {each: f"ptxfit-{at}.h" for at, each in enumerate(sorted(leading))}
        self._includes.spellings[source] = path

    def rewritten(self, file: str) -> str:
        path = self._includes.spellings.get(file, file)
        text = self._texts[file] if file in self._texts else read_or_nothing(file, LARGEST_HEADER)
        folder, redirects = os.path.dirname(path), self._redirects_in(file)
        if _COMPUTED.search(text):
            self.folders_left[folder] = None

        def directive(found: re.Match[str]) -> str:
            if redirects:
                first, ends = len(_LINE_END.findall(text, 0, found.start())) + 1, _ends_in(found[0])
                for line in redirects.keys() & range(first, first + ends + 1):
                    return f'#include "{redirects[line]}"' + "\n" * ends
            if (plain := _INCLUDE.match(found[0])) is None:
                return found[0]
            return plain[1] + self.spelled(folder, plain[2]) + found[0][plain.end() :]

        text = _DIRECTIVE.sub(directive, text)
        if file == self._source or _UNQUOTABLE.search(path):
            return text
        # With its own name, it is preprocessed to the same text as it will be once it is saved.
        name = path.replace("\\", "\\\\")
        return f'#line 1 "{name}"\n' + text.removeprefix("\ufeff")

    def spelled(self, folder: str, written: str) -> str:
        """Return a name that finds the same header from the scratch folder."""
        if (found := self._includes.find(folder, written)) is None:
            return written
        if (copy := self.names.get(os.path.realpath(found))) is not None:
            return f'"{copy}"'
        if written[0] == "<" or found != os.path.join(folder, written[1:-1]):
            return written
        if _UNQUOTABLE.search(found):
            self.folders_left[folder] = None
            return written
        return f'"{found}"'

    def _redirects_in(self, file: str) -> dict[int, str]:
        """Return the copy that each line is to include, unless the line reaches several files."""
        headers: dict[int, set[str]] = {}
        for each in self._seen:
            if each.includer == file:
                headers.setdefault(each.line, set()).add(each.header)
        single = {line: own.pop() for line, own in headers.items() if len(own) == 1}
        return {line: self.names[each] for line, each in single.items() if each in self.names}

    def _leading_to(self, wanted: set[str]) -> set[str]:
        """Return those of `wanted` that the source includes, and the files on the way."""
        includers = self._includes.includers
        for each in self._seen:
            includers.setdefault(each.header, set()).add(each.includer)
        leading, pending = set(), [each for each in wanted if each in includers]
        while pending:
            leading.add(file := pending.pop())
            pending += includers.get(file, set()) - leading
        return leading


def _ends_in(text: str) -> int:
    return len(_LINE_END.findall(text))


def _response_file(words: Sequence[str]) -> bytes:
    return _encoded("".join(re.sub(r"""[\s'"\\]""", r"\\\g<0>", each) + "\n" for each in words))


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")  # As a path that is no UTF-8 needs.
    except UnicodeError:
        return text.encode(errors="replace")
