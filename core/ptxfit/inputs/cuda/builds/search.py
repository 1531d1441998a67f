"""Finds the configured builds around a file, and which of their commands is the one to follow."""

import os
from collections.abc import Iterable, Iterator

from ptxfit.files import folders_up_from, is_file, matching, stamp_of
from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.builds.command import BadBuildFile, Command
from ptxfit.inputs.cuda.builds.invocation import invocation_of
from ptxfit.inputs.cuda.builds.reading import ConfiguredBuild, build_in
from ptxfit.inputs.cuda.builds.repository import nearness
from ptxfit.toolchain.nvcc import DATABASE
from ptxfit.wording import printable

_NINJA = "build.ninja"
# Above the repository other projects begin, so only the usual names count there.
_USUAL_FOLDERS = ("build", "build/*", "build[-_]*", "cmake-build-*", "out/build/*")
_DEEPER_FOLDERS = ("*/*", ".*build*/*", "*[Bb]uild*/*/*", "out/*/*")


class Builds:
    def __init__(self, path: str, root: str, database: str | None = None) -> None:
        """With a `database`, no other build counts."""
        self.complaints: list[str] = []
        self.unread: list[str] = []
        """The build files that may have the file's command, but do not give it."""
        self.rivals = 0
        """How many other commands the chosen command's build has for the file."""
        self._path, self._root, self._database = path, root, database

    def command(self) -> Command | None:
        """Return the file's own command. A database's beats a Ninja file's."""
        real = os.path.realpath(self._path)
        for files in (self._near(DATABASE), self._near(_NINJA), self._of_pytorch()):
            builds = list(self._read(files))
            if best := self._best(e for build in builds for e in build.commands.get(real, ())):
                self.rivals = len({e.line for e in build_in(best.build_file).commands[real]}) - 1
                return best
            faults = (fault for build in builds for file, fault in build.faults if file == real)
            self.complaints += map(_unread, faults)
        return None

    def all_commands(self) -> dict[str, list[Command]]:
        """Return the commands of every CUDA file of the builds, by real path."""
        builds = self._read([*self._near(DATABASE), *self._near(_NINJA)])
        pairs = ((k, each) for build in builds for k, own in build.commands.items() for each in own)
        return grouped(pairs)

    def best_commands(self) -> dict[str, Command]:
        """Return the command to follow for each CUDA file of the builds, by real path."""
        best = ((file, self._best(own)) for file, own in self.all_commands().items())
        return {file: command for file, command in best if command is not None}

    def neighbours_command(self) -> Command | None:
        """Return the command of the repository's file that lies nearest to this one."""
        real, inside = os.path.realpath(self._path), os.path.join(os.path.realpath(self._root), "")
        commands = {k: own for k, own in self.all_commands().items() if k.startswith(inside)}
        nearest = max(commands, key=lambda k: nearness(k, real), default="")
        return self._best(commands.get(nearest, ()))

    def _best(self, commands: Iterable[Command]) -> Command | None:
        """An optimised build beats a debug build, and then the newest wins."""
        ranks = {}
        for each in commands:
            try:
                ranks[each] = invocation_of(each).debug_level, -stamp_of(each.build_file).modified
            except BadBuildFile as error:
                self.complaints.append(_unread(error))
                self.unread.append(each.build_file)
        return min(ranks, key=ranks.__getitem__, default=None)

    def _read(self, files: Iterable[str]) -> Iterator[ConfiguredBuild]:
        for each in dict.fromkeys(files):
            try:
                yield build_in(each)
            except BadBuildFile as error:
                self.complaints.append(_unread(error))
                self.unread.append(each)

    def _near(self, name: str) -> Iterator[str]:
        if self._database is not None:
            yield from [self._database] if name == DATABASE else ()
            return
        inside = list(folders_up_from(os.path.dirname(self._path), self._root))
        for folder in folders_up_from(inside[0]):
            patterns = [*_USUAL_FOLDERS, *(["*", ".*"] if folder in inside else [])]
            if folder == os.path.dirname(self._root):
                patterns += ("*[-_.]build", "*[-_.]build[-_]*")
            builds = [folder, *(each for one in patterns for each in matching(folder, f"{one}/"))]
            yield from filter(is_file, (os.path.join(each, name) for each in builds))
        for pattern in _DEEPER_FOLDERS:
            yield from matching(self._root, f"{pattern}/{name}")

    def _of_pytorch(self) -> Iterator[str]:
        """Yield the builds of the extensions that PyTorch has compiled as they were loaded."""
        if self._database is None:
            from platformdirs import user_cache_dir

            folder = os.environ.get("TORCH_EXTENSIONS_DIR") or user_cache_dir("torch_extensions")
            yield from matching(folder, f"*/{_NINJA}") + matching(folder, f"*/*/{_NINJA}")


def _unread(fault: object) -> str:
    return printable(f"{fault}. Its flags apply once the build is configured again.")
