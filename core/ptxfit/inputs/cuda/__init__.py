"""CUDA C++ as an input. nvcc does the parsing, and nothing here runs the user's code."""

import os
from collections.abc import Sequence
from functools import partial

from ptxfit.findings import Unavailable
from ptxfit.inputs import CUDA_HEADERS, PLAIN_CPP
from ptxfit.inputs.base import InEditor, Input, InputFile, PtxView
from ptxfit.inputs.cuda.builds.command import Command
from ptxfit.inputs.cuda.builds.reading import build_in
from ptxfit.inputs.cuda.builds.repository import root_of
from ptxfit.inputs.cuda.builds.search import Builds
from ptxfit.inputs.cuda.built_file import BuiltFile
from ptxfit.inputs.cuda.gathering import options_for
from ptxfit.inputs.cuda.header import Header
from ptxfit.inputs.cuda.included import included_kernels
from ptxfit.inputs.cuda.options import EmbeddedFlags, OptionsRequest
from ptxfit.inputs.cuda.ptx_view import ptx_at
from ptxfit.inputs.cuda.source import EditCheck
from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.inputs.cuda.view import view_of
from ptxfit.model.analysis import FileAnalysis
from ptxfit.settings.files import settings_for
from ptxfit.settings.layers import choose_for_the_file
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.compilers import Toolkit

_OFF = "ptxfit compiles CUDA for its figures only once you turn on the setting compileCuda."
_UNTRUSTED = "CUDA is not compiled, as this workspace is not trusted."


class CudaInput(Input):
    files_ahead = 2

    def __init__(
        self,
        file: InputFile,
        command: Command | EmbeddedFlags | None = None,
        is_safe: EditCheck | None = None,
    ) -> None:
        """With no `command`, one is sought near the file."""
        super().__init__(file)
        self._command, self._is_safe = command, is_safe
        self._compiled: BuiltFile | Header | None = None

    @classmethod
    def for_each_build(cls, file: InputFile) -> Sequence[Input] | Unavailable:
        if file.database is None or file.path is None:
            return [cls(file)]
        if not (commands := build_in(file.database).commands.get(os.path.realpath(file.path))):
            if _is_a_header(file.path):
                return [cls(file)]
            return Unavailable(f"{file.database} has no command for this file")
        around = file.given, settings_for(file.path), file.folder, (Toolkit(),)
        request = OptionsRequest(os.path.abspath(file.path), *around)
        by_flags: dict[object, Command] = {}
        for command in commands:
            by_flags.setdefault(options_for(request._replace(command=command)).flags, command)
        return [cls(file, command) for command in by_flags.values()]

    def analyze(self, results: JobResults) -> FileAnalysis:
        file, editor = self.file, self.file.editor
        path = editor.path if editor else file.path or ""
        if editor is not None and (idle := self._unless_compiled(editor, results)) is not None:
            self._compiled = None
            return idle
        if self._compiled is None:
            is_included = _is_a_header(path) and self._command is None
            alone = partial(BuiltFile, file, path, self._command, is_safe=self._is_safe)
            self._compiled = Header(path) if is_included else alone()
        texts = editor.open_texts() if editor else {os.path.realpath(path): file.text}
        return self._compiled.analyze(file, texts, results)._replace(path=file.path)

    def may_include(self, path: str) -> bool:
        return self._compiled is not None and self._compiled.may_include(path)

    def view(self, own: FileAnalysis, related: Sequence[FileAnalysis]) -> FileAnalysis:
        text = cuda_text(self.file.text)
        return view_of(own, related, text)._replace(included=included_kernels(own, text))

    def ptx_at(self, view: FileAnalysis, line: int) -> PtxView | Unavailable:
        return ptx_at(view, line)

    def _unless_compiled(self, editor: InEditor, results: JobResults) -> FileAnalysis | None:
        """Return the analysis of an open file that is not to be compiled, and None if it is."""
        file, real_path = self.file, os.path.realpath(editor.path)
        empty = FileAnalysis(file.path, choose_for_the_file(()), real_path=real_path)
        if not self._is_worth_compiling(editor, results):
            return empty
        if editor.consent == "given":
            return None
        asks = editor.consent == "undecided" and cuda_text(file.text).kernels
        return empty._replace(
            remark=_UNTRUSTED if editor.consent == "untrusted" else _OFF,
            prompt=f"{_OFF} Set it to false to stop this message." if asks else None,
        )

    def _is_worth_compiling(self, editor: InEditor, results: JobResults) -> bool:
        path, text = editor.path, self.file.text
        # A kernel that is gone for a moment, as its head is retyped, keeps its figures.
        has_kernels = self._compiled is not None or cuda_text(text).may_have_kernels
        if _is_a_header(path):
            return has_kernels
        if editor.language not in PLAIN_CPP or path.lower().endswith(".cu"):
            return True
        return (has_kernels or "<<<" in text) and results.read(_is_built, path, self.file.folder)


def _is_a_header(path: str) -> bool:
    return path.lower().endswith(CUDA_HEADERS)


def _is_built(path: str, workspace: str | None) -> bool:
    """Return whether a build compiles the file as CUDA, whatever its ending."""
    return Builds(path, root_of(path, workspace)).command() is not None


INPUT = CudaInput
