"""What the readers that guess have in common: unknown values, and a bounded look at folders."""

import os
import re
from collections.abc import Iterable

from ptxfit.files import matching

UNKNOWN = "\uffff"
"""Stands in a text for a part that only running something would tell."""

_MOST_FOLDERS = 2000
_TAKES_A_VALUE = re.compile(
    r"""-[IDULlotx] | -X[a-z]+ | --[a-z]+-options | -(?:gencode|arch|code|ccbin|isystem|include|std
    |maxrregcount|rdc|diag-suppress) | --(?:generate-code|gpu-architecture|gpu-code|std|threads
    |compiler-bindir|include-path|system-include|pre-include|define-macro|maxrregcount)""",
    re.VERBOSE,
)
_GPU_WITHOUT_NUMBER = re.compile(r"(?:^|[=,\[])(?:sm|compute)_(?:$|[,\]])")


def known_words(words: Iterable[str]) -> tuple[str, ...]:
    """Leave out each word that is partly unknown or unset, with the option it is the value of."""
    known = list[str]()
    option = None
    for word in words:
        if option in ("-I", "-D", "-L") and word.startswith("-"):
            option = None  # Its value was a variable that nobody set.
        if option is None and _TAKES_A_VALUE.fullmatch(word):
            option = word
            continue
        if word and UNKNOWN not in word and not _GPU_WITHOUT_NUMBER.search(word):
            known += [option, word] if option else [word]
        option = None
    return tuple(known)


def absolute(folder: str, path: str) -> str:
    return path if UNKNOWN in path else os.path.normpath(os.path.join(folder, path))


class Globber:
    """Matches patterns from one folder, and finds nothing more once it has searched too many."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._searches_left = _MOST_FOLDERS

    def paths(self, pattern: str) -> list[str]:
        """Return the matches, spelled as the pattern is. `**` is any number of folders."""
        start = re.split(r"[*?\[]", pattern)[0]
        start = start[: start.rfind("/") + 1]
        if start == pattern:
            return [pattern] if self._names(pattern, ".") else []
        paths = [start]
        *parts, last = pattern[len(start) :].split("/")
        for part in parts:
            if part != "**":
                paths = [f"{path}{name}/" for path in paths for name in self._names(path, part)]
                continue
            for path in paths:  # The list grows as it is read.
                if not os.path.islink(os.path.join(self.folder, path.rstrip("/"))):
                    paths += [f"{path}{name}/" for name in self._names(path, "*/")]
        return sorted(path + name for path in paths for name in self._names(path, last))

    def _names(self, path: str, pattern: str) -> list[str]:
        self._searches_left -= 1
        if self._searches_left < 0:
            return []
        try:
            matches = matching(os.path.join(self.folder, path), pattern)
        except (ValueError, re.error):
            return []
        return [os.path.basename(match.rstrip(os.sep)) for match in matches]
