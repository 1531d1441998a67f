"""Holds make's variables and expands text with them."""

import os
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from ptxfit.inputs.cuda.builds.command import Version
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN, Globber, absolute
from ptxfit.inputs.cuda.builds.makefile.shell import output_of
from ptxfit.inputs.cuda.builds.makefile.text import (
    TEXT_FUNCTIONS,
    each_word,
    patsubst,
    split_outside_brackets,
)

_MOST_WORK = 10_000_000
"""In characters handled. It is about a second, and far more than any real makefile takes."""
_DEEPEST = 50
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}
_FUNCTION_CALL = re.compile(r"([a-z-]+)\s+(.*)", re.DOTALL)
_USUAL_TOOLKIT = ("/usr/local/cuda", "/usr/local/cuda/bin/nvcc")


class _Value(NamedTuple):
    text: str
    is_recursive: bool = False


class Variables:
    def __init__(self, folder: str, toolkit: Version, evaluate: Callable[[str], None]) -> None:
        """`evaluate` reads the text of an `$(eval)` as a makefile."""
        self.files, self._toolkit, self._evaluate = Globber(folder), toolkit, evaluate
        given = {"CURDIR": folder, "PWD": folder, "HOME": os.path.expanduser("~")}
        given |= {"CC": "cc", "CXX": "g++", "MAKE": "make", "RM": "rm -f"}
        self._values = ChainMap({name: _Value(text) for name, text in given.items()})
        self._overridden, self._being_expanded = set[str](), set[str]()
        self._work_left, self._depth = _MOST_WORK, 0

    def can_afford(self, work: int) -> bool:
        """Count the work, and return whether it may still be done."""
        self._work_left -= work + 25
        return self._work_left > 0

    def text_of(self, name: str) -> str:
        return self._values.get(name, _Value("")).text

    def assign(self, name: str, operator: str, text: str, overrides: bool = False) -> None:
        old = self._values.get(name)
        if (name in self._overridden and not overrides) or (old and operator == "?="):
            return
        if overrides:
            self._overridden.add(name)
        if operator == "+=" and old:
            added = text if old.is_recursive else self.expand(text)
            self.can_afford(len(old.text) // 100)
            value = old._replace(text=f"{old.text} {added}" if old.text else added)
        elif operator == "!=":
            value = _Value(self._call("shell", text))
        else:
            value = _Value(self.expand(text)) if ":" in operator else _Value(text, True)
        self._values[name] = value

    @contextmanager
    def binding(self, texts: Mapping[str, str], keeps_changes: bool = True) -> Iterator[None]:
        """Give some variables other values for a while."""
        outer = self._values
        self._values = outer.new_child({name: _Value(text) for name, text in texts.items()})
        yield
        changes, self._values = self._values.maps[0], outer
        if keeps_changes:
            outer.update({name: changes[name] for name in changes.keys() - texts.keys()})

    def expand(self, text: str) -> str:
        if not self.can_afford(len(text)) or self._depth > _DEEPEST:
            return UNKNOWN
        self._depth += 1
        pieces, done = [], 0
        while (dollar := text.find("$", done)) >= 0:
            pieces.append(text[done:dollar])
            first, done = text[dollar + 1 : dollar + 2], dollar + 2
            if first in _BRACKETS:
                done = _end_of_reference(text, dollar + 1)
                value = self._reference(text[dollar + 2 : done - 1])
            else:
                value = "$" if first == "$" else self.value_of(first)
            pieces.append(value if self.can_afford(len(value)) else UNKNOWN)
        self._depth -= 1
        return "".join(pieces) + text[done:]

    def value_of(self, name: str) -> str:
        if UNKNOWN in name or name in self._being_expanded:
            return UNKNOWN
        text, is_recursive = self._values.get(name, _Value(""))
        if is_recursive:
            self._being_expanded.add(name)
            text = self.expand(text)
            self._being_expanded.discard(name)
        return text

    def _reference(self, inside: str) -> str:
        if found := _FUNCTION_CALL.fullmatch(inside):
            return self._call(found[1], found[2])
        name, _, substitution = self.expand(inside).partition(":")
        old, equals, new = substitution.partition("=")
        value = self.value_of(name)
        if not equals or not self.can_afford(value.count(" ") * len(new)):
            return value
        return patsubst(old, new, value) if "%" in old else patsubst(f"%{old}", f"%{new}", value)

    def _call(self, function: str, text: str) -> str:
        if function in TEXT_FUNCTIONS:
            return self._call_on_text(function, text)
        match (
            function,
            split_outside_brackets(text, ",", 2 if function in ("if", "foreach") else -1),
        ):
            case "if", [condition, then, *otherwise]:
                return self.expand(then if self.expand(condition).strip() else "".join(otherwise))
            case "or", choices:
                return next(filter(None, (self.expand(each).strip() for each in choices)), "")
            case "and", conditions:
                values = [self.expand(each).strip() for each in conditions]
                return values[-1] if all(values) else ""
            case "foreach", [name, words, body]:
                name, words = self.expand(name).strip(), self.expand(words)
                return " ".join(self._expand_with({name: word}, body) for word in words.split())
            case "call", arguments:
                values = [self.expand(each) for each in arguments] + [""] * 9
                numbered = {str(number): value for number, value in enumerate(values)}
                return self._expand_with(numbered, self.text_of(values[0].strip()))
        return self._call_on_one(function, self.expand(text))

    def _call_on_text(self, function: str, text: str) -> str:
        count, apply = TEXT_FUNCTIONS[function]
        *first, last = map(self.expand, split_outside_brackets(text, ",", count - 1))
        uses = len(last) if function == "subst" else len(last.split())
        if len(first) + 1 < count or not self.can_afford(uses * len("".join(first)) // 16):
            return UNKNOWN
        try:
            return apply(*first, last)
        except ValueError:
            return UNKNOWN

    def _call_on_one(self, function: str, text: str) -> str:
        match function:
            case "eval":
                self._evaluate(text)
                return ""
            case "shell":
                return output_of(text, self.files, self._toolkit)
            case "wildcard":
                return each_word(self._wildcard, text)
            case "abspath" | "realpath":
                return each_word(lambda word: absolute(self.files.folder, word), text)
            case "value":
                return self.text_of(text)
            case "origin":
                is_built_in = (text, self.text_of(text)) in (("CC", "cc"), ("CXX", "g++"))
                return "default" if is_built_in else "file" if text in self._values else "undefined"
        # Make takes any other name for a variable's, and none has a space in it.
        return UNKNOWN if function in ("file", "join", "let", "intcmp", "flavor") else ""

    def _wildcard(self, pattern: str) -> str:
        if UNKNOWN in pattern or pattern in _USUAL_TOOLKIT:
            return pattern
        return " ".join(self.files.paths(pattern.replace("**", "*")))

    def _expand_with(self, texts: Mapping[str, str], text: str) -> str:
        with self.binding(texts):
            return self.expand(text)


def _end_of_reference(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKETS[text[start]].finditer(text, start):
        depth += 1 if bracket[0] == text[start] else -1
        if depth == 0:
            return bracket.end()
    return len(text) + 1
