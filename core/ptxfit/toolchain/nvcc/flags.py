"""The allow-list: what is kept of a project's compiler flags.

No word is handed on as it came. Each is read, checked against a pattern, and written anew.
"""

import os
import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ptxfit.files import read_text
from ptxfit.grouping import grouped
from ptxfit.toolchain.nvcc import flag_table as table
from ptxfit.toolchain.nvcc.architectures import ArchitectureFlags, Shipped
from ptxfit.toolchain.nvcc.flag_table import Reason
from ptxfit.toolchain.nvcc.spelling import Spelling
from ptxfit.wording import listed_up_to, printable, quoted

_MOST_RESPONSE_FILES = 32
_MOST_LOGGED = 20
_LONGEST_LOGGED = 200
# The others are pasted from formatted text. Such a word is a flag to drop aloud, and no file.
_DASHES = ("-", "\u2013", "\u2014", "\u2212")
_MACRO = re.compile(r"[A-Za-z_]\w*+(?:\([\w, .]*+\))?(?:=[^\x00-\x1f]*+)?", re.ASCII)
_EXPANDS = re.compile(r"[$`]")
_PLAIN = re.compile(r"[\w./:=+@-]*", re.ASCII)
_LIST_ITEM = re.compile(r'(?:"[^"]*+"|\\,|[^,])+')


class Dropped(NamedTuple):
    flag: str
    reason: Reason


class Flags(NamedTuple):
    macros: tuple[str, ...] = ()
    """Each starts with -D or -U."""
    include_folders: tuple[str, ...] = ()
    system_folders: tuple[str, ...] = ()
    forced_includes: tuple[tuple[str, str], ...] = ()
    """Each is the folder to look in first, and a name."""
    nvcc: tuple[str, ...] = ()
    ptxas: tuple[str, ...] = ()
    maxrregcount: int | None = None
    architectures: tuple[Shipped, ...] = ()
    cl: tuple[str, ...] = ()
    """For Visual Studio's compiler, if that is the host's."""
    gcc: tuple[str, ...] = ()
    """For any other host compiler."""


def is_plain(word: str) -> bool:
    """Return whether a shell, and nvcc's own splitting at commas, would leave it alone."""
    return _PLAIN.fullmatch(word) is not None


def dropped_sentences(dropped: Iterable[Dropped]) -> list[str]:
    named = ((reason, quoted(flag, _LONGEST_LOGGED)) for flag, reason in dropped)
    return [
        f"Dropped {listed_up_to(_MOST_LOGGED, flags)}: {reason.value}."
        for reason, flags in grouped(dict.fromkeys(named)).items()
    ]


