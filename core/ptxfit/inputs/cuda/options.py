"""How one CUDA file is compiled: its flags, where they came from, and its GPUs."""

import os
from typing import NamedTuple

from ptxfit.hardware.gpus import Gpu, Target, find_gpu
from ptxfit.inputs.cuda.builds.command import Command
from ptxfit.inputs.cuda.builds.headers import FoundHeader
from ptxfit.inputs.cuda.provider import Provider
from ptxfit.model.analysis import FlagsOrigin, FlagsSource
from ptxfit.model.gpu_choice import ASSUMED_GPU, GpuChoice
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, ResolvedSettings, choose_for_the_file
from ptxfit.syntax.tree import Bounds
from ptxfit.toolchain.nvcc.architectures import Shipped, code_for
from ptxfit.toolchain.nvcc.compile import Compile
from ptxfit.toolchain.nvcc.compilers import Compilers, Toolkit
from ptxfit.toolchain.nvcc.flags import Dropped, Flags
from ptxfit.toolchain.nvcc.staging import Staged

_FIRST_SPECIFIC = 90
_ARCH_LIST = "__CUDA_ARCH_LIST__"


class EmbeddedFlags(NamedTuple):
    """The flags of code that stands in a file of another language, which no build compiles."""

    words: tuple[str, ...]
    sentence: str
    source: FlagsSource = "build"
    advice: str = ""
    """What to do, where there may be more."""


class OptionsRequest(NamedTuple):
    """All that a file's options depend on, apart from the disk and the environment."""

    path: str
    """The file's absolute path."""
    given: tuple[Layer, ...]
    project: ProjectSettings
    folder: str | None
    """Where relative paths in `given` start. With none, that is the file's own folder."""
    toolkits: tuple[Toolkit, ...]
    database: str | None = None
    command: Command | EmbeddedFlags | None = None
    """With none, one is sought."""
    may_guess: bool = True


