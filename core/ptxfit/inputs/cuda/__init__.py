"""CUDA C++ as an input. nvcc does the parsing, and nothing here runs the user's code."""

import os
from collections.abc import Iterator, Mapping, Sequence

from ptxfit.findings import Unavailable
from ptxfit.inputs import CUDA_HEADERS, PLAIN_CPP
from ptxfit.inputs.base import InEditor, Input, InputFile, PtxView
from ptxfit.inputs.cuda.analysis import compile_errors, failure_sentences, kernels_and_findings
from ptxfit.inputs.cuda.database import commands_in
from ptxfit.inputs.cuda.options import CompileOptions, options_for
from ptxfit.inputs.cuda.planning import plan_cuda
from ptxfit.inputs.cuda.ptx_view import ptx_view
from ptxfit.inputs.cuda.source import CudaSource
from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.inputs.cuda.texts import Texts
from ptxfit.inputs.cuda.translation import Translated, Translation
from ptxfit.inputs.cuda.view import view_of
from ptxfit.model.analysis import FileAnalysis, Notice
from ptxfit.settings.files import settings_for
from ptxfit.settings.layers import choose_for_the_file
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.flags import dropped_sentences

_OFF = "ptxfit compiles CUDA for its figures only once you turn on the setting compileCuda."
_UNTRUSTED = "CUDA is not compiled, as this workspace is not trusted."


