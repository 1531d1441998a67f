"""Looks for a header that the compiler has missed, and says how to get one that is not there."""

import os
import re
from typing import NamedTuple

from ptxfit.files import folders_up_from, is_file, matching, printable_path, read_or_nothing
from ptxfit.inputs.cuda.builds.environments import include_folders, standard_asked_by
from ptxfit.inputs.cuda.builds.repository import files_in
from ptxfit.toolchain.installing import how_to_get
from ptxfit.toolchain.nvcc.includes import LARGEST_HEADER
from ptxfit.wording import listed_up_to, quoted

_MOST_NAMED = 3
_OF_THE_TOOLKIT = re.compile(r"nv/target|(?:cuda|cub|thrust)/.*")
# By the start of a header's name: the wheel that has it, after `nvidia-`.
_NVIDIAS_WHEELS = {
    **{each: each for each in ("cublas", "cusparse", "cusolver", "curand", "cufft", "cufile")},
    **{each: each for each in ("npp", "nvjpeg", "nvtx")},
    **{each: f"{each}-cu13" for each in ("cudnn", "nccl", "nvshmem")},
    "cuda_profiler_api": "cuda-profiler-api",
    "nvrtc": "cuda-nvrtc",
    "nvml": "nvml-dev",
}
_OF_PYTORCH = re.compile(r"(?:torch|ATen|c10|pybind11)/")
_SUBMODULE = re.compile(r"^\s*+path\s*+=\s*+([\w.][^\r\n\0]*\w)", re.MULTILINE)
_FETCHING = "`git submodule update --init --recursive`"
_IN_AN_ENVIRONMENT = "in the project's .venv or in the active environment"


class FoundHeader(NamedTuple):
    folders: tuple[str, ...] = ()
    """Those to add for it, if it was found."""
    is_of_a_library: bool = False
    standard: str | None = None
    """The `-std` that its library needs."""
    remedy: str = ""

    def __bool__(self) -> bool:
        return bool(self.folders)


def find_header(name: str, source: str, root: str, is_built: bool) -> FoundHeader:
    """`is_built` says that a build gave the flags. Then only the toolkit's own gaps are filled."""
    is_nvidias = _wheel_of(name) is not None
    if os.path.isabs(name) or _OF_THE_TOOLKIT.fullmatch(name) or (is_built and not is_nvidias):
        return FoundHeader(remedy=_remedy(name, root, is_built))
    installed = _installed(name, source, root)
    if installed and (is_nvidias or _OF_PYTORCH.match(name) or name == "Python.h"):
        return installed
    clear = [] if is_built else _clearest(_in(root, name), name, source)
    if len(clear) > 1:
        folders = listed_up_to(_MOST_NAMED, [printable_path(each) for each in clear])
        return FoundHeader(remedy=f"It is in {folders}. Give the right one with -I in cuda-flags.")
    if clear:
        return FoundHeader(tuple(clear))
    return installed or FoundHeader(remedy=_remedy(name, root, is_built))


def _wheel_of(name: str) -> str | None:
    wheels = (wheel for start, wheel in _NVIDIAS_WHEELS.items() if name.startswith(start))
    return next((f"nvidia-{each}" for each in wheels), None)


def _installed(name: str, source: str, root: str) -> FoundHeader | None:
    for folders in include_folders(source, root):
        if any(is_file(os.path.join(each, name)) for each in folders):
            return FoundHeader(folders, True, standard_asked_by(folders[0]))
    return None


def _in(root: str, name: str) -> list[str]:
    """Return the repository's folders in which the name finds a file."""
    ending = os.sep + os.path.normpath(name)
    return [each.removesuffix(ending) for each in files_in(root) if each.endswith(ending)]


def _clearest(folders: list[str], name: str, source: str) -> list[str]:
    """Narrow the folders to the nearest `include` above the source, or to one of like copies."""
    for above in folders_up_from(os.path.dirname(source)):
        usual = (above, os.path.join(above, "include"), os.path.join(above, "inc"))
        if near := [each for each in folders if each in usual]:
            return near
    texts = {read_or_nothing(os.path.join(each, name), LARGEST_HEADER) for each in folders}
    return folders[:1] if len(texts) == 1 else folders


def _remedy(name: str, root: str, is_built: bool) -> str:
    empty = _empty_submodules(root)
    if named := [each for each in empty if os.path.basename(each) in name.split("/")]:
        return f"The submodule {quoted(named[0])} is empty. Run {_FETCHING}."
    if _OF_THE_TOOLKIT.fullmatch(name):
        return f"{how_to_get('nvcc')}."
    if wheel := _wheel_of(name):
        return (
            f"Install that CUDA library in your toolkit, or install {wheel} {_IN_AN_ENVIRONMENT}."
        )
    if _OF_PYTORCH.match(name):
        return f"Install {'pybind11' if name[0] == 'p' else 'torch'} {_IN_AN_ENVIRONMENT}."
    if name == "Python.h":
        return "Install Python's headers, such as the package python3-dev."
    if empty:
        return f"It may be in the submodule {quoted(empty[0])}, which is empty. Run {_FETCHING}."
    if is_built:
        return "The build's flags do not find it. If the build writes or fetches it, run the build."
    return "Give its folder with -I in cuda-flags, or configure the build if that writes it."


def _empty_submodules(root: str) -> list[str]:
    paths = _SUBMODULE.findall(read_or_nothing(os.path.join(root, ".gitmodules"), LARGEST_HEADER))
    return [each for each in paths if not matching(os.path.join(root, each), "*")]