class CompileOptions(NamedTuple):
    request: OptionsRequest
    source: str
    """The file's real path."""
    root: str
    flags: Flags
    compilers: Compilers
    oldest_target: int
    provider: Provider
    layers: tuple[Layer, ...]
    project: ProjectSettings
    complaints: tuple[str, ...]
    """The faults of the project's settings and of its build."""
    doubts: tuple[str, ...]
    """How the compile is known to differ from the build's, in ways that can change code."""
    dropped: tuple[Dropped, ...]
    routine: tuple[Dropped, ...]
    """The dropped flags that every build has the like of, and that no figure depends on."""
    is_specific: bool = False
    """Whether a GPU for which the flags have no code gets its `a` target, such as sm_90a."""
    plain_targets: frozenset[Target] = frozenset()
    """The exceptions to that, as their code is the same without the `a`."""

    @property
    def path(self) -> str:
        return self.request.path

    @property
    def chosen(self) -> ResolvedSettings:
        return choose_for_the_file((*self.layers, *self.project.layers))

    @property
    def is_relocatable(self) -> bool:
        return "-rdc=true" in self.flags.nvcc

    @property
    def is_whole_program(self) -> bool:
        """Whether the build surely makes machine code of this file alone."""
        flags = {*self.flags.nvcc, *(each.flag.replace("--", "-") for each in self.routine)}
        shipped = self.flags.architectures
        has_a_cubin = not shipped or not all(each.is_ptx for each in shipped)
        is_sure = self.provider.is_a_build and not self.doubts
        return is_sure and has_a_cubin and flags.isdisjoint(("-rdc=true", "-ewp", "-ptx"))

    @property
    def origin(self) -> FlagsOrigin:
        provider, flags = self.provider, self.flags
        words = [*flags.nvcc, *(f"-Xptxas={each}" for each in flags.ptxas), *flags.macros]
        words += (f"-I{each}" for each in flags.include_folders)
        words += (f"-isystem={each}" for each in flags.system_folders)
        return FlagsOrigin(provider.source, provider.path, provider.sentences, " ".join(words))

    @property
    def marks(self) -> tuple[str, ...]:
        """What a hint says of the flags."""
        provider, marks = self.provider, list[str]()
        if provider.is_unsure:
            marks.append("flags guessed" if provider.source == "guessed" else "flags unknown")
        if provider.is_debug or "-G" in self.flags.nvcc:
            marks.append("debug build")
        return tuple(marks)

    @property
    def bounds(self) -> Bounds:
        """The launch bounds that ptxas's flags give."""
        pairs = (each.partition("=") for each in self.flags.ptxas)
        values = {name: int(value) for name, _, value in pairs if value.isdigit()}
        threads, blocks = (values.get(each) or None for each in ("-maxntid", "-minnctapersm"))
        return Bounds(maxntid=threads, minnctapersm=threads and blocks)

    def with_header(self, found: FoundHeader) -> "CompileOptions":
        """Return the options with the folders of a header that they did not find."""
        flags, provider = self.flags, self.provider
        if found.is_of_a_library:
            flags = flags._replace(system_folders=(*flags.system_folders, *found.folders))
        else:
            flags = flags._replace(include_folders=(*flags.include_folders, *found.folders))
        if found.standard and not any(each.startswith("-std=") for each in flags.nvcc):
            flags = flags._replace(nvcc=(*flags.nvcc, found.standard))
        source: FlagsSource = "build" if provider.source == "build" else "guessed"
        provider = provider._replace(source=source, searched=(*provider.searched, found.folders[0]))
        return self._replace(flags=flags, provider=provider)

    def as_header(self, path: str) -> str | None:
        """Return a real path as a finding has it: None for the file itself."""
        return None if path == self.source else path

    def job(self, staged: Staged, target: Target) -> Compile:
        flags, layer = self.flags.nvcc, self.chosen.layer_of("maxrregcount")
        if layer is not None and layer.origin not in ("build", "guess"):
            flags = tuple(each for each in flags if not each.startswith("-maxrregcount"))
            flags += (f"-maxrregcount={min(layer.settings.maxrregcount or 0, 2**16)}",)
        flags += tuple(f"-Xcompiler={each}" for each in self.flags.gcc if os.name != "nt")
        return Compile(staged, flags, target, self.compilers)

    def flags_for(self, target: Target) -> Flags:
        """Return the flags with all the build's architectures listed, as in its own one compile."""
        named = {each.written_for.number for each in self.flags.architectures}
        numbers = sorted(each for each in named if each >= self.oldest_target)
        if len(numbers) < 2 or target.number not in numbers:
            return self.flags
        values = ",".join(f"{each}0" for each in numbers)
        macros = f"-U{_ARCH_LIST}", f"-D{_ARCH_LIST}={values}", *self.flags.macros
        return self.flags._replace(macros=macros)

    def target_of(self, gpu: Gpu) -> Target | None:
        """Return the target to write PTX for: that of the build's code which the GPU would run."""
        if (code := self._code_for(gpu)) is not None:
            return code.written_for
        own = gpu.target
        # Whoever names a target, and no product, means just that target.
        is_a_product = own is not None and gpu.name != str(own) and own not in self.plain_targets
        if own and self.is_specific and is_a_product and own.number >= _FIRST_SPECIFIC:
            return Target(own.number, "a")
        return own

    def assembled_as(self, gpu: Gpu, written_for: Target | None) -> Target | None:
        """Return the target of the machine code that the GPU runs, which may be an older cubin."""
        code = self._code_for(gpu)
        return gpu.builds_as(written_for) if code is None or code.is_ptx else code.target

    def doubts_on(self, gpu: Gpu) -> tuple[str, ...]:
        code = code_for(gpu, self.flags.architectures)
        if code is None or self._code_for(gpu) or self.provider.source == "guessed":
            return self.doubts
        older = f"compute_{code.written_for.number}"
        return *self.doubts, f"The build ships {older}, which this nvcc no longer compiles for."

    def _code_for(self, gpu: Gpu) -> Shipped | None:
        code = code_for(gpu, self.flags.architectures)
        return code if code and code.written_for.number >= self.oldest_target else None


def gpus_for(chosen: ResolvedSettings) -> GpuChoice:
    if (layer := chosen.layer_of("gpus")) is None:
        return GpuChoice(None, "assumed", (find_gpu(ASSUMED_GPU),))
    return GpuChoice(None, layer.origin, layer.settings.gpus or ())
