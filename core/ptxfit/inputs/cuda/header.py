"""A header's kernels, from the files that include it, or from itself where none does."""

import os
from collections.abc import Mapping

from ptxfit.files import read_or_nothing
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.cuda.builds.includers import includers_of
from ptxfit.inputs.cuda.built_file import BuiltFile
from ptxfit.inputs.cuda.header_analysis import as_compiled_alone, as_of_the_header
from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.model.analysis import FileAnalysis
from ptxfit.toolchain.jobs import JobResults, Search
from ptxfit.toolchain.nvcc.includes import LARGEST_HEADER

_MOST_TRIED = 8
# In characters of PTX, which stand for the time that nvcc took. A megabyte is some ten seconds.
_ENOUGH_INSTANCES = 1_000_000


class Header:
    """Tries one includer after another, until it has the kernels, or enough of their instances."""

    def __init__(self, path: str) -> None:
        self._path, self._real = os.path.abspath(path), os.path.realpath(path)
        self._tried: dict[str, BuiltFile] = {}
        self._barren: set[str] = set()
        """Those that gave no kernel. While another gives one, edits do not compile them."""
        self._itself: BuiltFile | None = None

    def may_include(self, path: str) -> bool:
        return any(each.may_include(path) for each in (*self._in_use, self._itself) if each)

    def analyze(
        self, file: InputFile, texts: Mapping[str, str], results: JobResults
    ) -> FileAnalysis:
        """Raises NotYet."""
        includers = results.need(Search(includers_of, self._path, file.folder, file.database))
        self._tried = {path: each for path, each in self._tried.items() if path in includers}
        # An open file is being compiled anyway.
        open_first = sorted(includers, key=lambda each: each not in texts)
        untried = (each for each in open_first if each not in self._tried)
        analyses = self._analyses(file, texts, results)
        while self._wants_another(analyses, file) and (path := next(untried, None)):
            self._tried[path] = BuiltFile(file, path, header=self._real)
            analyses = self._analyses(file, texts, results)
        if shown := [each for each in analyses if each.kernels]:
            barren = (each for each in analyses if not (each.kernels or each.is_stale))
            self._barren |= {each.real_path or "" for each in barren}
            self._itself = None
        else:
            if all(map(_is_over, analyses)) and not any(map(self._reads_it, self._in_use)):
                self._itself = self._itself or BuiltFile(file, self._path)
                own = self._itself.analyze(file, texts, results)
                if own.kernels or not any(each.has_failed for each in analyses):
                    return self._explained(own)
            shown = [max(analyses, key=lambda each: each.has_failed or each.is_stale)]
        return as_of_the_header(shown, self._real, len(self._tried), len(includers))

    def _explained(self, alone: FileAnalysis) -> FileAnalysis:
        """Say why the header is compiled by itself, if a file that includes it has failed."""
        failed = next((each for each in self._in_use if each.first_error), None)
        if failed is None or failed.first_error is None:
            return alone
        return as_compiled_alone(alone, failed.path, failed.first_error)

    @property
    def _in_use(self) -> list[BuiltFile]:
        return [each for path, each in self._tried.items() if path not in self._barren]

    def _analyses(
        self, file: InputFile, texts: Mapping[str, str], results: JobResults
    ) -> list[FileAnalysis]:
        def analysis_of(built: BuiltFile) -> FileAnalysis:
            if (text := texts.get(built.path)) is None:
                text = results.read(read_or_nothing, built.path, LARGEST_HEADER)
            return built.analyze(file, {**texts, built.path: text}, results)

        analyses = list(map(analysis_of, self._in_use))
        if self._barren and not any(each.kernels for each in analyses):
            self._barren.clear()
            return self._analyses(file, texts, results)
        return analyses

    def _wants_another(self, analyses: list[FileAnalysis], file: InputFile) -> bool:
        if len(self._tried) >= _MOST_TRIED or not all(map(_is_over, analyses)):
            return False
        # No other file would mend a fault of the tools, or of the header.
        if any(each.errors for each in analyses) or any(map(self._is_to_blame, self._in_use)):
            return False
        if file.is_a_checkup:
            return not analyses
        text = cuda_text(file.text)
        if not any(each.kernels for each in analyses):
            return text.may_have_kernels or not any(map(self._reads_it, self._in_use))
        has_templates = any(text.code.startswith("template", each.start) for each in text.kernels)
        sizes = (max((len(e.ptx) for e in own.modules), default=0) for own in self._tried.values())
        return has_templates and sum(sizes) < _ENOUGH_INSTANCES

    def _is_to_blame(self, built: BuiltFile) -> bool:
        return built.first_error is not None and built.first_error.file == self._real

    def _reads_it(self, built: BuiltFile) -> bool:
        headers = (each.header for module in built.modules for each in module.inclusions)
        return self._is_to_blame(built) or self._real in headers


def _is_over(analysis: FileAnalysis) -> bool:
    """Return whether nvcc has answered for the newest text."""
    return analysis.has_failed or not analysis.is_stale
