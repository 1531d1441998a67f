"""How one CUDA file is compiled: its flags, from the build and the settings, and its GPUs."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from ptxfit.hardware.gpus import Gpu, Target, find_gpu, gpu_of_target
from ptxfit.inputs.cuda.database import BadDatabase, Command, commands_in, databases_near
from ptxfit.model.gpu_choice import ASSUMED_GPU, GpuChoice
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, ResolvedSettings, choose_for_the_file
from ptxfit.toolchain.nvcc.compile import Compile
from ptxfit.toolchain.nvcc.flag_table import Reason
from ptxfit.toolchain.nvcc.flags import Dropped, FlagReader, Flags
from ptxfit.toolchain.nvcc.staging import Staged
from ptxfit.wording import printable

_OF_EVERY_COMMAND = (Reason.NO_EFFECT, Reason.WRITES)


class CompileOptions(NamedTuple):
    path: str
    """The file's absolute path."""
    source: str
    """Its real path."""
    flags: Flags
    layers: tuple[Layer, ...]
    project: ProjectSettings
    complaints: tuple[str, ...]
    """The faults of the project's settings and of its build."""
    database: str | None
    dropped: tuple[Dropped, ...]
    routine: tuple[Dropped, ...]
    """The dropped flags that every build has the like of, and that no figure depends on."""

    @property
    def chosen(self) -> ResolvedSettings:
        return choose_for_the_file((*self.layers, *self.project.layers))

    def as_header(self, path: str) -> str | None:
        """Return a real path as a finding has it: None for the file itself."""
        return None if path == self.source else path

    def job(self, staged: Staged, target: Target) -> Compile:
        flags, layer = self.flags.nvcc, self.chosen.layer_of("maxrregcount")
        if layer is not None and layer.origin != "build":
            flags = tuple(each for each in flags if not each.startswith("-maxrregcount"))
            flags += (f"-maxrregcount={min(layer.settings.maxrregcount or 0, 2**16)}",)
        return Compile(staged, flags, target)

    def target_of(self, gpu: Gpu) -> Target | None:
        """Return the target to write PTX for: the build's, if that has this GPU."""
        if (own := gpu.target) is None:
            return None
        built = [
            (real == own and gpu.name == str(own), real.suffix != "", virtual)
            for real, virtual in self.flags.architectures
            if real.number == own.number and own.suffix in ("", real.suffix)
        ]
        return max(built)[2] if built else own


def gpus_for(chosen: ResolvedSettings) -> GpuChoice:
    if (layer := chosen.layer_of("gpus")) is None:
        return GpuChoice(None, "assumed", (find_gpu(ASSUMED_GPU),))
    return GpuChoice(None, layer.origin, layer.settings.gpus or ())


def command_near(path: str) -> tuple[Command | None, list[str]]:
    """Return the file's command in the nearest build that has it, and the faults of nearer ones."""
    complaints: list[str] = []
    for database in databases_near(path):
        try:
            if commands := commands_in(database).get(os.path.realpath(path)):
                return commands[0], complaints
        except BadDatabase as error:
            complaints.append(_unread(error))
    return None, complaints


def options_for(
    path: str,
    given: Sequence[Layer],
    around: ProjectSettings,
    command: Command | None = None,
    folder: str | None = None,
) -> CompileOptions:
    """Work out a file's options. With no `command`, one is sought near the file.

    Relative paths in `given` start from `folder`, or else from the file's own.
    """
    path, complaints = os.path.abspath(path), list[str]()
    if command is None:
        command, complaints = command_near(path)
    reader, routine = FlagReader(), list[Dropped]()
    if command is not None:
        try:
            compiler, *words = command.words or [""]
            reader.read(words, command.folder)
            routine = [each for each in reader.dropped if each.reason in _OF_EVERY_COMMAND]
            is_nvcc = os.path.basename(compiler).lower() in ("nvcc", "nvcc.exe")
            dropped = Dropped(compiler, Reason.OTHER_COMPILER)
            (routine if is_nvcc else reader.dropped).append(dropped)
        except BadDatabase as error:
            complaints.append(_unread(error))
    project = around.project
    if (layer := choose_for_the_file((*given, *project.layers)).layer_of("cuda_flags")) is not None:
        of_the_project = os.path.dirname(project.path or "") if layer.origin == "project" else None
        start = of_the_project or folder or os.path.dirname(path)
        reader.read(layer.settings.cuda_flags or (), start)
    flags = reader.flags
    gpus = {real: gpu_of_target(real) for real, _ in flags.architectures}
    unknown = (Dropped(str(real), Reason.UNKNOWN_GPU) for real in gpus if not gpus[real])
    of_the_build = Settings(
        gpus=tuple(filter(None, gpus.values())) or None, maxrregcount=flags.maxrregcount
    )
    return CompileOptions(
        path,
        os.path.realpath(path),
        flags,
        (*given, Layer("build", of_the_build)),
        ProjectSettings(project._replace(complaints=())),
        (*project.complaints, *complaints, *reader.complaints),
        command and command.database,
        (*(each for each in reader.dropped if each not in routine), *unknown),
        tuple(routine),
    )


def _unread(error: BadDatabase) -> str:
    return printable(f"{error}. Its flags apply once the build is configured again.")
