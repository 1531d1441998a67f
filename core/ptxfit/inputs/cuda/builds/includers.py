"""The files that include a header, by their text alone. A compile then shows whether they do."""

import os
import re
from collections.abc import Iterable

from ptxfit.files import observing, stamp_of
from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.builds.repository import files_in, root_of
from ptxfit.inputs.cuda.builds.search import Builds
from ptxfit.toolchain.nvcc.includes import scanned_file

_MOST_FILES_READ = 20_000


def includers_of(header: str, workspace: str | None, database: str | None) -> tuple[str, ...]:
    """Return those of the build, or with no build those of the repository, the likeliest first.

    A header that the build compiles by itself has none.
    """
    root, real = root_of(header, workspace), os.path.realpath(header)
    built = Builds(header, root, database).all_commands()
    if real in built:
        return ()
    with observing():  # They are too many to watch, so a save is what starts a new search.
        files = list(files_in(os.path.realpath(root)))
        graph = _Graph([real, *files])
        steps = graph.steps_to(real, built)
        if not steps and database is None:
            steps = graph.steps_to(real, (each for each in files if each.lower().endswith(".cu")))
    stem = _stem(header)

    def rank(path: str) -> tuple[bool, int, bool, int, str]:
        # A file of instances is named after the header, and holds little else.
        is_an_instance = re.search("instan", path.removeprefix(root), re.IGNORECASE)
        is_akin = _stem(path).startswith(stem) or stem.startswith(_stem(path))
        return not is_akin, steps[path], not is_an_instance, stamp_of(path).size, path

    return tuple(sorted(steps, key=rank))


class _Graph:
    """Who includes whom. A name that is not beside its includer may be any file that ends in it."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_name = grouped((os.path.basename(each), each) for each in dict.fromkeys(files))
        self._includers: dict[str, list[str]] = {}
        self._read: set[str] = set()

    def steps_to(self, header: str, sources: Iterable[str]) -> dict[str, int]:
        """Return each source that reaches the header, with the length of its shortest way."""
        pending = list(wanted := set(sources))
        while pending and len(self._read) < _MOST_FILES_READ:
            if (file := pending.pop()) not in self._read:
                self._read.add(file)
                for each in self._headers_of(file):
                    self._includers.setdefault(each, []).append(file)
                    pending.append(each)
        steps, reached = {header: 0}, [header]
        for file in reached:
            for each in self._includers.get(file, ()):
                if each not in steps:
                    steps[each] = steps[file] + 1
                    reached.append(each)
        return {each: count for each, count in steps.items() if count and each in wanted}

    def _headers_of(self, file: str) -> Iterable[str]:
        for written in scanned_file(file).names:
            name = os.path.normpath(written[1:-1])
            if not (namesakes := self._by_name.get(os.path.basename(name))):
                continue
            beside = os.path.normpath(os.path.join(os.path.dirname(file), name))
            if written[0] == '"' and beside in namesakes:
                yield beside
            else:
                ending = os.sep + name.rpartition(os.pardir + os.sep)[2].lstrip(os.sep)
                yield from (each for each in namesakes if each.endswith(ending))


def _stem(path: str) -> str:
    """Return the first word of a file's name, or its first two if it has more."""
    return "-".join(re.split(r"[-_.]", os.path.basename(path).lower())[:-1][:2])
