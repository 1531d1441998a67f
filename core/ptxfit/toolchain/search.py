"""Where NVIDIA's programs are. A project's files are no input here, so they choose nothing."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptxfit.files import is_file, matching
from ptxfit.toolchain.installing import how_to_get
from ptxfit.wording import printable

PTXAS_VARIABLE, NVDISASM_VARIABLE = "PTXFIT_PTXAS", "PTXFIT_NVDISASM"
NVCC_VARIABLE, CUOBJDUMP_VARIABLE = "PTXFIT_NVCC", "PTXFIT_CUOBJDUMP"
_SUFFIX = ".exe" if sys.platform == "win32" else ""
_TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT")
_TOOLKITS = (
    (r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v*",)
    if sys.platform == "win32"
    else ("/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda")
)
_DRIVER_UNDER_WSL = "/usr/lib/wsl/lib"
_IN_WHEELS = ("cu[0-9]*", "cuda_nvcc")


class Program(NamedTuple):
    path: str
    origin: str
    stamp: tuple[str, int, int]
    """Its real path, size and time, which change when it is replaced."""

    @property
    def folder(self) -> str:
        return os.path.dirname(self.stamp[0])


class FoundTools(NamedTuple):
    programs: tuple[Program, ...]
    """The best first."""
    problem: str | None = None
    """Why there is none, and what to do."""
    setting: str | None = None
    """The one that named the program, if any did."""
    nvdisasm: "FoundTools | None" = None
    """In a search for ptxas."""


def find_ptxas(chosen: str | None = None, origin: str = "") -> FoundTools:
    """`chosen` is the user's own setting, and `origin` is what to call that setting."""
    if not chosen:
        chosen, origin = os.environ.get(PTXAS_VARIABLE), PTXAS_VARIABLE
    search = _find("ptxas", chosen, origin, _folders())
    folders = [*_folders(), *_folders_of(search)]
    nvdisasm = _find("nvdisasm", os.environ.get(NVDISASM_VARIABLE), NVDISASM_VARIABLE, folders)
    return search._replace(nvdisasm=nvdisasm)


def find_nvcc(ptxas: FoundTools) -> FoundTools:
    """First beside a ptxas that the user named, since it must read what this nvcc writes."""
    folders = [*(_folders_of(ptxas) if ptxas.setting else ()), *_folders()]
    return _find("nvcc", os.environ.get(NVCC_VARIABLE), NVCC_VARIABLE, folders)


def find_cuobjdump(ptxas: FoundTools) -> FoundTools:
    folders = [*_folders(), *_folders_of(ptxas)]
    return _find("cuobjdump", os.environ.get(CUOBJDUMP_VARIABLE), CUOBJDUMP_VARIABLE, folders)


def find_nvidia_smi() -> Program | None:
    folders = ((each, "PATH") for each in (*_path_folders(), _DRIVER_UNDER_WSL))
    return next(iter(_programs_in(folders, "nvidia-smi")), None)


def find_on_path(name: str) -> tuple[Program, ...]:
    return _programs_in(((folder, "PATH") for folder in _path_folders()), name)


def find_beside(program: Program, name: str) -> Program | None:
    """Find another program of the same toolkit."""
    folders = ((os.path.dirname(each), program.origin) for each in (program.stamp[0], program.path))
    return next(iter(_programs_in(folders, name)), None)


def toolkit_first(programs: tuple[Program, ...], folder: str | None) -> list[Program]:
    """Return the programs, with any that lies in this real folder first."""
    return sorted(programs, key=lambda each: each.folder != folder)


def _folders_of(ptxas: FoundTools) -> list[tuple[str, str]]:
    paths = (path for each in ptxas.programs for path in (each.path, each.stamp[0]))
    return [(os.path.dirname(path), "ptxas's folder") for path in paths]


def _find(
    name: str, chosen: str | None, origin: str, folders: Iterable[tuple[str, str]]
) -> FoundTools:
    if not chosen:
        found = _programs_in(folders, name)
        return FoundTools(found, None if found else f"{name} was not found. {how_to_get(name)}.")
    # No fallback: another version may give another count.
    path = os.path.expanduser(chosen.strip())
    if not os.path.dirname(path):
        paths = [os.path.join(folder, path) for folder in _path_folders()]
    elif os.path.isabs(path):
        paths = [path, os.path.join(path, name)]
    else:
        return FoundTools(
            (), f"{origin} is {printable(chosen)}, a relative path. Give an absolute one."
        )
    for each in paths:
        if program := _program_at(each, origin) or _program_at(each + _SUFFIX, origin):
            return FoundTools((program,), setting=origin)
    advice = f"Give the path of {name} there, or unset it."
    return FoundTools((), f"{origin} names {printable(chosen)}, which is not a program. {advice}")


def _programs_in(folders: Iterable[tuple[str, str]], name: str) -> tuple[Program, ...]:
    found: dict[str, Program] = {}
    for folder, origin in folders:
        if program := _program_at(os.path.join(folder, name + _SUFFIX), origin):
            found.setdefault(program.stamp[0], program)
    return tuple(found.values())


def _folders() -> Iterator[tuple[str, str]]:
    yield from ((folder, "PATH") for folder in _path_folders())
    toolkits = [os.environ.get(variable, "") for variable in _TOOLKIT_VARIABLES]
    toolkits += (each for pattern in _TOOLKITS for each in _newest_first(*os.path.split(pattern)))
    for toolkit in filter(os.path.isabs, toolkits):
        yield os.path.join(toolkit, "bin"), "a CUDA toolkit"
    for packages in filter(os.path.isabs, sys.path):
        if not _is_current_folder(packages):
            for pattern in _IN_WHEELS:
                for wheel in _newest_first(os.path.join(packages, "nvidia"), pattern):
                    yield os.path.join(wheel, "bin"), "NVIDIA's wheel"


def _path_folders() -> list[str]:
    # A relative entry points into the current folder, which is often the workspace.
    return list(filter(os.path.isabs, os.get_exec_path()))


def _is_current_folder(folder: str) -> bool:
    try:
        return os.path.samefile(folder, os.curdir)
    except OSError:
        return False


def _newest_first(folder: str, pattern: str) -> list[str]:
    def version(path: str) -> list[int]:
        return [int(number) for number in re.findall("[0-9]+", os.path.basename(path))]

    return sorted(matching(folder, pattern), key=version, reverse=True)


def _program_at(path: str, origin: str) -> Program | None:
    try:
        if not (is_file(path) and os.access(path, os.X_OK)):
            return None
        status = os.stat(path)
    except OSError:
        return None
    return Program(path, origin, (os.path.realpath(path), status.st_size, status.st_mtime_ns))
