"""Figures from the object that the user's build has made of a file, to show while nvcc works."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ptxfit.files import is_saved_as, observed_stamp, printable_path
from ptxfit.findings import Unavailable
from ptxfit.grouping import grouped
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.built import BuiltCode, BuiltKernels
from ptxfit.inputs.cuda.objects import (
    comment_layers,
    location_of,
    machine_code_in,
    modules_in,
    sources_of,
)
from ptxfit.inputs.cuda.options import CompileOptions, gpus_for
from ptxfit.inputs.cuda.text import CudaText, Head, cuda_text
from ptxfit.inputs.cuda.texts import saved_text
from ptxfit.model.kernel import AnalyzedKernel, KernelSource, worst_first
from ptxfit.model.names import bare_name, last_name
from ptxfit.model.terms import CUDA_TERMS
from ptxfit.settings.declaration import Settings
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.binaries.fatbin import Module
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.flags import Flags

_MARK = "from the last build"
_SOURCE = KernelSource("These figures are from the last build. Try again once nvcc has finished.")
_WHY_STALE = "the text has changed since the build."


class _FreshObject(NamedTuple):
    modules: list[Module]
    sources: frozenset[str]
    """The real paths of the file and its headers."""


class LastBuild:
    def __init__(self, shown: str | None) -> None:
        """`shown` is the header whose kernels are wanted, if those are not the file's own."""
        self._shown = shown
        self._has_been_current = False

    def kernels(
        self,
        file: InputFile,
        options: CompileOptions,
        texts: Mapping[str, str],
        results: JobResults,
    ) -> list[AnalyzedKernel]:
        """Return those that the text shows, each template's worst first. Raises NotYet."""
        path, shown = options.provider.output, self._shown or options.source
        fresh = path and results.read(_fresh_object, path, options.path, options.flags)
        if not (path and isinstance(fresh, _FreshObject) and shown in texts):
            return []
        open_sources = fresh.sources & texts.keys()
        is_current = all(is_saved_as(texts[each], saved_text(each)) for each in open_sources)
        # Figures that are on the screen already should outlast a keystroke.
        self._has_been_current |= is_current
        if not self._has_been_current:
            return []
        text, gpus = cuda_text(texts[shown]), gpus_for(options.chosen)
        if isinstance(found := machine_code_in(fresh.modules, gpus.able, results), Unavailable):
            return []
        by_head = dict(_by_head(found, text))
        layers = [
            *options.layers,
            Layer("build", Settings(gpus=gpus.able)),
            *comment_layers(by_head, text),
        ]
        built = BuiltKernels(
            file._replace(given=tuple(layers)), options.project, CUDA_TERMS, _SOURCE
        )
        remark = f"These figures are from {printable_path(path)}, which the last build made."
        return [
            kernel._replace(
                location=location_of(head, text, shown),
                builds=(),
                marks=(_MARK, *options.marks),
                remarks=(f"{remark} Block sizes from launches appear once nvcc has finished.",),
                why_stale=None if is_current else _WHY_STALE,
            )
            for head, codes in by_head.items()
            for kernel in worst_first(built.analysis(codes).kernels)
        ]


def _fresh_object(path: str, source: str, flags: Flags) -> _FreshObject | bool:
    """Return the object's code if it is newer than the file and its headers, and else False."""
    stamp = observed_stamp(path)
    if not (os.path.isfile(path) and observed_stamp(source).modified <= stamp.modified):
        return False
    sources = sources_of(source, flags)
    if any(observed_stamp(each).modified > stamp.modified for each in sources):
        return False
    modules = modules_in(path)
    return not isinstance(modules, Unavailable) and _FreshObject(modules, frozenset(sources))


def _by_head(
    codes: Mapping[str, list[BuiltCode]], text: CudaText
) -> Iterator[tuple[Head, dict[str, list[BuiltCode]]]]:
    """An object has only names to go by, so a kernel that has a namesake is left out."""
    symbols = grouped((last_name(each), each) for each in codes)
    for name, (head, *namesakes) in grouped((text.name_of(e), e) for e in text.kernels).items():
        own = symbols.get(name, [])
        has_overloads = len({bare_name(each, True) for each in own}) < len(own)
        if len(set(map(bare_name, own))) == 1 and not (namesakes or has_overloads):
            yield head, {each: codes[each] for each in own}
