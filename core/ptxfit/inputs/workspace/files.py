"""Which files of a project have kernels."""

import os
from typing import NamedTuple

from ptxfit.files import observing, read_or_nothing
from ptxfit.inputs import CUDA_HEADERS
from ptxfit.inputs.cuda.builds.command import Command
from ptxfit.inputs.cuda.builds.invocation import output_of
from ptxfit.inputs.cuda.builds.repository import files_in, root_of
from ptxfit.inputs.cuda.builds.search import Builds

_LARGEST_HEADER = 2**22


class KernelFile(NamedTuple):
    path: str
    """Its real path."""
    command: Command | None = None
    """How a configured build compiles it."""

    @property
    def is_a_header(self) -> bool:
        return self.command is None and self.path.lower().endswith(CUDA_HEADERS)


def project_of(path: str) -> str:
    """Return the folder of the project that a file lies in."""
    return root_of(path, None)


def kernel_files(folder: str) -> list[KernelFile]:
    """Return the CUDA files of the folder's build, or with none all of them; and its PTX.

    Until all is built, headers count too, as no object shows their kernels.
    """
    folder = os.path.realpath(folder)
    inside, anywhere = os.path.join(folder, ""), os.path.join(folder, "file")
    commands = Builds(anywhere, root_of(anywhere, folder)).best_commands()
    built = [KernelFile(*each) for each in commands.items() if each[0].startswith(inside)]
    is_built = bool(built) and all(
        os.path.isfile(output_of(e.command) or "") for e in built if e.command
    )
    # What a build leaves behind, such as the PTX of --keep, would repeat its kernels.
    of_builds = {
        os.path.join(os.path.dirname(os.path.realpath(e.build_file)), "") for e in commands.values()
    }
    left_behind = tuple(each for each in of_builds if not inside.startswith(each))

    def has_kernels(path: str) -> bool:
        name = path.lower()
        if name.endswith(CUDA_HEADERS) and not is_built:
            with observing():  # Only the headers that have kernels are worth watching.
                return "__global__" in read_or_nothing(path, _LARGEST_HEADER)
        return name.endswith(".ptx") or (name.endswith(".cu") and not built)

    paths = (e for e in files_in(folder) if not e.startswith(left_behind) and has_kernels(e))
    visible = (each for each in paths if not os.path.basename(each).startswith("."))
    others = dict.fromkeys(map(os.path.realpath, visible))
    return [*built, *(KernelFile(each) for each in others if each not in commands)]
