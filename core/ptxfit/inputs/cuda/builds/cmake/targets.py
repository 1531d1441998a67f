"""The commands that define targets, and set the properties of targets, folders and sources."""

import os
import re
from collections import defaultdict

from ptxfit.inputs.cuda.builds.cmake.conditions import is_true
from ptxfit.inputs.cuda.builds.cmake.generators import evaluate
from ptxfit.inputs.cuda.builds.cmake.state import Properties, Scope, Target
from ptxfit.inputs.cuda.builds.cmake.syntax import items_of, sections
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

MAKE_TARGETS = (
    *("add_executable", "add_library", "cuda_add_executable", "cuda_add_library"),
    *("pybind11_add_module", "nanobind_add_module", "python_add_library", "python3_add_library"),
)
_INCLUDES = "INCLUDE_DIRECTORIES"
_OF_TARGETS = {
    "target_include_directories": _INCLUDES,
    "target_compile_definitions": "COMPILE_DEFINITIONS",
    "target_compile_options": "COMPILE_OPTIONS",
    "target_compile_features": "COMPILE_FEATURES",
    "target_link_libraries": "LINK_LIBRARIES",
    "target_sources": "SOURCES",
}
_OF_FOLDERS = {
    "add_compile_definitions": "COMPILE_DEFINITIONS",
    "add_compile_options": "COMPILE_OPTIONS",
    "add_definitions": "DEFINITIONS",
    "link_libraries": "LINK_LIBRARIES",
}
_FROM_VARIABLES = (
    "CUDA_STANDARD",
    "CXX_STANDARD",
    "CUDA_ARCHITECTURES",
    "CUDA_SEPARABLE_COMPILATION",
)
_ORDERING = ("SYSTEM", "BEFORE", "AFTER")


def run(scope: Scope, name: str, words: list[str]) -> None:
    project = scope.project
    match [name, *words]:
        case ["add_library", alias, "ALIAS", target]:
            project.targets[alias] = project.targets[target]
        case [_, target, *rest] if name in MAKE_TARGETS:
            _add_target(scope, name, target, rest)
        case [_, target, *rest] if name in _OF_TARGETS:
            _extend_target(scope, project.targets[target], _OF_TARGETS[name], rest)
        case _ if name in _OF_FOLDERS:
            scope.properties[_OF_FOLDERS[name]] += words
        case ["include_directories" | "cuda_include_directories", *_]:
            here = [
                x.properties for x in project.targets.values() if x.scope.folder == scope.folder
            ]
            for properties in (scope.properties, *here):
                _extend(scope, properties, _INCLUDES, words, words)
        case ["set_target_properties" | "set_source_files_properties", *_]:
            names, pairs = sections(words, ("PROPERTIES",)).values()
            kind = "TARGET" if name == "set_target_properties" else "SOURCE"
            for properties in _properties_of(scope, kind, names):
                project.spend(len(pairs))
                properties.update(zip(pairs[::2], ([x] for x in pairs[1::2]), strict=False))
        case ["set_property", kind, *rest]:
            names, (key, *values) = sections(rest, ("PROPERTY",)).values()
            for properties in _properties_of(scope, kind, names):
                project.paid_for(properties[key] + values)
                if "APPEND_STRING" in names:
                    properties[key] = [";".join(properties[key]) + ";".join(values)]
                else:
                    properties[key] = (properties[key] if "APPEND" in names else []) + values
        case ["get_target_property", variable, target, key]:
            found = project.targets.get(target)
            scope.set(variable, *(found and found.properties[key]) or [UNKNOWN])
        case ["get_directory_property", variable, key]:
            scope.set(variable, *scope.properties[key])
        case ["get_property", variable, kind, *names, "PROPERTY", key]:
            scope.set(variable, UNKNOWN)
            scope.set(variable, *_properties_of(scope, kind, names)[0][key])