class FlagReader:
    """Gathers flags. Of two values the later wins, but includes and defines add up."""

    def __init__(self) -> None:
        self.dropped: list[Dropped] = []
        self.complaints: list[str] = []
        self.host_compiler: str | None = None
        """What `-ccbin` named. It is only ever compared with the compilers that were found."""
        self._spelling = Spelling()
        self._files_read = 0
        self._macros: list[str] = []
        self._folders: dict[str, dict[str, None]] = {"-I": {}, "-isystem": {}}
        self._forced: list[tuple[str, str]] = []
        self._kept: dict[str, dict[str, str]] = {"nvcc": {}, "ptxas": {}}
        self._of_cl: dict[str, None] = {}
        self._of_gcc: dict[str, None] = {}
        self._architectures = ArchitectureFlags()

    @property
    def flags(self) -> Flags:
        nvcc, ptxas = dict(self._kept["nvcc"]), dict(self._kept["ptxas"])
        cap = ptxas.pop("-maxrregcount", None) or nvcc.get("-maxrregcount", "0")
        if not cap.isdigit():
            ptxas["-maxrregcount"], cap = cap, "0"
        if not nvcc.get("-maxrregcount", "1").strip("0").isdigit():
            del nvcc["-maxrregcount"]
        words = [_spelled(*each) for each in nvcc.items()]
        implied = [word for each in words for word in table.IMPLIED_FOR_PTXAS.get(each, ())]
        if "-G" in nvcc and "-dopt" in nvcc:
            implied = [each for each in implied if each not in table.IMPLIED_FOR_PTXAS["-G"]]
        return Flags(
            tuple(self._macros),
            tuple(self._folders["-I"]),
            tuple(self._folders["-isystem"]),
            tuple(self._forced),
            tuple(words),
            (*implied, *(_spelled(*each) for each in ptxas.items())),
            int(cap) or None,
            self._architectures.shipped,
            tuple(self._of_cl),
            tuple(self._of_gcc),
        )

    def read(self, words: Iterable[str], folder: str, spelling: Spelling | None = None) -> None:
        """Read nvcc's flags. Relative paths start from `folder`."""
        self._spelling = spelling or Spelling(is_portable=True)
        self._read(words, folder, "nvcc")

    def _read(self, words: Iterable[str], folder: str, tool: str) -> None:
        pending = deque(map(str.strip, words))
        # Elsewhere, a word that starts with a slash is a file.
        may_be_of_cl = tool == "host" or self._spelling.is_of_windows
        starts = (*_DASHES, "/") if tool == "host" and self._spelling.is_of_windows else _DASHES
        while pending:
            word = pending.popleft()
            name, value = table.split_flag(table.as_gcc_spells_it(word) if may_be_of_cl else word)
            if value is None and table.takes_a_value(name, tool):
                value = pending.popleft() if pending else ""
                word = f"{word} {value}"
            if name in table.PASSING_ON:
                value = _with_its_value(name, value or "", pending)
            if name == "-optf" and tool == "nvcc":
                for each in reversed(_items(value or "")):
                    path = self._spelling.path_of(folder, each)
                    pending.extendleft(reversed(self._words_in(path)))
            elif table.OF_CL.fullmatch(word):
                self._of_cl[f"/{word[1:]}"] = None
            elif tool != "ptxas" and table.DEFINING_MACROS.fullmatch(word) and is_plain(word):
                self._of_gcc[word] = None
            elif name.startswith(starts) and (why := self._take(name, value or "", folder, tool)):
                self.dropped.append(Dropped(table.PASSED_WITH[tool] + word, why))

    def _take(self, name: str, value: str, folder: str, tool: str) -> Reason | None:
        """Keep a flag, or return why it is dropped."""
        if "\0" in value:
            return Reason.SHELL
        if name in table.OF_THE_PREPROCESSOR and tool != "ptxas":
            items = _items(value) if tool == "nvcc" else [value]
            reasons = [self._take_for_preprocessor(name, each, folder) for each in items]
            return next(filter(None, reasons), None)
        if name in table.PASSING_ON and (tool == "nvcc" or name == "-Wp"):
            return self._pass_on(value, folder, table.PASSING_ON[name])
        if name in table.OF_ARCHITECTURES and tool == "nvcc":
            return self._architectures.take(name, value)
        if name == "-ccbin" and tool == "nvcc":
            self.host_compiler = value
        if name in table.STANDS_FOR and tool == "nvcc":
            name, _, value = table.STANDS_FOR[name].partition("=")
        if (pattern := table.ALLOWED.get(tool, {}).get(name)) is None:
            return table.why_not(name, value, tool)
        if not re.fullmatch(pattern, value):
            return Reason.UNKNOWN_VALUE if is_plain(value) else Reason.SHELL
        if name == "-std":
            value = f"c++{table.DRAFT_STANDARDS.get(value[-2:], value[-2:])}"
        self._kept[tool][name] = value
        return None

    def _pass_on(self, value: str, folder: str, tool: str) -> Reason | None:
        try:
            words = [w for each in _items(value.strip('"')) for w in self._spelling.words_of(each)]
        except ValueError:
            return Reason.SHELL
        self._read(words, folder, tool)
        return None

    def _take_for_preprocessor(self, name: str, value: str, folder: str) -> Reason | None:
        if name in ("-D", "-U"):
            if not _MACRO.fullmatch(value) or _EXPANDS.search(value) or value.endswith("\\"):
                return Reason.SHELL
            self._macros.append(name + value)
            return None if is_plain(value) else Reason.SHELL_BUT_DEFINED
        if name == "-include":
            self._forced.append((folder, self._spelling.path_of("", value)))
        else:
            folders = self._folders["-isystem" if name == "-isystem" else "-I"]
            folders[self._spelling.path_of(folder, value)] = None
        return None

    def _words_in(self, path: str) -> list[str]:
        if self._files_read >= _MOST_RESPONSE_FILES:
            cause = "Response files name each other without end"
        else:
            self._files_read += 1
            try:
                if (text := read_text(path)) is not None:
                    return self._spelling.words_of(text)
                cause = "There is no such file"
            except OSError as error:
                cause = error.strerror or str(error)
            except ValueError as error:
                cause = str(error)
        complaint = f"{printable(path)}: {cause}, so the flags of {quoted(os.path.basename(path))}"
        self.complaints.append(f"{complaint} are missing. Configure the build again.")
        return []


def _with_its_value(name: str, passed: str, pending: deque[str]) -> str:
    """Join a flag and its value that are passed on apart, as in `-Xptxas -dlcm -Xptxas cg`."""
    flag, value = table.split_flag(passed)
    lacks_it = value is None and table.takes_a_value(flag, table.PASSING_ON[name])
    if lacks_it and len(pending) > 1 and table.split_flag(pending[0]) == (name, None):
        pending.popleft()
        return f"{passed} {pending.popleft()}"
    return passed


def _items(value: str) -> list[str]:
    """Split a value at its commas, as nvcc does."""
    return [each.replace("\\,", ",").strip() for each in _LIST_ITEM.findall(value)]


def _spelled(name: str, value: str) -> str:
    return name + value if name == "-O" or not value else f"{name}={value}"
