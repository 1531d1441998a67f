"""Follows a project's commands: branches, loops, functions, included files and folders."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ptxfit.files import folders_up_from, is_file
from ptxfit.inputs.cuda.builds.cmake import machine, paths, targets, values
from ptxfit.inputs.cuda.builds.cmake.branches import branch_to_take
from ptxfit.inputs.cuda.builds.cmake.conditions import holds
from ptxfit.inputs.cuda.builds.cmake.state import LISTS_FILE, Scope, is_under
from ptxfit.inputs.cuda.builds.cmake.syntax import Call, items_of, parse, sections

_DEEPEST = 64
_MOST_TURNS = 1000
_OF_A_BAD_COMMAND = (ValueError, LookupError, ArithmeticError, SyntaxError, OSError, re.error)
_JUMPS = ("return", "break", "continue")


def folders_with_lists(folder: str, source: str) -> list[str]:
    """Return the folders that have a CMakeLists.txt, from this one down to the source's."""
    on_the_way = (x for x in folders_up_from(os.path.dirname(source)) if is_under(x, folder))
    return [each for each in on_the_way if is_file(os.path.join(each, LISTS_FILE))][::-1]


def enter(scope: Scope, depth: int = 0) -> None:
    """Read a folder, and those that it adds on the way to the source."""
    project = scope.project
    if project.entered.setdefault(scope.folder, scope) is not scope:
        return
    _run_file(scope, os.path.join(scope.folder, LISTS_FILE), depth)
    if project.insists and not project.has_source:
        below = [x for x in folders_with_lists(scope.folder, project.source) if x != scope.folder]
        if below and project.entered.keys().isdisjoint(below) and depth < _DEEPEST:
            enter(scope.for_folder(below[0]), depth + 1)


def _run_file(scope: Scope, path: str, depth: int) -> None:
    scope.project.spend(len(text := scope.project.read(path)) // 256)
    own = {"CMAKE_CURRENT_LIST_FILE": path, "CMAKE_CURRENT_LIST_DIR": os.path.dirname(path)}
    outer = {name: scope.value_of(name) for name in own}
    scope.variables.update(own)
    project = scope.project
    is_on_the_way = path.endswith(LISTS_FILE) and is_under(project.source, scope.folder)
    for call in parse(text):
        returns = _run(replace(scope, macro_arguments={}), [call], depth) == "return"
        if returns and (project.has_source or not (project.insists and is_on_the_way)):
            break
    scope.variables.update(outer)


def _run(scope: Scope, calls: list[Call], depth: int) -> str | None:
    """Run the commands, and return the name of the jump that ended them, if one did."""
    for call in calls if depth < _DEEPEST else ():
        scope.project.spend(1)
        with suppress(*_OF_A_BAD_COMMAND):
            if jump := _run_one(scope, call, depth + 1):
                return jump
    return None


def _run_one(scope: Scope, call: Call, depth: int) -> str | None:
    project, name = scope.project, call.name
    if name == "if":
        return _run(scope, branch_to_take(scope, call.body), depth)
    if name in _JUMPS:
        return name
    words = scope.words_of(call)
    match [name, *words]:
        case ["foreach", variable, *rest]:
            outer = scope.variables.get(variable)
            jump = _loop(scope, call, variable, _turns(scope, rest), depth)
            values.run(scope, "set", [variable] if outer is None else [variable, outer])
            return jump
        case ["while", *_]:
            return _loop(scope, call, "", [""] * _MOST_TURNS, depth)
        case ["function" | "macro", title, *_]:
            project.functions[title.lower()] = call
        case _ if name in project.functions:
            return _call(scope, project.functions[name], words, depth)
        case ["include", file, *_]:
            folders = scope.items("CMAKE_MODULE_PATH")[:_DEEPEST]
            candidates = map(scope.absolute, [*(f"{x}/{file}.cmake" for x in folders), file])
            _run_file(scope, next(filter(is_file, candidates), ""), depth)
        case ["include_guard", *_]:
            if (file := scope.value_of("CMAKE_CURRENT_LIST_FILE")) in project.guarded:
                return "return"
            project.guarded.add(file)
        case ["add_subdirectory", folder, *_]:
            inner = scope.for_folder(scope.absolute(folder))
            if is_under(project.source, inner.folder):
                enter(inner, depth)
            elif inner.folder not in project.entered:
                project.put_off.setdefault(inner.folder, inner)
        case _:
            # A project that redefines a command reaches the old one by a leading underscore.
            for commands in (values, paths, machine, targets):
                commands.run(scope, name.removeprefix("_"), words)
    return None


def _turns(scope: Scope, words: list[str]) -> Iterable[str]:
    match words:
        case ["RANGE", stop]:
            return map(str, range(int(stop) + 1)[:_MOST_TURNS])
        case ["RANGE", start, stop, *step]:
            return map(str, range(int(start), int(stop) + 1, *map(int, step[:1]))[:_MOST_TURNS])
        case ["IN", *rest]:
            parts = sections(rest, ("LISTS", "ITEMS"))
            lists = [*map(scope.value_of, parts.get("LISTS", [])), *parts.get("ITEMS", [])]
            return (item for each in lists for item in items_of(each))
    return words


def _loop(scope: Scope, call: Call, variable: str, turns: Iterable[str], depth: int) -> str | None:
    for turn in turns:
        scope.project.spend(1)
        scope.set(variable, turn)
        if call.name == "while" and not holds(scope, call):
            break
        if (jump := _run(scope, call.body, depth)) in ("break", "return"):
            return jump if jump == "return" else None
    return None


def _call(scope: Scope, definition: Call, words: list[str], depth: int) -> str | None:
    names = [each.text for each in definition.arguments[1:]]
    passed = {f"ARGV{index}": word for index, word in enumerate(words)}
    passed |= {"ARGC": str(len(words)), "ARGV": ";".join(words)}
    passed |= {"ARGN": ";".join(words[len(names) :]), **dict(zip(names, words, strict=False))}
    if definition.name == "macro":
        return _run(replace(scope, macro_arguments=passed), definition.body, depth)
    scope.project.spend(len(scope.variables) // 256)
    inner = replace(scope, variables=scope.variables | passed, parent=scope, macro_arguments={})
    _run(inner, definition.body, depth)
    return None