class CudaInput(Input):
    files_ahead = 2

    def __init__(self, file: InputFile, options: CompileOptions | None = None) -> None:
        """With no `options`, they come from the nearest build."""
        super().__init__(file)
        self._options = options
        self._translation = Translation(file.is_wanted, is_edited=file.editor is not None)
        self._source: CudaSource | None = None
        self._last_built: Translated | None = None
        self._last_failure: str | None = None
        self._included: set[str] | None = None
        """The files that the newest compile read, or None until it has said."""

    @classmethod
    def for_each_build(cls, file: InputFile) -> Sequence[Input] | Unavailable:
        if file.database is None or file.path is None:
            return [cls(file)]
        if not (commands := commands_in(file.database).get(os.path.realpath(file.path))):
            return Unavailable(f"{file.database} has no command for this file")
        project, by_flags = settings_for(file.path), dict[object, CompileOptions]()
        for command in commands:
            options = options_for(file.path, file.given, project, command, file.folder)
            by_flags.setdefault(options.flags, options)
        return [cls(file, options) for options in by_flags.values()]

    def analyze(self, results: JobResults) -> FileAnalysis:
        file = self.file
        if file.editor is not None:
            return self._analyze_in_an_editor(file.editor, results)
        options = self._options or self._options_near(file.path or "", results)
        translated = self._translation.translate(options, {options.source: file.text}, results)
        assert translated is not None, "Only an editor does not wait for the tools."
        analysis, plan = self._analysis_of(translated, results), translated.plan
        faults = failure_sentences(plan, only_of_the_tool=True)
        subject, again = file.path or "", "nvcc fails here too, as above."
        return analysis._replace(
            findings=(*compile_errors(plan), *analysis.findings),
            errors=tuple(Notice(subject, each, again) for each in faults),
            notices=tuple(Notice(subject, each) for each in dropped_sentences(options.dropped)),
        )

    def may_include(self, path: str) -> bool:
        editor, included = self.file.editor, self._included
        return bool(editor and _is_compiled(editor) and (included is None or path in included))

    def view(self, own: FileAnalysis, related: Sequence[FileAnalysis]) -> FileAnalysis:
        return view_of(own, related, cuda_text(self.file.text))

    def ptx_at(self, view: FileAnalysis, line: int) -> PtxView | Unavailable:
        if not view.kernels:
            cause = view.remark or "It defines no kernel."
            return Unavailable(f"There is no PTX for this file. {cause}")
        return ptx_view([group[0] for group in view.groups], line)

    def _options_near(self, path: str, results: JobResults) -> CompileOptions:
        file = self.file
        return results.read(options_for, path, file.given, file.project(results), None, file.folder)

    def _analysis_of(self, translated: Translated, results: JobResults) -> FileAnalysis:
        plan = translated.plan
        if self._source is None or self._source.plan is not plan:
            self._source = CudaSource(translated)
        kernels, findings = kernels_and_findings(plan, results)
        return FileAnalysis(
            self.file.path,
            plan.options.chosen,
            tuple(each._replace(source=self._source) for each in kernels),
            findings,
            tuple(name for ptx in plan.plans.values() for name in ptx.kernel_names),
            real_path=plan.options.source,
            insists_on_ptxas=any(each.insists_on_ptxas for each in plan.plans.values()),
            has_failed=bool(plan.failures),
        )

    def _analyze_in_an_editor(self, editor: InEditor, results: JobResults) -> FileAnalysis:
        """Compile errors are left to the C++ server, and a failure keeps the last good figures."""
        if not _is_compiled(editor) or editor.consent != "given":
            file, real_path = self.file, os.path.realpath(editor.path)
            empty = FileAnalysis(file.path, choose_for_the_file(()), real_path=real_path)
            self._last_built, self._included = None, set()
            return _without_consent(empty, editor, file.text) if _is_compiled(editor) else empty
        options, texts = self._options_near(editor.path, results), editor.open_texts()
        translated = self._translation.translate(options, texts, results)
        # While the next compile runs, the last one's failure still explains the stale figures.
        if translated is not None:
            self._last_failure = " ".join(failure_sentences(translated.plan)) or None
        failure, modules = self._last_failure, translated.modules.values() if translated else ()
        if translated is not None and translated.plan.plans:
            self._included = {path for each in modules for path in each.compiled.files}
            self._last_built = translated
            analysis = self._analysis_of(translated, results)
        else:
            self._included = None
            analysis = self._stale(options, texts, results)._replace(has_failed=bool(translated))
        notices = [Notice(editor.path, each) for each in _for_the_log(options, failure)]
        return analysis._replace(failure=failure, notices=tuple(notices), is_compiled=True)

    def _stale(
        self, options: CompileOptions, texts: Mapping[str, str], results: JobResults
    ) -> FileAnalysis:
        """Return the last good figures, at the places where the edits have left their kernels."""
        if (built := self._last_built) is None:
            problems = tuple(plan_cuda(options, {}, Texts(texts, texts)).problems)
            empty = FileAnalysis(self.file.path, choose_for_the_file(()), findings=problems)
            return empty._replace(real_path=options.source, is_stale=True)
        # The faults of the settings are those of now, as they may be why the compile fails.
        earlier = built.plan.options._replace(complaints=options.complaints)
        moved = plan_cuda(earlier, built.modules, Texts(built.texts, texts), files=texts)
        analysis = self._analysis_of(built._replace(plan=moved), results)
        why = self._last_failure or "nvcc is compiling the new text."
        kernels = tuple(each._replace(why_stale=why) for each in analysis.kernels)
        return analysis._replace(kernels=kernels, is_stale=True)


def _is_compiled(editor: InEditor) -> bool:
    """Return whether the file has a compile of its own. A header, or plain C++, has none."""
    name = editor.path.lower()
    is_cuda = editor.language not in PLAIN_CPP or name.endswith(".cu")
    return is_cuda and not name.endswith(CUDA_HEADERS)


def _without_consent(empty: FileAnalysis, editor: InEditor, text: str) -> FileAnalysis:
    asks = editor.consent == "undecided" and cuda_text(text).kernels
    return empty._replace(
        remark=_UNTRUSTED if editor.consent == "untrusted" else _OFF,
        prompt=f"{_OFF} Set it to false not to be told again." if asks else None,
    )


def _for_the_log(options: CompileOptions, failure: str | None) -> Iterator[str]:
    if options.database:
        yield f"Flags are from {options.database}."
    yield from dropped_sentences([*options.dropped, *options.routine])
    if failure:
        yield failure


INPUT = CudaInput
