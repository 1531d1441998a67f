"""One string of CUDA C++ as an input: a CUDA file that happens to have the Python file's path.

nvcc also compiles the code that is meant for NVRTC. The two share their compiler, so one version of
both nearly always gives the same registers. But nvcc refuses a few programs that NVRTC takes, such
as those that define parts of `std`.
"""

import os

from ptxfit.findings import Finding, Span
from ptxfit.inputs.base import Input, InputFile
from ptxfit.inputs.cuda import CudaInput
from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.inputs.python.cuda_strings import CudaString
from ptxfit.model.analysis import FileAnalysis, Notice
from ptxfit.model.kernel import TextEdit
from ptxfit.settings.layers import choose_for_the_file
from ptxfit.syntax.piece import LINE_END
from ptxfit.toolchain.jobs import JobResults

_WITHOUT_THE_HOST = (
    "Only its device code was compiled, as the rest did not compile with PyTorch's headers. So its "
    "launches, and the instances of templates, are unknown."
)
_WITHOUT_INSTANCES = (
    "this string's kernels are templates, whose instances are known only at run time. Name them in "
    "literal name_expressions, or instantiate them in the string."
)
_MAY_BE_CHANGED = (
    "No call was found that compiles the string as it stands, so the program may fill it in "
    "first. If it only lacks options, give those in cuda-flags."
)


class StringInput(Input):
    files_ahead = 2

    def __init__(self, file: InputFile, string: CudaString, *, only_advises: bool = False) -> None:
        """With `only_advises`, nothing about it fails a run."""
        super().__init__(file)
        self.string = string
        """An editor replaces this too, with one that has the same flags."""
        self._only_advises = only_advises
        self._whole, self._device = (CudaInput(file, string.flags, self._is_safe) for _ in range(2))

    def analyze(self, results: JobResults) -> FileAnalysis:
        string = self.string
        if string.why_unknown is not None:
            return self._without_figures(string.why_unknown, results)
        analysis = self._analysis_of(self._whole, string.text, results)
        if analysis.has_failed and not analysis.kernels and string.device_code is not None:
            alone = self._analysis_of(self._device, string.device_code, results)
            analysis = analysis if alone.has_failed else _of_device_code(alone)
        # nvcc may refuse what the program's own compiler takes, so this is no error in the file.
        refusals = [each for each in analysis.findings if each.code == "nvcc"]
        others = tuple(each for each in analysis.findings if each.code != "nvcc")
        analysis = analysis._replace(findings=others, only_advises=self._only_advises)
        if self.file.editor is not None:
            return self._whole.view(analysis, [analysis])
        causes = [*map(self._in_words, refusals[:1]), *(each.text for each in analysis.errors)]
        if not (causes or analysis.kernel_names) and "template" in string.text:
            notice = Notice(
                f"{self.file.path}:{string.line}", _WITHOUT_INSTANCES, _WITHOUT_INSTANCES
            )
            analysis = analysis._replace(notices=(*analysis.notices, notice))
        return self._with_trouble(analysis._replace(errors=()), next(iter(causes), None))

    def _analysis_of(self, cuda: CudaInput, text: str, results: JobResults) -> FileAnalysis:
        editor = self.file.editor
        if editor is not None:
            texts = {os.path.realpath(editor.path): text}
            editor = editor._replace(open_texts=lambda: texts)
        cuda.file = self.file._replace(text=text, editor=editor)
        return cuda.analyze(results)

    def _without_figures(self, why: str, results: JobResults) -> FileAnalysis:
        file, text = self.file, cuda_text(self.string.text)
        chosen = choose_for_the_file((*file.given, *file.project(results).layers))
        names = (text.span(each.name_start, each.name_end) for each in text.kernels)
        reasons = tuple((each, f"ptxfit has no figures for this kernel. {why}") for each in names)
        analysis = FileAnalysis(file.path, chosen, without_figures=reasons, remark=why)
        return (
            analysis if file.editor else self._with_trouble(analysis._replace(has_failed=True), why)
        )

    def _with_trouble(self, analysis: FileAnalysis, cause: str | None) -> FileAnalysis:
        if cause is None:
            return analysis
        text = f"there are no figures for this string. {cause}"
        notice = Notice(f"{self.file.path}:{self.string.line}", text, text)
        if self._only_advises or not self.string.is_compiled or self.string.why_unknown:
            notices = *analysis.notices, notice
            return analysis._replace(notices=notices, insists_on_ptxas=False, only_advises=True)
        return analysis._replace(errors=(notice,))

    def _in_words(self, refusal: Finding) -> str:
        where = "in a header" if refusal.file else f"at line {refusal.span.line}"
        said = refusal.text
        if not self.string.is_compiled:
            said = (
                said.partition(self.string.flags.sentence)[0].rstrip(". ") + f". {_MAY_BE_CHANGED}"
            )
        return f"nvcc stopped {where}: {said.rstrip('.')}."

    def _is_safe(self, edit: TextEdit) -> bool:
        """Return whether an edit of the code does the same in the Python file."""
        span = edit.span
        python, code = (_text_up_to(each, span) for each in (self.file.text, self.string.text))
        before = python[: len(code) - len(code.lstrip())]
        is_verbatim = python[len(before) :] == code[len(before) :]
        # Only a literal that has begun on an earlier line surely takes a newline.
        return is_verbatim and "\\" not in edit.text and not ("\n" in edit.text and before.strip())


def _text_up_to(text: str, span: Span) -> str:
    """Return the span's lines, as far as one character past its end."""
    *whole, last = LINE_END.split(text)[span.line - 1 : span.end_line] or [""]
    return "\n".join([*whole, last[: span.end_column]])


def _of_device_code(analysis: FileAnalysis) -> FileAnalysis:
    kernels = (k._replace(remarks=(*k.remarks, _WITHOUT_THE_HOST)) for k in analysis.kernels)
    flags = analysis.flags
    flags = flags and flags._replace(sentences=(*flags.sentences, _WITHOUT_THE_HOST))
    return analysis._replace(kernels=tuple(kernels), flags=flags)
