"""Reads the commands that compile CUDA from a `build.ninja`."""

import os
import posixpath
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from subprocess import list2cmdline
from typing import NamedTuple

from ptxfit.files import read_or_nothing, read_text
from ptxfit.inputs.cuda.builds.command import BadBuildFile, Command
from ptxfit.inputs.cuda.builds.invocation import spelling_of

_MOST_BYTES = 2**28
_LONGEST_VALUE = 2**20
_DEEPEST_INCLUDE = 50
_COMMENT_OR_LINE_BREAK = re.compile(r"\n *#.*|\$(?:\n *|(\$))")
_STATEMENT = re.compile(r"\n([\w.-]+) *(.*)((?>(?:\n +\S.*)*))")
_BINDING = re.compile(r"\n +([\w.-]+) *= *(.*)")
_REFERENCE = re.compile(r"\$(?:([ :$])|\{([\w.-]+)\}|([\w-]+))")
_PATH_OR_SEPARATOR = re.compile(r"(?:\$.|[^$ :|]++)+|:|\|[|@]?")
_RULE_NAME = re.compile(r"(?<!\$): *([\w.-]+)")
_CUDA_COMPILER = re.compile(r"nvcc(?![\w/\\-])|-x[ =]?cu(?:da)?\b")


def commands_in(path: str) -> list[Command]:
    """Return the file's commands that compile CUDA. Raises BadBuildFile."""
    try:
        text = read_text(path, _MOST_BYTES)
    except OSError as error:
        raise BadBuildFile(f"{path}: {error.strerror}") from error
    if text is None:
        raise BadBuildFile(f"{path}: There is no such file")
    build = _Build(os.path.dirname(os.path.abspath(path)), {os.path.abspath(path)})
    # Rules are expanded once the whole file is read, as they see each variable's last value.
    edges = list(build.edges_in(text, ChainMap(), ChainMap()))
    commands = []
    for edge in edges:
        line = edge.command()
        has_cuda_compiler = _CUDA_COMPILER.search(line)
        suffixes = (".cu", ".cpp", ".cc", ".cxx", ".c") if has_cuda_compiler else (".cu",)
        commands += [
            Command(path, os.path.normpath(os.path.join(build.folder, name)), build.folder, line)
            for name in edge.inputs
            if line and name.endswith(suffixes)
        ]
    return commands


class _Edge(NamedTuple):
    outputs: list[str]
    inputs: list[str]
    bindings: dict[str, str]
    rule: dict[str, str]
    scope: Mapping[str, str]

    def command(self) -> str:
        """Return the command, with the content of its response file in that file's place."""
        line = self._command(is_here_windows := os.name == "nt")
        is_of_windows = spelling_of(line).is_of_windows
        return line if is_of_windows == is_here_windows else self._command(is_of_windows)

    def _command(self, is_of_windows: bool) -> str:
        joined = list2cmdline if is_of_windows else _joined_for_a_shell
        paths = {"in": self.inputs, "in_newline": self.inputs, "out": self.outputs}
        values = self.bindings | {key: joined(paths[key]) for key in paths}

        def value_of(name: str) -> str:
            if name not in values and name in self.rule:
                values[name] = ""  # What it finds if it refers to itself.
                values[name] = _expand(self.rule[name], value_of)
            return values.get(name, self.scope.get(name, ""))

        try:
            line, response = value_of("command"), value_of("rspfile")
            for option in ("@", "--options-file ", "-optf ") if response else ():
                line = line.replace(option + response, value_of("rspfile_content"), 1)
        except RecursionError:
            return ""
        return line


class _Build(NamedTuple):
    folder: str
    being_read: set[str]

    def edges_in(
        self, text: str, scope: ChainMap[str, str], rules: ChainMap[str, dict[str, str]]
    ) -> Iterator[_Edge]:
        """Yield the build statements that may compile CUDA."""

        def in_scope(name: str) -> str:
            return scope.get(name, "")

        runs_cuda = dict[str, bool]()
        text = _COMMENT_OR_LINE_BREAK.sub(r"\1\1", "\n" + text.replace("\r\n", "\n"))
        for statement in _STATEMENT.finditer(text):
            keyword, rest, body = statement.groups()
            if rest.startswith("="):
                scope[keyword] = _expand(rest[1:].lstrip(" "), in_scope)
            elif keyword == "rule":
                rules[rest.strip()] = dict(_BINDING.findall(body))
            elif keyword in ("include", "subninja"):
                path = os.path.normpath(os.path.join(self.folder, _expand(rest.strip(), in_scope)))
                if path not in self.being_read and len(self.being_read) < _DEEPEST_INCLUDE:
                    inner = _Build(self.folder, self.being_read | {path})
                    own = (scope.new_child(), rules.new_child())
                    scopes = own if keyword == "subninja" else (scope, rules)
                    yield from inner.edges_in(read_or_nothing(path, _MOST_BYTES), *scopes)
            elif keyword == "build" and (found := _RULE_NAME.search(rest)) and found[1] in rules:
                rule = rules[name := found[1]]
                if name not in runs_cuda:
                    runs_cuda[name] = _may_be_cuda(_Edge([], [], {}, rule, scope).command())
                if runs_cuda[name] or _may_be_cuda(statement[0]):
                    own_values = {k: _expand(v, in_scope) for k, v in _BINDING.findall(body)}
                    inside = scope.new_child(own_values)
                    outputs = _explicit_paths(rest[: found.start()], inside)
                    inputs = _explicit_paths(rest[found.end() :], inside)
                    yield _Edge(outputs, inputs, own_values, rule, scope)


def _may_be_cuda(text: str) -> bool:
    return any(sign in text for sign in (".cu", "nvcc", "x cu", "x=cu"))


def _explicit_paths(text: str, scope: Mapping[str, str]) -> list[str]:
    words = [*_PATH_OR_SEPARATOR.findall(text), "|"]
    explicit = words[: next(index for index, word in enumerate(words) if word[0] == "|")]
    return [posixpath.normpath(_expand(word, lambda key: scope.get(key, ""))) for word in explicit]


def _expand(text: str, value_of: Callable[[str], str]) -> str:
    room = _LONGEST_VALUE

    def replacement(found: re.Match[str]) -> str:
        nonlocal room
        room -= len(value := found[1] or value_of(found[2] or found[3]))
        return value if room > 0 else ""

    return _REFERENCE.sub(replacement, text) if "$" in text else text


def _joined_for_a_shell(paths: list[str]) -> str:
    return " ".join(map(_quoted, paths))


def _quoted(path: str) -> str:
    is_plain = re.fullmatch(r"[\w+./-]*", path, re.ASCII)
    return path if is_plain else "'" + path.replace("'", "'\\''") + "'"
