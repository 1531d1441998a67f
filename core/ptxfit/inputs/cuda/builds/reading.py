"""A configured build's commands, by file. Each build file is read once, until it changes."""

import os
import re
import threading
from typing import NamedTuple

from ptxfit.files import Observation, observe, observed_stamp, observing
from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.builds import ninja
from ptxfit.inputs.cuda.builds.command import BadBuildFile, Command
from ptxfit.inputs.cuda.builds.database import BadEntry, entries_in
from ptxfit.inputs.cuda.builds.invocation import spelling_of


class ConfiguredBuild(NamedTuple):
    commands: dict[str, list[Command]]
    """Those that compile CUDA, by the real path of the file."""
    faults: list[BadEntry]


_known: dict[str, tuple[set[Observation], ConfiguredBuild | str]] = {}
"""What each file held when it was last read, or why that was no build."""
_COMPILES = re.compile(r"nvcc|clang")
_READING = threading.Lock()


def build_in(path: str) -> ConfiguredBuild:
    """Read a compile database or a Ninja file. Raises BadBuildFile."""
    with _READING:  # Or each file of a build that is opened at once would read it.
        if path not in _known or not all(each.is_current() for each in _known[path][0]):
            with observing() as observations:
                observed_stamp(path)
                try:
                    _known[path] = observations, _read(path)
                except BadBuildFile as error:
                    _known[path] = observations, str(error)
        observations, found = _known[path]
    observe(observations)
    if isinstance(found, str):
        raise BadBuildFile(found)
    return found


def _read(path: str) -> ConfiguredBuild:
    entries: list[Command | BadEntry]
    if path.endswith(".ninja"):
        everything = ninja.commands_in(os.path.abspath(path))
        commands = (each for each in everything if _COMPILES.search(str(each.line)))  # No copying.
        entries = [each._replace(spelling=spelling_of(each.line)) for each in commands]
    else:
        entries = entries_in(path)
    by_file = grouped((os.path.realpath(e.file), e) for e in entries if isinstance(e, Command))
    return ConfiguredBuild(by_file, [each for each in entries if isinstance(each, BadEntry)])
