"""Chooses the branch of an `if`, given that CUDA and the source are wanted."""

import re
from fnmatch import fnmatchcase
from itertools import pairwise

from ptxfit.inputs.cuda.builds.cmake.conditions import holds, is_true
from ptxfit.inputs.cuda.builds.cmake.machine import enables_cuda
from ptxfit.inputs.cuda.builds.cmake.state import Scope, is_under
from ptxfit.inputs.cuda.builds.cmake.syntax import Call
from ptxfit.inputs.cuda.builds.cmake.targets import MAKE_TARGETS

_OTHER_PLATFORM = re.compile(
    r"(?<![a-z])(WIN32|WINDOWS|MSVC|APPLE|DARWIN|ANDROID|QNX|HIP|ROCM|MUSA|SYCL)(?![a-z])",
    re.IGNORECASE,
)
_LIST_SOURCES = (*MAKE_TARGETS, "target_sources", "set", "list", "file", "foreach")


def branch_to_take(scope: Scope, branches: list[Call]) -> list[Call]:
    """Return the commands of the branch that holds, or else of one that leads to the source."""
    taken = next((x.body for x in branches if x.name == "else" or holds(scope, x)), [])
    if not scope.project.insists or scope.project.has_source or _is_needed(scope, taken):
        return taken
    for branch in branches:
        words = ["", *(each.text for each in branch.arguments)]
        wanted = [word for before, word in pairwise(words) if before != "NOT"]
        if not any(map(_OTHER_PLATFORM.search, wanted)) and _is_needed(scope, branch.body):
            # The user would have turned the switch on, and later branches may ask for it too.
            if len(words) == 2 and not is_true(scope.get(words[1]) or ""):
                scope.set(words[1], "ON")
            return branch.body
    return taken


def _is_needed(scope: Scope, calls: list[Call]) -> bool:
    project, pending = scope.project, list(calls)
    while pending:
        project.spend(1)
        if (call := pending.pop()).name not in ("function", "macro"):
            pending += call.body
        words = scope.words_of(call)
        if enables_cuda(call.name, words):
            if not project.uses_cuda:
                return True
        elif call.name == "add_subdirectory" and words:
            folder = scope.absolute(words[0])
            if is_under(project.source, folder) and folder not in project.entered:
                return True
        elif _lists_the_source(scope, call, words):
            return True
    return False


def _lists_the_source(scope: Scope, call: Call, words: list[str]) -> bool:
    project = scope.project
    if call.name not in _LIST_SOURCES and call.name not in project.functions:
        return False
    if call.name in ("set", "list", "file"):
        # To copy a list that has the source already, or to remove the source, is not to add it.
        is_addition = call.name == "set" or words[:1] in (["APPEND"], ["GLOB"], ["GLOB_RECURSE"])
        named = [each for each in call.arguments if is_addition and "." in each.text]
        words = scope.words_of(call._replace(arguments=named))
    paths = map(scope.absolute, words)
    return any(
        fnmatchcase(project.source, each) if "*" in each else project.stands_for_source(each)
        for each in paths
    )
