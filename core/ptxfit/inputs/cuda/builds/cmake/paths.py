"""The commands that work on paths and list files."""

import os
import re
from fnmatch import fnmatchcase

from ptxfit.files import matching
from ptxfit.inputs.cuda.builds.cmake.state import Scope, is_under
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

_MOST_FOLDERS = 200
_NEITHER_CUDA_NOR_CMAKE = re.compile(r"\.(h[a-z]*\*?|inl|cuh|py)$")


def run(scope: Scope, name: str, words: list[str]) -> None:
    match [name, *words]:
        case ["file", "GLOB" | "GLOB_RECURSE" as how, variable, *patterns]:
            base = None
            if "RELATIVE" in patterns:
                base = scope.absolute(patterns.pop(patterns.index("RELATIVE") + 1))
            paths = [x for each in patterns for x in _glob(scope, each, how == "GLOB_RECURSE")]
            scope.set(variable, *(os.path.relpath(x, base) if base else x for x in paths))
        case ["file", "TO_CMAKE_PATH" | "REAL_PATH" as how, path, variable]:
            scope.set(variable, scope.absolute(path) if how == "REAL_PATH" else path)
        case ["file", "RELATIVE_PATH", variable, base, path]:
            scope.set(variable, UNKNOWN if UNKNOWN in base + path else os.path.relpath(path, base))
        case ["file", "READ" | "STRINGS", _, variable, *_]:
            scope.set(variable, UNKNOWN)
        case ["aux_source_directory", folder, variable]:
            scope.set(variable, *scope.items(variable), *_glob(scope, f"{folder}/*.c*", False))
        case ["get_filename_component", variable, path, part, *rest]:
            base = rest[1] if rest[:1] == ["BASE_DIR"] else ""
            scope.set(variable, _part_of(scope, os.path.join(base, path), part))
        case ["cmake_path", "GET", holder, part, variable]:
            scope.set(variable, _part_of(scope, scope.value_of(holder), part))
        case ["cmake_path", "SET", variable, *_, path]:
            scope.set(variable, path)


def _part_of(scope: Scope, path: str, part: str) -> str:
    folder, name = os.path.split(path)
    stem = name.partition(".")[0]
    parts = {
        **dict.fromkeys(("ABSOLUTE", "REALPATH"), scope.absolute(path)),
        **dict.fromkeys(("DIRECTORY", "PATH", "PARENT_PATH"), folder),
        **dict.fromkeys(("NAME", "FILENAME"), name),
        **dict.fromkeys(("NAME_WE", "STEM"), stem),
        **dict.fromkeys(("EXT", "EXTENSION"), name[len(stem) :]),
        "NAME_WLE": os.path.splitext(name)[0],
    }
    return UNKNOWN if UNKNOWN in path else parts.get(part, UNKNOWN)


def _glob(scope: Scope, pattern: str, is_recursive: bool) -> list[str]:
    """Return the matches in the project. Of the headers, only the source itself can matter."""
    project, whole = scope.project, scope.absolute(pattern)
    if not is_under(whole, project.root) or not re.search(r"[*?./]", pattern):
        return []
    *steps, name = os.path.relpath(whole, project.root).split(os.sep)
    folders = [project.root]
    for step in steps:
        folders = _subfolders(scope, folders, step)
    beside, source_name = os.path.split(project.source)
    has_source = fnmatchcase(source_name, name) and any(
        is_under(beside, each) if is_recursive else beside == each for each in folders
    )
    found = {project.source} if has_source else set()
    if not _NEITHER_CUDA_NOR_CMAKE.search(name):
        level = folders
        while is_recursive and level and len(folders) < _MOST_FOLDERS:
            folders = folders + (level := _subfolders(scope, level, "*"))
        for folder in folders[:_MOST_FOLDERS]:
            found.update(paths := matching(folder, name))
            project.spend(1 + len(paths) // 8)
    return sorted(found)


def _subfolders(scope: Scope, folders: list[str], pattern: str) -> list[str]:
    if "*" not in pattern and "?" not in pattern:
        return [os.path.join(each, pattern) for each in folders]
    scope.project.spend(len(folders))
    found = (os.path.dirname(x) for each in folders for x in matching(each, f"{pattern}/"))
    return sorted(found, key=lambda x: not is_under(scope.project.source, x))[:_MOST_FOLDERS]
