"""Guesses a file's nvcc flags from a CMake project that is not configured, and runs nothing."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from ptxfit.inputs.cuda.builds.cmake import machine, targets
from ptxfit.inputs.cuda.builds.cmake.interpreter import enter, folders_with_lists
from ptxfit.inputs.cuda.builds.cmake.state import LISTS_FILE, OutOfSteps, Project, Target, is_under
from ptxfit.inputs.cuda.builds.cmake.words import linked_to, words_for
from ptxfit.inputs.cuda.builds.command import Guess, Version
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

_MOST_SIDE_FOLDERS = 24
_MOST_STEPS_WITHOUT_A_CLUE = 3000
_MAY_DEFINE_ONE = re.compile(r"(library|lib|subdirectory)\s*+\(", re.IGNORECASE)
_OF_THE_SYSTEM = re.compile(
    rf"[-/].*|.*{UNKNOWN}.*|CUDA::.*|m|dl|rt|pthread|gomp|stdc\+\+.*|nvidia-ml"
    r"|(cuda|cudart|cudadevrt|cublas(Lt)?|cudnn|cufft|curand|cusolver|cusparse|nvrtc)(_static)?"
)


def guess(source: str, root: str, toolkit: Version) -> Guess | None:
    """Return the file's flags in a Release build for Linux, with CUDA on and all else as it is.

    Returns None unless a CMakeLists.txt between `root` and the file leads to CUDA.
    """
    source, root = os.path.normpath(source), os.path.normpath(root)
    if not (folders := folders_with_lists(root, source)):
        return None
    for insists in (False, True):
        project = Project(source, root, toolkit, insists)
        with suppress(OutOfSteps):
            enter(machine.first_scope(project, folders[0]))
        if project.has_source and project.uses_cuda:
            break
    project.renew()
    with suppress(OutOfSteps):
        _seek_a_target(project)
        if nearest := _nearest_target(project):
            _seek_libraries(nearest)
    project.renew()
    with suppress(OutOfSteps):
        if target := _nearest_target(project) or _folders_own_target(project, folders):
            folder = target.scope.folder
            is_named = source in target.sources and _is_cuda(project, source)
            path, is_exportable = os.path.join(folder, LISTS_FILE), target.find_cuda_flags is None
            return Guess(path, folder, words_for(target), is_named, is_exportable)
    return None


def _is_cuda(project: Project, path: str) -> bool:
    properties = project.properties.get(path)
    return path.endswith(".cu") or (properties is not None and properties["LANGUAGE"] == ["CUDA"])


def _nearest_target(project: Project) -> Target | None:
    """Return the first target with the source, or else the one with the nearest CUDA file."""
    nearest, most = None, (False, 0)
    for target in {id(each): each for each in project.targets.values()}.values():
        for path in target.sources:
            if _is_cuda(project, path) and is_under(path, project.root):
                shared = len(os.path.commonpath([project.source, path]))
                if (nearness := (project.source in target.sources, shared)) > most:
                    nearest, most = target, nearness
    return nearest


def _folders_own_target(project: Project, folders: list[str]) -> Target | None:
    if not project.uses_cuda:
        return None
    scope = next(project.entered[each] for each in reversed(folders) if each in project.entered)
    targets.run(scope, "add_executable", [UNKNOWN * 2])
    return project.targets.get(UNKNOWN * 2)


def _seek_a_target(project: Project) -> None:
    """Read other folders that name the source, and any others until there is a CUDA target."""
    name = os.path.basename(project.source)
    for _ in range(_MOST_SIDE_FOLDERS):
        if project.has_source:
            return
        texts = _texts_put_off(project)
        if _nearest_target(project):
            texts = {folder: text for folder, text in texts.items() if name in text}
        if not texts:
            return
        best = max(texts, key=lambda each: (name in texts[each], ".cu" in texts[each]))
        enter(project.put_off.pop(best))


def _seek_libraries(target: Target) -> None:
    """Read other folders, the likeliest first, until the linked libraries are found."""
    project = target.scope.project
    for _ in range(_MOST_SIDE_FOLDERS):
        missing = [
            name
            for name, found in linked_to(target).items()
            if not (found or _OF_THE_SYSTEM.fullmatch(name))
            and name.upper().rpartition("::")[0] not in project.packages
        ][:_MOST_SIDE_FOLDERS]
        texts = _texts_put_off(project) if missing else {}
        if not (texts := {x: text for x, text in texts.items() if _MAY_DEFINE_ONE.search(text)}):
            return
        ranks = {x: _promise(os.path.relpath(x, project.root), texts[x], missing) for x in texts}
        best = max(ranks, key=ranks.__getitem__)
        if not any(ranks[best][:2]) and project.steps > _MOST_STEPS_WITHOUT_A_CLUE:
            return
        enter(project.put_off.pop(best))


def _promise(folder: str, text: str, missing: Iterable[str]) -> tuple[bool, int, int]:
    """Rank a folder: by defining a library, then by being named like one, then by being shallow."""
    named_parts = set(re.findall("[a-z0-9]+", " ".join(missing).lower()))
    likeness = len(
        named_parts.intersection(re.findall("[a-z0-9]+", os.path.basename(folder).lower()))
    )
    defined = re.findall(r"add_library\s*+\(\s*+([^\s()]+)", text, re.IGNORECASE)
    return not set(defined).isdisjoint(missing), likeness, -folder.count(os.sep)


def _texts_put_off(project: Project) -> dict[str, str]:
    texts = dict[str, str]()
    for folder in project.put_off:
        if text := project.read(os.path.join(folder, LISTS_FILE)):
            texts[folder] = text
        project.spend(1 + len(text) // 4096)
    return texts
