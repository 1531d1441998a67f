"""What is known of a project while its files are read."""

import os
import time
from collections import defaultdict
from dataclasses import dataclass, field

from ptxfit.files import read_or_nothing
from ptxfit.inputs.cuda.builds.cmake.syntax import LONGEST_VALUE, Argument, Call, expand, items_of
from ptxfit.inputs.cuda.builds.command import Version
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN, absolute

LISTS_FILE = "CMakeLists.txt"
_LARGEST_FILE = 2**19
_MOST_STEPS = 100_000
# The steps are the real limit, so that a slow machine guesses the same. This is for costly ones.
_MOST_SECONDS = 10.0

Properties = defaultdict[str, list[str]]


class OutOfSteps(Exception):
    """Reading stops, and what has been read so far stands."""


@dataclass
class Target:
    scope: "Scope"
    """That of the folder that defines it."""
    properties: Properties
    sources: set[str] = field(default_factory=set)
    find_cuda_flags: str | None = None
    """Its flags, if it comes from the FindCUDA module."""


@dataclass
class Project:
    source: str
    root: str
    toolkit: Version
    insists: bool
    """Whether to take the branches and folders that lead to the source, whatever the options."""
    uses_cuda: bool = False
    has_source: bool = False
    cache: dict[str, str] = field(default_factory=dict)
    packages: set[str] = field(default_factory=lambda: {"CMAKE"})
    """The first words of variables that code outside of the project may have set."""
    functions: dict[str, Call] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)
    properties: defaultdict[str, Properties] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    """Those of each source by its path, and the global ones under ""."""
    entered: dict[str, "Scope"] = field(default_factory=dict)
    put_off: dict[str, "Scope"] = field(default_factory=dict)
    """The folders that were added, but have not been read."""
    guarded: set[str] = field(default_factory=set)
    texts: dict[str, str] = field(default_factory=dict)
    steps: int = 0
    deadline: float = field(default_factory=lambda: time.thread_time() + _MOST_SECONDS)

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > _MOST_STEPS or (steps and time.thread_time() > self.deadline):
            raise OutOfSteps

    def paid_for(self, values: list[str]) -> list[str]:
        """Return the values, having spent steps for their number and size."""
        self.spend(len(values) // 8 + sum(map(len, values)) // 512)
        return values

    def renew(self) -> None:
        """Give the next stage steps of its own, so that a runaway loop does not lose all."""
        self.steps, self.deadline = 0, time.thread_time() + _MOST_SECONDS

    def read(self, path: str) -> str:
        if path not in self.texts and is_under(path, self.root):
            self.texts[path] = read_or_nothing(path, _LARGEST_FILE)
        return self.texts.get(path, "")

    def stands_for_source(self, path: str) -> bool:
        """Return whether this is the source, or a CUDA file beside a source that is a header."""
        if path.endswith(".cu") and not self.source.endswith(".cu"):
            return os.path.dirname(path) == os.path.dirname(self.source)
        return path == self.source


@dataclass
class Scope:
    """The variables of a folder or of a function's call."""

    project: Project
    folder: str
    variables: dict[str, str]
    properties: Properties
    """The folder's."""
    parent: "Scope | None" = None
    macro_arguments: dict[str, str] = field(default_factory=dict)

    def get(self, name: str) -> str | None:
        return self.variables.get(name, self.project.cache.get(name))

    def items(self, name: str) -> list[str]:
        return self.project.paid_for(items_of(self.get(name) or ""))

    def set(self, name: str, *values: str) -> None:
        size = sum(map(len, values))
        self.project.spend(size // 512)
        self.variables[name] = UNKNOWN if size > LONGEST_VALUE else ";".join(values)

    def value_of(self, name: str) -> str:
        """Return what `${name}` stands for."""
        if (value := self.macro_arguments.get(name, self.get(name))) is not None:
            return value
        is_foreign = name.partition("_")[0].upper() in self.project.packages
        return UNKNOWN if is_foreign or UNKNOWN in name else ""

    def words_of(self, call: Call) -> list[str]:
        return [word for each in call.arguments for word in self.expanded(each)]

    def expanded(self, argument: Argument) -> list[str]:
        return self.project.paid_for(expand(argument, self.value_of))

    def absolute(self, path: str) -> str:
        return path if "$<" in path else absolute(self.folder, path)

    def for_folder(self, folder: str) -> "Scope":
        self.project.spend((len(self.variables) + sum(map(len, self.properties.values()))) // 64)
        properties = defaultdict(list, {k: list(v) for k, v in self.properties.items()})
        properties["PARENT_DIRECTORY"] = [self.folder]
        inner = Scope(self.project, folder, dict(self.variables), properties, self)
        build = folder.replace(self.value_of("CMAKE_SOURCE_DIR"), "", 1)
        inner.variables["CMAKE_CURRENT_SOURCE_DIR"] = folder
        inner.variables["CMAKE_CURRENT_BINARY_DIR"] = self.value_of("CMAKE_BINARY_DIR") + build
        return inner


def is_under(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))
