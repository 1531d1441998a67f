"""Finds the nvcc commands in a makefile's recipes, and how well each fits one source file."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN, absolute, known_words
from ptxfit.inputs.cuda.builds.makefile.reading import Makefile, Rule
from ptxfit.inputs.cuda.builds.makefile.shell import arguments_in, commands_of
from ptxfit.inputs.cuda.builds.makefile.text import stem_of
from ptxfit.toolchain.nvcc.compilers import FLAG_VARIABLES

_NVCC = re.compile(r"(?:[^=]*/)?nvcc(?:\.exe|_wrapper)?")


class Fit(NamedTuple):
    """Of two commands, the one with the greater fit is the better guess."""

    is_named: bool = False
    is_compiled: bool = False
    """Whether the file is on the command line, and not only among the target's inputs."""
    is_built_by_default: bool = False
    is_needed: bool = False
    """Whether any other target needs this one."""


class NvccCommand(NamedTuple):
    folder: str
    words: tuple[str, ...]
    fit: Fit


class Recipes:
    def __init__(self, makefile: Makefile, source: str) -> None:
        self._makefile, self._source, self._variables = makefile, source, makefile.variables
        self._folders = [
            absolute(makefile.folder, each) for each in [".", *makefile.search_folders]
        ]
        self._inputs = dict[str, list[str]]()
        for rule in makefile.rules:
            self._inputs.setdefault(rule.target, []).extend(rule.inputs)
        self._needed = {os.path.normpath(name) for each in self._inputs.values() for name in each}
        self._parents = self._parents_by_default()
        self._patterns = [target for target in makefile.target_variables if "%" in target]
        if self._variables.value_of("NVCC").strip() in ("", UNKNOWN):
            self._variables.assign("NVCC", "=", "nvcc", overrides=True)

    def commands(self) -> Iterator[NvccCommand]:
        exported = {
            name: self._variables.value_of(name)
            for name in self._makefile.exported.intersection(FLAG_VARIABLES)
        }
        for rule in self._rules():
            inputs = list(dict.fromkeys(rule.inputs + self._inputs.get(rule.target, [])))
            inputs = [self._source if self._is_source(name) else name for name in inputs]
            script = self._script(rule, inputs)
            for folder, words in _nvcc_runs(script, self._makefile.folder, exported):
                is_compiled = any(absolute(folder, word) == self._source for word in words)
                is_named = is_compiled or self._source in inputs
                is_default, is_needed = rule.target in self._parents, rule.target in self._needed
                yield NvccCommand(folder, words, Fit(is_named, is_compiled, is_default, is_needed))

    def _rules(self) -> Iterator[Rule]:
        """Yield each recipe for the targets that the source may go into, and else for one."""
        rules = [rule for rule in self._makefile.rules if rule.recipe]
        explicit = {rule.target: rule for rule in rules if "%" not in rule.target}
        name, seen = os.path.splitext(os.path.basename(self._source))[0], set[int]()
        for rule in explicit.values():
            is_likely = name in rule.target or any(map(self._is_source, rule.inputs))
            if is_likely or id(rule.recipe) not in seen:
                seen.add(id(rule.recipe))
                yield rule
        for rule in (rule for rule in rules if "%" in rule.target):
            for stem in sorted(self._stems(rule), key=len) or [UNKNOWN]:
                target, *inputs = (n.replace("%", stem, 1) for n in [rule.target, *rule.inputs])
                if target not in explicit:
                    yield Rule(target, inputs, rule.recipe, stem)

    def _stems(self, rule: Rule) -> Iterator[str]:
        for pattern in (name for name in rule.inputs if "%" in name and not name.endswith("%")):
            for folder in self._folders if self._variables.can_afford(len(self._folders)) else ():
                if stem := stem_of(absolute(folder, pattern), self._source):
                    yield stem

    def _is_source(self, name: str) -> bool:
        return (
            name.endswith(os.path.basename(self._source))
            and self._variables.can_afford(len(self._folders))
            and any(absolute(folder, name) == self._source for folder in self._folders)
        )

    def _parents_by_default(self) -> dict[str, str | None]:
        """Return each target that a bare `make` builds, with the one that it is built for."""
        goals = (name for name in self._inputs if "%" not in name and not re.match(r"\.\w", name))
        goal = self._variables.value_of(".DEFAULT_GOAL").strip() or next(goals, "")
        parents: dict[str, str | None] = {goal: None}
        pending = [goal]
        while pending:
            for name in map(os.path.normpath, self._inputs.get(target := pending.pop(), [])):
                if name not in parents:
                    parents[name] = target
                    pending.append(name)
        return parents

    def _script(self, rule: Rule, inputs: list[str]) -> list[str]:
        """Return the recipe's lines, expanded with the variables of the target and its parents."""
        # A folder above the makefile's may have a space in its name.
        names = [name.removeprefix(os.path.join(self._makefile.folder, "")) for name in inputs]
        automatic = {"@": rule.target, "<": "".join(names[:1])}
        automatic["*"] = rule.stem or os.path.splitext(rule.target)[0]
        for key, path in list(automatic.items()):
            automatic |= {
                key + "D": os.path.dirname(path) or ".",
                key + "F": os.path.basename(path),
            }
        automatic |= dict.fromkeys("^+?", " ".join(names))
        owners = list[str]()
        target: str | None = rule.target
        while target is not None and self._variables.can_afford(len(self._patterns)):
            owners += [target, *(each for each in self._patterns if stem_of(each, target))]
            target = self._parents.get(target)
        with self._variables.binding(automatic, keeps_changes=False):
            for owner in reversed(owners):
                for assignment in self._makefile.target_variables.get(owner, []):
                    self._variables.assign(*assignment)
            return [self._variables.expand(line) for line in rule.recipe]


def _nvcc_runs(
    lines: list[str], start: str, exported: dict[str, str]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the folder and the arguments of each command that has nvcc and an option in it.

    Whatever precedes nvcc is passed over: `ccache`, or the `echo` of a step that was turned off.
    """
    for line in sorted(lines, key=lambda line: "echo" in line):  # Of equals, the first counts.
        folder = start
        for words in commands_of(line) if "nvcc" in line else ():
            if words[0] == "cd" and UNKNOWN not in words[-1]:
                folder = absolute(folder, words[-1])
            places = (place for place, word in enumerate(words) if _NVCC.fullmatch(word))
            place = next(places, len(words))
            arguments = known_words(words[place + 1 :])
            if any(word.startswith("-") and word not in ("-V", "--version") for word in arguments):
                environment = exported | dict(word.partition("=")[::2] for word in words[:place])
                before, after = (arguments_in(environment.get(name, "")) for name in FLAG_VARIABLES)
                yield folder, (*known_words(before), *arguments, *known_words(after))
