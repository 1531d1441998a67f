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
from ptxfit.hardware.gpus import Target, parse_target
from ptxfit.settings.shell_words import split_words
from ptxfit.toolchain.nvcc import flag_table as table
from ptxfit.toolchain.nvcc.flag_table import Reason
from ptxfit.wording import listed_up_to, printable, quoted

_MOST_RESPONSE_FILES = 32
_MOST_LOGGED = 20
_LONGEST_LOGGED = 200
# The others are pasted from formatted text. Such a word is a flag to drop aloud, and no file.
_DASHES = ("-", "\u2013", "\u2014", "\u2212")
_MACRO = re.compile(r"[A-Za-z_]\w*+(?:\([\w, .]*+\))?(?:=[^\x00-\x1f]*+)?", re.ASCII)
_EXPANDS = re.compile(r"[$`]")
_PLAIN = re.compile(r"[\w./:=+@-]*", re.ASCII)
_ARCHITECTURE = re.compile(r"\b(?:sm|compute|lto)_([0-9]{2,3}[af]?)\b", re.IGNORECASE)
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
    architectures: tuple[tuple[Target, Target], ...] = ()
    """Each is what ptxas builds, and what its PTX is written for."""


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
        self._files_read = 0
        self._macros: list[str] = []
        self._folders: dict[str, dict[str, None]] = {"-I": {}, "-isystem": {}}
        self._forced: list[tuple[str, str]] = []
        self._kept: dict[str, dict[str, str]] = {"nvcc": {}, "ptxas": {}}
        self._architectures: list[tuple[Target, Target]] = []
        self._arch: Target | None = None
        self._codes: list[Target] = []

    @property
    def flags(self) -> Flags:
        nvcc, ptxas = self._kept["nvcc"], dict(self._kept["ptxas"])
        cap = ptxas.pop("-maxrregcount", None) or nvcc.get("-maxrregcount")
        words = [_spelled(*each) for each in nvcc.items()]
        implied = [word for each in words for word in table.IMPLIED_FOR_PTXAS.get(each, ())]
        if "-G" in nvcc and "-dopt" in nvcc:
            implied = [each for each in implied if each not in table.IMPLIED_FOR_PTXAS["-G"]]
        alone = [(each, self._arch) for each in self._codes or [self._arch]] if self._arch else []
        return Flags(
            tuple(self._macros),
            tuple(self._folders["-I"]),
            tuple(self._folders["-isystem"]),
            tuple(self._forced),
            tuple(words),
            (*implied, *(_spelled(*each) for each in ptxas.items())),
            None if cap is None else int(cap),
            tuple(dict.fromkeys([*self._architectures, *alone])),
        )

    def read(self, words: Iterable[str], folder: str, tool: str = "nvcc") -> None:
        """Read the flags of nvcc, ptxas or the host. Relative paths start from `folder`."""
        pending = deque(map(str.strip, words))
        while pending:
            word = pending.popleft()
            name, value = table.split_flag(word)
            if value is None and table.takes_a_value(name, tool):
                value = pending.popleft() if pending else ""
                word = f"{word} {value}"
            if name == "-optf" and tool == "nvcc":
                for each in reversed(_items(value or "")):
                    pending.extendleft(reversed(self._words_in(os.path.join(folder, each))))
            elif name.startswith(_DASHES) and (
                reason := self._take(name, value or "", folder, tool)
            ):
                self.dropped.append(Dropped(table.PASSED_WITH[tool] + word, reason))

    def _take(self, name: str, value: str, folder: str, tool: str) -> Reason | None:
        """Keep a flag, or return why it is dropped."""
        if "\0" in value:
            return Reason.SHELL
        if name in table.OF_THE_PREPROCESSOR and tool != "ptxas":
            items = _items(value) if tool == "nvcc" else [value]
            reasons = [self._take_for_preprocessor(name, each, folder) for each in items]
            return next(filter(None, reasons), None)
        if name in table.PASSING_ON and tool == "nvcc":
            try:
                words = [word for each in _items(value.strip('"')) for word in split_words(each)]
            except ValueError:
                return Reason.SHELL
            self.read(words, folder, table.PASSING_ON[name])
            return None
        if name in table.OF_ARCHITECTURES and tool == "nvcc":
            return self._take_architecture(name, value)
        if name == "-dc" and tool == "nvcc":
            name, value = "-rdc", "true"
        if (pattern := table.ALLOWED.get(tool, {}).get(name)) is None:
            return table.why_not(name, value, tool)
        if not re.fullmatch(pattern, value):
            return Reason.UNKNOWN_VALUE if is_plain(value) else Reason.SHELL
        self._kept[tool][name] = value.replace("gnu++", "c++")
        return None

    def _take_for_preprocessor(self, name: str, value: str, folder: str) -> Reason | None:
        if name in ("-D", "-U"):
            if not _MACRO.fullmatch(value) or _EXPANDS.search(value) or value.endswith("\\"):
                return Reason.SHELL
            self._macros.append(name + value)
            return None if is_plain(value) else Reason.SHELL_BUT_DEFINED
        if name == "-include":
            self._forced.append((folder, value))
        else:
            folders = self._folders["-isystem" if name == "-isystem" else "-I"]
            folders[os.path.join(folder, value)] = None
        return None

    def _take_architecture(self, name: str, value: str) -> Reason | None:
        named = list(filter(None, map(parse_target, _ARCHITECTURE.findall(value))))
        if not named:
            return Reason.NO_ARCHITECTURE
        if name == "-arch":
            self._arch = named[0]
        elif name == "-code":
            self._codes += named
        else:
            self._architectures += ((each, named[0]) for each in named[1:] or named)
        return None

    def _words_in(self, path: str) -> list[str]:
        if self._files_read >= _MOST_RESPONSE_FILES:
            cause = "Response files name each other without end"
        else:
            self._files_read += 1
            try:
                if (text := read_text(path)) is not None:
                    return split_words(text)
                cause = "There is no such file"
            except OSError as error:
                cause = error.strerror or str(error)
            except ValueError as error:
                cause = str(error)
        complaint = f"{printable(path)}: {cause}, so the flags of {quoted(os.path.basename(path))}"
        self.complaints.append(f"{complaint} are missing. Configure the build again.")
        return []


def _items(value: str) -> list[str]:
    """Split a value at its commas, as nvcc does."""
    return [each.replace("\\,", ",").strip() for each in _LIST_ITEM.findall(value)]


def _spelled(name: str, value: str) -> str:
    return name + value if name == "-O" or not value else f"{name}={value}"
