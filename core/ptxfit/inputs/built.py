"""Fits kernels that are built already, whether a cubin or a build's log gives their figures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from ptxfit.findings import NOWHERE, Finding, Span, in_order, settings_complaint
from ptxfit.hardware.gpus import Gpu, Target, gpu_of_target
from ptxfit.inputs.base import InputFile
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.exact import Exact
from ptxfit.model.fit import Fit, fit_of
from ptxfit.model.gpu_choice import GpuChoice
from ptxfit.model.kernel import AnalyzedKernel, FixedLocation, KernelSource
from ptxfit.model.names import matches
from ptxfit.model.ptx import Build
from ptxfit.model.resources import Resources
from ptxfit.model.terms import Terms
from ptxfit.rules import RULES, findings_on_a_fit, findings_on_a_kernel
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, ResolvedSettings, choose, choose_for_the_file
from ptxfit.toolchain.nvcc.architectures import Shipped, code_for
from ptxfit.wording import listed


class BuiltCode(NamedTuple):
    """One copy of a kernel, as one GPU runs it."""

    build: Build
    resources: Resources
    exact: Exact
    span: Span = NOWHERE


class BuiltKernels:
    """The settings of one file, which its kernels are fitted under."""

    def __init__(
        self, file: InputFile, project: ProjectSettings, terms: Terms, source: KernelSource
    ) -> None:
        self._file, self._terms, self._source = file, terms, source
        self._complaints = project.complaints
        # No setting can change the registers any more.
        self._layers = [
            each._replace(settings=replace(each.settings, maxrregcount=None, register_source=None))
            for each in (*file.given, *project.layers)
        ]
        self.chosen = choose_for_the_file(self._layers)
        self._fits: dict[object, Fit] = {}

    @property
    def named_gpus(self) -> list[Gpu]:
        """The GPUs that the settings of the file, or of any kernel, name."""
        own = (choose_with(self._layers, each) for each in self._layers if each.match is not None)
        choices = (self.chosen, *own)
        return list(dict.fromkeys(gpu for each in choices for gpu in each.settings.gpus or ()))

    def settings_of(self, name: str) -> ResolvedSettings:
        own = [e for e in self._layers if e.match is not None and matches(name, e.match)]
        return choose_with(self._layers, *own) if own else self.chosen

    def analysis(
        self,
        codes: Mapping[str, Sequence[BuiltCode]],
        findings: Iterable[Finding] = (),
        other_names: Iterable[str] = (),
    ) -> FileAnalysis:
        """`codes` has all copies of each kernel, by name. `findings` are on the file as a whole."""
        is_wanted = self._file.is_wanted or bool
        kernels = [k for name, own in codes.items() if is_wanted(name) for k in self._of(name, own)]
        of_the_file = (*map(settings_complaint, self._complaints), *findings)
        found = [each for each in of_the_file if RULES[each.code].is_on(self.chosen.settings)]
        for kernel in kernels:
            if any(map(findings_on_a_fit, kernel.fits)):
                found += findings_on_a_kernel(kernel)
        names = tuple(dict.fromkeys([*codes, *other_names]))
        about = self._file.path, self.chosen, tuple(kernels), in_order(found), names
        return FileAnalysis(*about, is_built=True)

    def _of(self, name: str, codes: Sequence[BuiltCode]) -> Iterator[AnalyzedKernel]:
        """Several modules may have a kernel. Copies that have the same figures count as one."""
        chosen = self.settings_of(name)
        layer, named = chosen.layer_of("gpus"), chosen.settings.gpus
        source = "target" if layer is None else layer.origin
        by_gpu: dict[Gpu, dict[Fit, BuiltCode]] = {each: {} for each in named or ()}
        for code in codes:
            gpu = code.build.gpu
            if gpu in named if named else gpu.name == str(code.exact.target):
                choice = GpuChoice(code.exact.target, source, (gpu,))
                by_gpu.setdefault(gpu, {}).setdefault(self._fit(code, chosen, choice), code)
        for copy in zip_longest(*(each.items() for each in by_gpu.values())):
            fits, own = zip(*filter(None, copy), strict=True)
            gpus = GpuChoice(own[0].exact.target, source, tuple(each.gpu for each in fits))
            about = name, FixedLocation(None, *[own[0].span] * 3), own[0].resources, chosen, gpus
            builds = tuple(each.build for each in own)
            yield AnalyzedKernel(*about, self._terms, self._source, builds, fits=fits)

    def _fit(self, code: BuiltCode, chosen: ResolvedSettings, choice: GpuChoice) -> Fit:
        """Most of a large library's kernels are like another, so they share its fit."""
        figures, gpu = code.exact.figures, code.build.gpu
        nameless = figures._replace(frame=figures.frame._replace(function=""))
        exact = code.exact._replace(figures=nameless)
        key = code.resources, exact, gpu.name, id(chosen)
        if (fit := self._fits.get(key)) is None:
            fit = self._fits[key] = fit_of(code.resources, chosen, gpu, choice, self._terms, exact)
        return fit


def choose_with(layers: Sequence[Layer], *own: Layer) -> ResolvedSettings:
    """Return the settings of all kernels, with these for some."""
    return choose(tuple(each for each in layers if each.match is None or each in own))


def shipped_for(gpu: Gpu, shipped: Sequence[Shipped]) -> Shipped | None:
    """Return what the driver would load. A GPU that is called sm_90a also runs plain sm_90."""
    plain = gpu.target and gpu_of_target(Target(gpu.target.number))
    return code_for(gpu, shipped) or (code_for(plain, shipped) if plain else None)


def gpu_label(gpu: Gpu) -> str:
    own = gpu.architecture.name
    return gpu.name if gpu.name.startswith(own) else f"{gpu.name} ({own})"


def names_served(codes: Mapping[str, Sequence[BuiltCode]], gpu: Gpu) -> set[str]:
    """Return the kernels that have code for the GPU."""
    return {name for name, own in codes.items() if any(each.build.gpu == gpu for each in own)}


def listed_targets(targets: Iterable[Target]) -> str:
    return listed([str(each) for each in sorted(set(targets))])


def no_known_gpu(targets: Iterable[Target]) -> str:
    return f"ptxfit knows no GPU for {listed_targets(targets)}, so that code is left out."