def _properties_of(scope: Scope, kind: str, names: list[str]) -> list[Properties]:
    project = scope.project
    if kind == "TARGET":
        return [project.targets[each].properties for each in names if each in project.targets]
    if kind == "SOURCE":
        return [project.properties[scope.absolute(each)] for each in items_of(";".join(names))]
    return {"DIRECTORY": [scope.properties], "GLOBAL": [project.properties[""]]}.get(kind, [])


def _add_target(scope: Scope, command: str, name: str, words: list[str]) -> None:
    properties: Properties = defaultdict(list)
    target = Target(scope.project.entered[scope.folder], properties)
    if scope.project.targets.setdefault(name, target) is not target:
        return
    for key in (_INCLUDES, f"SYSTEM_{_INCLUDES}", "COMPILE_OPTIONS", "LINK_LIBRARIES"):
        properties[key] = list(scope.project.paid_for(scope.properties[key]))
    properties.update((key, scope.items(f"CMAKE_{key}")) for key in _FROM_VARIABLES)
    kind = "SHARED" if is_true(scope.get("BUILD_SHARED_LIBS") or "") else "STATIC"
    kind = next(
        (x for x in words if x in ("STATIC", "SHARED", "MODULE", "OBJECT", "INTERFACE")), kind
    )
    properties["TYPE"] = ["EXECUTABLE" if command.endswith("executable") else f"{kind}_LIBRARY"]
    if properties["TYPE"] in (["SHARED_LIBRARY"], ["MODULE_LIBRARY"]):
        properties["DEFINE_SYMBOL"] = [re.sub(r"^(?=[0-9])|\W", "_", name) + "_EXPORTS"]
    parts = sections(words, ("OPTIONS", "DEBUG", "RELEASE", "RELWITHDEBINFO", "MINSIZEREL"))
    _add_sources(scope, target, parts[""])
    if command.startswith("cuda_"):
        suffix = "_" + scope.value_of("CMAKE_BUILD_TYPE").upper()
        host = " ".join(scope.items("CMAKE_CXX_FLAGS") + scope.items(f"CMAKE_CXX_FLAGS{suffix}"))
        flags = [each for each in host.split() if each.startswith(("-D", "-std=c++11"))]
        flags += scope.items("CUDA_NVCC_FLAGS") + scope.items(f"CUDA_NVCC_FLAGS{suffix}")
        flags += parts.get("OPTIONS", []) + parts.get(suffix[1:], [])
        target.find_cuda_flags = " ".join([*flags, "-DNVCC"])
        properties["CUDA_SEPARABLE_COMPILATION"] = scope.items("CUDA_SEPARABLE_COMPILATION")


def _add_sources(scope: Scope, target: Target, words: list[str]) -> None:
    paths = [scope.absolute(each) for each in evaluate(scope, target, words)]
    target.sources.update(paths)
    scope.project.has_source |= any(map(scope.project.stands_for_source, paths))


def _extend_target(scope: Scope, target: Target, key: str, words: list[str]) -> None:
    if key == "SOURCES":
        _add_sources(scope, target, words)
        return
    prefixes = {"PRIVATE": [""], "PUBLIC": ["", "INTERFACE_"], "INTERFACE": ["INTERFACE_"]}
    for keyword, values in sections(words, prefixes).items():
        for prefix in prefixes[keyword or "PUBLIC"]:
            _extend(scope, target.properties, prefix + key, values, words)


def _extend(
    scope: Scope, properties: Properties, key: str, values: list[str], how: list[str]
) -> None:
    values = [each for each in items_of(";".join(values)) if each not in _ORDERING]
    if key.endswith(_INCLUDES):
        values = [x if x.startswith("$<") else os.path.join(scope.folder, x) for x in values]
        if "SYSTEM" in how:
            properties[key.replace(_INCLUDES, f"SYSTEM_{_INCLUDES}")] += values
    scope.project.paid_for(values)
    place = 0 if "BEFORE" in how else len(properties[key])
    properties[key][place:place] = values
