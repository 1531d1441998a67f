"""The kernels that a file includes, each at the `#include` line that it comes by."""

from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.source import CudaSource
from ptxfit.inputs.cuda.text import CudaText
from ptxfit.model.analysis import FileAnalysis, IncludedKernels
from ptxfit.model.kernel import KernelGroup


def included_kernels(own: FileAnalysis, text: CudaText) -> tuple[IncludedKernels, ...]:
    groups = [each for each in own.groups if each[0].location.file != own.real_path]
    if not groups or not isinstance(source := groups[0][0].source, CudaSource):
        return ()
    plan, lines = source.plan, dict[str | None, int]()
    for module in plan.modules.values():
        # A file is entered after the file that includes it.
        for includer, line, header in module.compiled.inclusions:
            if includer == own.real_path:
                lines.setdefault(header, plan.texts.line_now(includer, line)[0])
            elif includer in lines:
                lines.setdefault(header, lines[includer])
    by_line = grouped((lines.get(each[0].location.file, 1), each) for each in groups)
    return tuple(
        IncludedKernels(text.span_of_line(line), sorted(by_line[line], key=_badness, reverse=True))
        for line in sorted(by_line)
    )


def _badness(group: KernelGroup) -> tuple[float, int, int]:
    return group[0].worst_fit.badness
