"""What CMake would find out: a Linux machine with GCC and CUDA, on which other probes fail."""

import os
import re
from collections import defaultdict
from itertools import pairwise

from ptxfit.inputs.cuda.builds.cmake.conditions import holds, version_of
from ptxfit.inputs.cuda.builds.cmake.state import Project, Scope
from ptxfit.inputs.cuda.builds.cmake.syntax import parse, sections
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

DEFAULT_FLAGS = {"": "", "_RELEASE": "-O3 -DNDEBUG", "_RELWITHDEBINFO": "-O2 -g -DNDEBUG"}
_FOUND = f"found{UNKNOWN}"
"""Is true in a condition, but gives no word."""
_MACHINE = {
    "UNIX": "1",
    "LINUX": "1",
    "CMAKE_HOST_UNIX": "1",
    "CMAKE_VERSION": "3.31.0",
    "CMAKE_MAJOR_VERSION": "3",
    "CMAKE_MINOR_VERSION": "31",
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_SYSTEM_NAME": "Linux",
    "CMAKE_HOST_SYSTEM_NAME": "Linux",
    "CMAKE_SYSTEM_PROCESSOR": "x86_64",
    "CMAKE_HOST_SYSTEM_PROCESSOR": "x86_64",
    "CMAKE_SIZEOF_VOID_P": "8",
    "CMAKE_C_COMPILER_ID": "GNU",
    "CMAKE_CXX_COMPILER_ID": "GNU",
    "CMAKE_COMPILER_IS_GNUCXX": "1",
    "CMAKE_CXX_COMPILER_VERSION": f"12.2.0{UNKNOWN}",
    "CMAKE_CUDA_COMPILER": f"nvcc{UNKNOWN}",
    "CMAKE_CUDA_COMPILER_ID": "NVIDIA",
}
_ARCHITECTURES_SINCE = {
    (0, 0): "50;52;53;60;61;62;70;72;75;80;86",
    (11, 8): "50;52;53;60;61;62;70;72;75;80;86;87;89;90",
    (12, 8): "50;52;53;60;61;62;70;72;75;80;86;87;89;90;100;101;120",
    (13, 0): "75;80;86;87;88;89;90;100;103;110;120;121",
}
_SWITCH_FOR_CUDA = re.compile(
    r"(?!(.*_)?(NO|DISABLE|WITHOUT|SKIP|CLANG|DEBUG)_)"
    r"((.*_)?(USE|WITH|ENABLE|BUILD)_CUDA|([^_]*_)?CUDA(_ENABLED?|_SUPPORT)?)",
    re.IGNORECASE,
)


def first_scope(project: Project, folder: str) -> Scope:
    variables = {"CMAKE_CUDA_COMPILER_VERSION": "{}.{}.0".format(*project.toolkit)}
    for prefix in ("CMAKE", "CMAKE_CURRENT", "PROJECT"):
        variables[f"{prefix}_SOURCE_DIR"] = folder
        variables[f"{prefix}_BINARY_DIR"] = os.path.join(folder, "build")
    release = max(each for each in _ARCHITECTURES_SINCE if each <= project.toolkit)
    project.cache.update(_MACHINE, CMAKE_CUDA_ARCHITECTURES_ALL=_ARCHITECTURES_SINCE[release])
    return Scope(project, folder, variables, defaultdict(list))


def enables_cuda(name: str, words: list[str]) -> bool:
    if name == "find_package":
        return words[:1] in (["CUDA"], ["CUDAToolkit"])
    return name in ("project", "enable_language") and "CUDA" in words


def run(scope: Scope, name: str, words: list[str]) -> None:
    project = scope.project
    project.uses_cuda |= enables_cuda(name, words)
    match [name, *words]:
        case ["cmake_minimum_required" | "cmake_policy", "VERSION", versions, *_]:
            scope.set("CMAKE_POLICY_VERSION", versions.rpartition("...")[2])
        case ["project", title, *rest]:
            _project(scope, title, rest)
        case ["enable_language", *languages]:
            _enable(scope, languages)
        case ["option" | "cmake_dependent_option", variable, *_] if len(
            variable
        ) < 100 and _SWITCH_FOR_CUDA.fullmatch(variable):
            project.cache.setdefault(variable, "ON")
        case ["option", variable, *rest]:
            project.cache.setdefault(variable, rest[1] if rest[1:] else "OFF")
        case ["cmake_dependent_option", variable, _, default, conditions, otherwise]:
            calls = parse("".join(f"test({each})" for each in conditions.split(";")))
            is_offered = all(holds(scope, each) for each in calls)
            project.cache.setdefault(variable, default if is_offered else otherwise)
        case ["set_property", "CACHE", variable, "PROPERTY", "STRINGS", *choices]:
            project.cache.update((variable, each) for each in choices if each.lower() == "cuda")
        case ["find_package", package, *rest]:
            project.packages.add(package.partition("_")[0].upper())
            if "REQUIRED" in rest or enables_cuda(name, words):
                project.cache.update({f"{package}_FOUND": "1", f"{package.upper()}_FOUND": "1"})
            if enables_cuda(name, words):
                major, minor = map(str, project.toolkit)
                scope.set(f"{package}_VERSION", f"{major}.{minor}")
                scope.set(f"{package}_VERSION_STRING", f"{major}.{minor}")
                scope.set(f"{package}_VERSION_MAJOR", major)
                scope.set(f"{package}_VERSION_MINOR", minor)
        case ["fetchcontent_declare", package, *_]:
            project.packages.add(package.partition("_")[0].upper())
        case ["find_path" | "find_file" | "find_library" | "find_program", variable, *rest]:
            is_found = "REQUIRED" in rest or "nvcc" in rest
            project.cache.setdefault(variable, _FOUND if is_found else UNKNOWN)
        case ["cuda_select_nvcc_arch_flags", variable, *_]:
            scope.set(variable, UNKNOWN)
        case ["execute_process" | "try_run" | "try_compile", *_]:
            for keyword, variable in pairwise(words):
                if keyword.endswith("_VARIABLE"):
                    scope.set(variable, UNKNOWN)


def _project(scope: Scope, title: str, rest: list[str]) -> None:
    scope.set("PROJECT_NAME", title)
    scope.project.cache.setdefault("CMAKE_PROJECT_NAME", title)
    version = "".join(sections(rest, ("VERSION",)).get("VERSION", [])[:1])
    parts = UNKNOWN * 3 if UNKNOWN in version else version.split(".")
    values = dict(zip(("VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH"), parts, strict=False))
    values["VERSION"] = version
    values["SOURCE_DIR"] = scope.folder
    values["BINARY_DIR"] = scope.value_of("CMAKE_CURRENT_BINARY_DIR")
    values["IS_TOP_LEVEL"] = "OFF" if scope.properties["PARENT_DIRECTORY"] else "ON"
    for key, value in values.items():
        scope.set(f"PROJECT_{key}", value)
        scope.project.cache[f"{title}_{key}"] = value
    _enable(scope, ["CXX", *rest])


def _enable(scope: Scope, languages: list[str]) -> None:
    cache = scope.project.cache
    for language in {"CXX", "CUDA"}.intersection(languages):
        cache[f"CMAKE_{language}_COMPILER_LOADED"] = "1"
        for suffix, flags in DEFAULT_FLAGS.items():
            cache.setdefault(f"CMAKE_{language}_FLAGS{suffix}", flags)
    if "CUDA" in languages and version_of(scope.value_of("CMAKE_POLICY_VERSION")) >= (3, 18):
        cache.setdefault("CMAKE_CUDA_ARCHITECTURES", _FOUND)
