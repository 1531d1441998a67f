"""The PTX to open for a line of CUDA, made fit to be read on its own."""

import os
import re
from collections.abc import Sequence

from ptxfit.findings import Unavailable
from ptxfit.inputs.base import PtxView
from ptxfit.inputs.cuda.planning import CudaPlan
from ptxfit.inputs.cuda.source import CudaSource
from ptxfit.model.analysis import FileAnalysis, PtxFile
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.syntax.source_lines import first_line_of, source_files

_LONGEST_STEM = 60


def ptx_at(view: FileAnalysis, line: int) -> PtxView | Unavailable:
    if not (kernels := [group[0] for group in view.groups if group[0].ptx is not None]):
        return Unavailable(
            f"There is no PTX for this file. {view.remark or 'It defines no kernel.'}"
        )
    return _ptx_view(kernels, line, view.kernels)


def _ptx_view(
    kernels: Sequence[AnalyzedKernel], line: int, analyzed: Sequence[AnalyzedKernel]
) -> PtxView:
    """Return the PTX of the kernel at the line, or else of the nearest that inlines the line.

    `analyzed` has all the kernels whose launches are known.
    """

    def distance(kernel: AnalyzedKernel) -> int:
        span = kernel.location.span
        return max(span.line - line, line - span.end_line, 0)

    ranked = sorted(kernels, key=distance)
    inlining = (each for each in ranked if not distance(each) or line in _first_lines(each))
    kernel = next(inlining, None)
    firsts = _first_lines(kernel) if kernel and line != kernel.location.name_span.line else {}
    kernel = kernel or ranked[0]
    nearest = min((each for each in firsts if each >= line), default=max(firsts, default=0))
    plan = _plan_of(kernel)
    at = firsts.get(nearest, kernel.definition.name_span.line)
    stem = re.sub(r"\W", "_", os.path.splitext(os.path.basename(plan.options.source))[0])
    name = f"{stem[:_LONGEST_STEM]}.{kernel.gpus.code}{'.stale' if kernel.why_stale else ''}.ptx"
    return PtxView(name, *_with_settings(plan.ptx_of(kernel), at, analyzed))


def _plan_of(kernel: AnalyzedKernel) -> CudaPlan:
    assert isinstance(kernel.source, CudaSource)
    return kernel.source.plan


def _first_lines(kernel: AnalyzedKernel) -> dict[int, int]:
    """Return the first line of PTX for each line of the kernel's file that it has code of."""
    plan, path, definition = _plan_of(kernel), kernel.location.file or "", kernel.definition
    functions = plan.ptx_of(kernel).program.definitions
    callees = (each for each in functions if each.function.name in kernel.resources.callees)
    files = {number for number, name in source_files(definition.unit).items() if name == path}
    firsts: dict[int, int] = {}
    for each in (definition, *callees):
        for number, at in first_line_of(each, files).items():
            firsts.setdefault(plan.texts.line_now(path, number)[0], at)
    return firsts


def _with_settings(ptx: PtxFile, line: int, analyzed: Sequence[AnalyzedKernel]) -> tuple[str, int]:
    """Return the text with what the source said of each kernel, and where `line` has moved."""
    lines = "".join(ptx.program.outline.pieces).split("\n")
    fits = {each.name: each.worst_fit for each in analyzed if each.fits}
    for kernel in reversed([each for each in ptx.kernels if each.builds]):
        own, fit = kernel.chosen.settings, fits.get(kernel.name)
        threads, shared, carveout = own.threads, own.dynamic_shared, own.carveout
        if fit is not None:
            launch, carveout = fit.result.launch, fit.demand.carveout
            threads = launch.threads if threads or launch.threads_source == "source" else None
            shared = None if launch.dynamic_shared_source == "none" else launch.dynamic_shared
        settings = {
            "gpus": ",".join(build.gpu.name for build in kernel.builds),
            "threads": threads,
            "dynamic-shared": shared,
            "carveout": carveout,
            "maxrregcount": own.maxrregcount,
        }
        stated = " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)
        above = kernel.definition.span.line
        lines.insert(above - 1, f"// ptxfit: {stated}")
        line += above <= line
    return "\n".join(lines), line
