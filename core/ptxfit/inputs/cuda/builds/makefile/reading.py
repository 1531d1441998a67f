"""Reads a makefile's lines as make does, for its variables and its rules."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ptxfit.files import read_or_nothing
from ptxfit.inputs.cuda.builds.command import Version
from ptxfit.inputs.cuda.builds.makefile.text import masked, split_outside_brackets, stem_of
from ptxfit.inputs.cuda.builds.makefile.variables import Variables

_MOST_BYTES = 2**21
_DEEPEST_INCLUDE = 10
_CONDITIONS = ("ifeq", "ifneq", "ifdef", "ifndef")
_KEYWORD = re.compile(r"(?:(?:override|export)\s+(?=define\s))?([a-z-]*)(?![^\s(])\s*(.*)")
_ASSIGNMENT = re.compile(
    r"\s*+((?>(?:(?:override|export|private)\s+)*))([^\s:=]+?)\s*+(:{1,3}=|[+?!]?=)\s*"
)
_CUDA_SWITCH = re.compile(r"(?!\w*(?:NO_|DISABLE|WITHOUT|MULTI))\w*(?:CUDA|GPU|CUBLAS)", re.I)


class Rule(NamedTuple):
    target: str
    inputs: list[str]
    recipe: list[str]
    stem: str = ""


class Assignment(NamedTuple):
    name: str
    operator: str
    text: str
    overrides: bool


class Makefile:
    def __init__(self, path: str, toolkit: Version, options: Mapping[str, str]) -> None:
        """`options` are the variables set on make's command line."""
        self.folder = os.path.dirname(path)
        self.variables = Variables(self.folder, toolkit, self._read)
        self.rules = list[Rule]()
        self.target_variables = dict[str, list[Assignment]]()
        self.search_folders = list[str]()
        self.exported = set[str]()
        """The variables that it passes to its recipes' programs."""
        self.cuda_switches = dict[str, str]()
        """The options that its conditions test and that seem to turn CUDA on."""
        self._depth = 0
        for name, value in options.items():
            self.variables.assign(name, "=", value, overrides=True)
        self._include(os.path.basename(path))
        self.search_folders += self.variables.value_of("VPATH").replace(":", " ").split()

    def _include(self, name: str) -> None:
        if self._depth < _DEEPEST_INCLUDE and self.variables.can_afford(1000):
            self._depth += 1
            self.variables.assign("MAKEFILE_LIST", "+=", name)
            self._read(read_or_nothing(os.path.join(self.folder, name), _MOST_BYTES))
            self._depth -= 1

    def _read(self, text: str) -> None:
        if not self.variables.can_afford(len(text)):
            return
        joined = " ".join(
            part.strip(" \t") for part in f"\n{text}\n".replace("\r", "").split("\\\n")
        )
        lines = iter(joined.split("\n"))
        # For each open condition, whether this branch is taken. None if an earlier one was.
        branches = list[bool | None]()
        recipe: list[str] | None = None
        for line in lines:
            if not self.variables.can_afford(len(branches)):
                return
            if recipe is not None and line.startswith("\t"):
                recipe += [line] if all(branches) else []
                continue
            line = re.split(r"(?<!\\)#", line)[0].replace("\\#", "#").lstrip()
            keyword, rest = _keyword_of(line)
            if keyword in _CONDITIONS:
                branches.append(self._holds(keyword, rest) if all(branches) else None)
            elif keyword == "else" and branches:
                is_open = branches.pop() is False
                branches.append((not rest or self._holds(*_keyword_of(rest))) if is_open else None)
            elif keyword == "endif":
                del branches[-1:]
            elif keyword == "define":
                body = "\n".join(_up_to_endef(lines))
                if all(branches) and (found := _assignment_in(rest) or _assignment_in(rest + "=")):
                    self.variables.assign(self.variables.expand(found.name), found.operator, body)
            elif line and all(branches):
                recipe = self._statement(line, keyword, rest)

    def _statement(self, line: str, keyword: str, rest: str) -> list[str] | None:
        """Take in a line. If it starts a rule, return the list for the lines of its recipe."""
        expand = self.variables.expand
        if found := _assignment_in(line):
            self.variables.assign(name := expand(found.name), *found[1:])
            self.exported.update([name] if keyword == "export" else [])
        elif keyword == "export":
            self.exported.update(expand(rest).split())
        elif keyword in ("include", "-include", "sinclude"):
            # A `.d` file only lists headers, and a build leaves thousands.
            for pattern in (word for word in expand(rest).split() if not word.endswith(".d")):
                for name in self.variables.files.paths(pattern):
                    self._include(name)
        elif keyword == "vpath":
            self.search_folders += expand(rest).replace(":", " ").split()[1:]
        elif len(sides := split_outside_brackets(line, ":", 1)) == 2:
            return self._rule(expand(sides[0]).split(), sides[1].removeprefix(":"))
        else:
            expand(line)
        return None

    def _rule(self, targets: list[str], rest: str) -> list[str] | None:
        if found := _assignment_in(rest):
            if ":" in found.operator:
                found = found._replace(text=self.variables.expand(found.text).replace("$", "$$"))
            for target in targets:
                self.target_variables.setdefault(os.path.normpath(target), []).append(found)
            return None
        rest, *recipe = split_outside_brackets(rest, ";", 1)
        pattern, is_static, names = self.variables.expand(rest).rpartition(":")
        inputs = names.partition("|")[0].split()
        for target in targets if self.variables.can_afford(len(targets) * len(names) // 8) else ():
            if is_static:
                stem = stem_of(os.path.normpath(pattern.strip()), os.path.normpath(target)) or ""
                rule = Rule(target, [name.replace("%", stem, 1) for name in inputs], recipe, stem)
            elif suffixes := re.fullmatch(r"\.cu(\.\w+)?", target):
                rule = Rule("%" + (suffixes[1] or ""), ["%.cu"], recipe)
            else:
                rule = Rule(target, inputs, recipe)
            self.rules.append(rule._replace(target=os.path.normpath(rule.target)))
        return recipe

    def _holds(self, keyword: str, text: str) -> bool:
        """An unknown value is taken to be neither empty nor what it is compared with."""
        expand, text = self.variables.expand, text.strip()
        if keyword in ("ifdef", "ifndef"):
            self._note_switch(text, "1")
            return bool(self.variables.text_of(expand(text).strip())) == (keyword == "ifdef")
        if text.startswith("("):
            sides = split_outside_brackets(text[1:].removesuffix(")"), ",", 1)
        else:
            sides = [quoted[1:-1] for quoted in re.findall(r"""("[^"]*"|'[^']*')""", text)]
        if len(sides) != 2:
            return False
        for reference, value in (sides, sides[::-1]):
            if found := re.fullmatch(r"\$[({](?:strip \$[({])?(\w+)[)}]+", reference.strip()):
                self._note_switch(found[1], value.strip())
        return (expand(sides[0].rstrip()) == expand(sides[1].lstrip())) == (keyword == "ifeq")

    def _note_switch(self, name: str, value: str) -> None:
        if value.lower() in ("cuda", "nvidia", "nvcc"):
            self.cuda_switches[name] = value
        elif value.lower() in ("0", "1", "on", "yes", "true") and _CUDA_SWITCH.fullmatch(name[:99]):
            self.cuda_switches[name] = "1" if value == "0" else value


def _keyword_of(line: str) -> tuple[str, str]:
    found = _KEYWORD.fullmatch(line)
    return (found[1], found[2]) if found else ("", line)


def _assignment_in(line: str) -> Assignment | None:
    if not (found := _ASSIGNMENT.match(masked(line))):
        return None
    name = line[found.start(2) : found.end(2)]
    return Assignment(name, found[3], line[found.end() :], "override" in found[1])


def _up_to_endef(lines: Iterator[str]) -> Iterator[str]:
    depth = 1
    for line in lines:
        depth += {"define": 1, "endef": -1}.get(_keyword_of(line.strip())[0], 0)
        if depth == 0:
            return
        yield line
