"""Python as an input: its Triton kernels, and the CUDA C++ in its strings. It is never run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ptxfit.findings import Unavailable
from ptxfit.inputs.base import Input, InputFile, PtxView
from ptxfit.inputs.triton import TritonInput, has_kernels
from ptxfit.model.analysis import FileAnalysis
from ptxfit.toolchain.jobs import JobResults

if TYPE_CHECKING:
    from ptxfit.inputs.python.editing import OpenStrings

_OF_A_KERNEL = "__global__"


class PythonInput(Input):
    """An editor's one view of all these kernels. Commands get an input for each kind and string."""

    def __init__(self, file: InputFile) -> None:
        super().__init__(file)
        self._triton = TritonInput(file)
        self._strings: OpenStrings | None = None

    @classmethod
    def for_each_build(cls, file: InputFile) -> Sequence[Input] | Unavailable:
        if _OF_A_KERNEL not in file.text:
            return [TritonInput(file)]
        # Triton alone needs none of CUDA's modules.
        from ptxfit.inputs.python.cuda_strings import cuda_strings_in
        from ptxfit.inputs.python.string_input import StringInput
        from ptxfit.inputs.python_syntax import why_invalid

        strings, has_triton = cuda_strings_in(file.text), has_kernels(file.text)
        if strings is None and not has_triton:
            return Unavailable(f"its strings cannot be read, as {why_invalid(file.text)}")
        # Such a file could pass a gate before ptxfit read its strings, and still has to.
        inputs = [StringInput(file, each, only_advises=has_triton) for each in strings or ()]
        return [TritonInput(file), *inputs] if has_triton or not inputs else inputs

    def analyze(self, results: JobResults) -> FileAnalysis:
        self._triton.file = file = self.file
        if self._strings is None and _OF_A_KERNEL in file.text:
            from ptxfit.inputs.python.editing import OpenStrings

            self._strings = OpenStrings()
        inputs = [self._triton, *(self._strings.inputs_for(file) if self._strings else ())]
        triton, *strings = results.side_by_side(each.analyze for each in inputs)
        return _together(triton, strings) if strings else triton

    def view(self, own: FileAnalysis, related: Sequence[FileAnalysis]) -> FileAnalysis:
        of_strings = [each for each in own.kernels if each.variant is None]
        variants = tuple(each for each in own.kernels if each.variant is not None)
        view = self._triton.view(own._replace(kernels=variants), related)
        kernels = sorted([*view.kernels, *of_strings], key=lambda each: each.location.name_span)
        remark = own.remark if of_strings or not own.is_jit else view.remark
        return view._replace(kernels=tuple(kernels), remark=remark)

    def ptx_at(self, view: FileAnalysis, line: int) -> PtxView | Unavailable:
        def distance(span: tuple[int, int, int, int]) -> int:
            return max(span[0] - line, line - span[2], 0)

        nearest = min(view.kernels, key=lambda each: distance(each.location.span), default=None)
        if view.is_jit if nearest is None else nearest.variant is not None:
            return self._triton.ptx_at(view, line)
        from ptxfit.inputs.cuda.ptx_view import ptx_at

        return ptx_at(view._replace(kernels=tuple(e for e in view.kernels if not e.variant)), line)


def _together(triton: FileAnalysis, strings: Sequence[FileAnalysis]) -> FileAnalysis:
    from ptxfit.grouping import grouped
    from ptxfit.inputs.cuda.view import instances_once

    parts = [triton, *strings]
    # One string may be compiled with several sets of options.
    by_place = grouped((k.location.name_span, k) for each in strings for k in each.kernels)
    kernels = (each for own in by_place.values() for each in instances_once(own))
    return FileAnalysis(
        triton.path,
        triton.chosen if triton.without_figures else strings[0].chosen,
        (*triton.kernels, *kernels),
        tuple(dict.fromkeys(finding for each in parts for finding in each.findings)),
        tuple(name for each in parts for name in each.kernel_names),
        real_path=next(filter(None, (each.real_path for each in (*strings, triton))), None),
        is_jit=bool(triton.without_figures),
        notices=tuple(dict.fromkeys(notice for each in parts for notice in each.notices)),
        launch_lines=tuple(line for each in strings for line in each.launch_lines),
        remark=next(filter(None, (each.remark for each in strings)), None),
        without_figures=tuple(pair for each in parts for pair in each.without_figures),
        prompt=next(filter(None, (each.prompt for each in strings)), None),
    )


INPUT = PythonInput
