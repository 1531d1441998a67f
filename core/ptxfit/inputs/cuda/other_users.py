"""Searches a project for other files that could set a kernel's attributes, or call its launcher."""

import re
import threading
from collections.abc import Iterator

from ptxfit.files import observing, read_or_nothing
from ptxfit.inputs import CUDA_HEADERS
from ptxfit.inputs.cuda.builds.repository import files_in
from ptxfit.inputs.cuda.text import CudaText
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.process import Stopped
from ptxfit.toolchain.tools import Tools

_SOURCES = (".cu", ".c", ".cc", ".cpp", ".cxx", ".c++")
_LARGEST_FILE = 2**24


class FindOtherUsers(Job[frozenset[str]]):
    """Gives those of the names that another file uses. A plain launch counts only if asked for."""

    pool = "host"

    def __init__(
        self, names: frozenset[str], root: str, source: str, counts_launches: bool = False
    ) -> None:
        self.key = FindOtherUsers, names, root, source, counts_launches
        self._counts_launches = counts_launches
        self._names, self._root, self._source = names, root, source

    def run(self, tools: Tools, stop: threading.Event) -> frozenset[str]:
        used: set[str] = set()
        for path in files_in(self._root):
            if stop.is_set():
                raise Stopped
            if path != self._source and path.lower().endswith((*_SOURCES, *CUDA_HEADERS)):
                used.update(self._used_in(path))
        return frozenset(used)

    def failed(self, reason: str) -> frozenset[str]:
        return self._names

    def is_worth_retrying(self, result: frozenset[str]) -> bool:
        """A project has more files than can be watched, so a save repeats the search."""
        return True

    def _used_in(self, path: str) -> Iterator[str]:
        with observing():
            content = read_or_nothing(path, _LARGEST_FILE)
        for name in (each for each in self._names if each in content):
            text, word = CudaText(content), rf"\b{re.escape(name)}\b"
            if not path.lower().endswith(_SOURCES):
                # A header that merely declares or launches it sets nothing.
                is_used = re.search(rf"SetAttribute\s*+\([^;]{{0,500}}{word}", text.code)
            elif any(text.name_of(each) == name and each.body < each.end for each in text.kernels):
                continue  # That is a namesake of its own.
            elif self._counts_launches:
                is_used = re.search(word, text.code)
            else:
                is_used = re.search(rf"{word}(?!\s*+(?:<[^;]{{0,500}}?>\s*+)?<<<)", text.code)
            if is_used:
                yield name
