"""Writes out a target's settings as nvcc's arguments, in CMake's order."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from ptxfit.inputs.cuda.builds.cmake.conditions import is_true
from ptxfit.inputs.cuda.builds.cmake.generators import evaluate
from ptxfit.inputs.cuda.builds.cmake.machine import DEFAULT_FLAGS
from ptxfit.inputs.cuda.builds.cmake.state import Target
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN, known_words
from ptxfit.settings.shell_words import split_portable_words

_STANDARDS = ("98", "03", "11", "14", "17", "20", "23", "26")
_COMPILERS_OWN_STANDARD = _STANDARDS.index("17")
_ARCHITECTURE = re.compile(r"([0-9]+[af]?)(-real|-virtual)?")


def linked_to(target: Target) -> dict[str, Target | None]:
    """Return the libraries whose usage requirements reach the target, with those found so far."""
    scope, found = target.scope, dict[str, Target | None]()
    pending = evaluate(scope, target, target.properties["LINK_LIBRARIES"])[::-1]
    while pending:
        if (name := pending.pop()) not in found:
            found[name] = other = scope.project.targets.get(name)
            links = other.properties["INTERFACE_LINK_LIBRARIES"] if other else []
            pending += evaluate(scope, target, links)[::-1]
            scope.project.spend(1 + len(pending) // 256)
    return found


def words_for(target: Target) -> tuple[str, ...]:
    return known_words(word.replace("\0", UNKNOWN) for word in _all_words(target))


def _all_words(target: Target) -> Iterator[str]:
    scope = target.scope
    of_the_source = scope.project.properties[scope.project.source]
    linked = [each.properties for each in linked_to(target).values() if each]

    def gathered(key: str, *more: str) -> list[str]:
        lists = [[*target.properties[key], *more], *(x[f"INTERFACE_{key}"] for x in linked)]
        lists.insert(0 if key == "INCLUDE_DIRECTORIES" else len(lists), of_the_source[key])
        return list(dict.fromkeys(x for each in lists for x in evaluate(scope, target, each)))

    def split(values: list[str]) -> list[str]:
        return _shell_words(" ".join(evaluate(scope, target, values)))

    more = *scope.properties["COMPILE_DEFINITIONS"], *target.properties["DEFINE_SYMBOL"]
    yield from (
        f"-D{x.removeprefix('-D')}" for x in gathered("COMPILE_DEFINITIONS", *more) if x != "-D"
    )
    for flag in evaluate(scope, target, scope.properties["DEFINITIONS"]):
        flag = re.sub("^/D", "-D", flag)
        is_one_definition = re.fullmatch(r'-D\w+="[^"]*"', flag)
        yield from [flag] if is_one_definition else _shell_words(flag)

    folders = gathered("INCLUDE_DIRECTORIES")
    if is_true(scope.get("CMAKE_INCLUDE_CURRENT_DIR") or ""):
        folders.insert(0, scope.folder)
    system = set(map(os.path.normpath, gathered("SYSTEM_INCLUDE_DIRECTORIES")))
    folders = list(dict.fromkeys(os.path.normpath(x) for x in folders if UNKNOWN not in x))
    yield from (f"-I{each}" for each in folders if each not in system)
    yield from (word for each in folders if each in system for word in ("-isystem", each))

    if is_true("".join(target.properties["CUDA_SEPARABLE_COMPILATION"])):
        yield "-rdc=true"
    if target.find_cuda_flags is not None:
        yield from _shell_words(target.find_cuda_flags)
        return
    for suffix in ("", "_" + scope.value_of("CMAKE_BUILD_TYPE").upper()):
        flags = scope.get(f"CMAKE_CUDA_FLAGS{suffix}")
        yield from split([DEFAULT_FLAGS.get(suffix, "") if flags is None else flags])
    for each in evaluate(scope, target, target.properties["CUDA_ARCHITECTURES"]):
        if found := _ARCHITECTURE.fullmatch(each):
            virtual, real = f"compute_{found[1]}", f"sm_{found[1]}"
            codes = {"-real": real, "-virtual": virtual}.get(found[2], f"{virtual},{real}")
            yield f"-gencode=arch={virtual},code=[{codes}]"
    features = gathered("COMPILE_FEATURES")
    if standard := _standard(target, features, "CUDA") or _standard(target, features, "CXX"):
        yield f"-std=c++{standard}"
    yield from split(target.properties["COMPILE_FLAGS"])
    for option in gathered("COMPILE_OPTIONS"):
        yield from _shell_words(option[6:]) if option.startswith("SHELL:") else [option]
    yield from split(of_the_source["COMPILE_FLAGS"])


def _standard(target: Target, features: list[str], language: str) -> str | None:
    """A feature only ever raises the standard: the property's, or else the compiler's own."""
    asked = [i for i, x in enumerate(_STANDARDS) if f"{language.lower()}_std_{x}" in features]
    own = "".join(target.properties[f"{language}_STANDARD"])
    if own in _STANDARDS:
        return _STANDARDS[max(_STANDARDS.index(own), *asked, 1)]
    return _STANDARDS[asked[-1]] if asked and asked[-1] > _COMPILERS_OWN_STANDARD else None


def _shell_words(text: str) -> list[str]:
    with suppress(ValueError):
        return split_portable_words(text)
    return []
