"""A header's kernels, from the files that include it, or from itself where none does."""

import os
from collections.abc import Mapping, Sequence

from ptxfit.files import read_or_nothing, shown_path
from ptxfit.findings import Finding, in_order
from ptxfit.grouping import grouped
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.cuda.builds.includers import includers_of
from ptxfit.inputs.cuda.built_file import BuiltFile
from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.inputs.cuda.view import instances_once
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.names import bare_name
from ptxfit.toolchain.jobs import JobResults, Search
from ptxfit.toolchain.nvcc.includes import LARGEST_HEADER
from ptxfit.wording import counted, listed_up_to, printable

_MOST_TRIED = 8
# In characters of PTX, which stand for the time that nvcc took. A megabyte is some ten seconds.
_ENOUGH_INSTANCES = 1_000_000
_MOST_NAMED = 3


class Header:
    def __init__(self, path: str) -> None:
        self._path, self._real = os.path.abspath(path), os.path.realpath(path)
        self._tried: dict[str, BuiltFile] = {}
        self._barren: set[str] = set()
        """Those that gave no kernel. Once another has given one, edits no longer compile them."""
        self._itself: BuiltFile | None = None

    def may_include(self, path: str) -> bool:
        built = (each for key, each in self._tried.items() if key not in self._barren)
        return any(each.may_include(path) for each in (*built, self._itself) if each)

    def analyze(
        self, file: InputFile, texts: Mapping[str, str], results: JobResults
    ) -> FileAnalysis:
        """Raises NotYet."""
        includers = results.need(Search(includers_of, self._path, file.folder, file.database))
        self._tried = {path: each for path, each in self._tried.items() if path in includers}
        if self._tried.keys() <= self._barren:
            self._barren.clear()
        while True:
            analyses = {
                path: each.analyze(file, _with_text_of(path, texts, results), results)
                for path, each in self._tried.items()
                if path not in self._barren
            }
            # An open file is being compiled anyway.
            untried = sorted(
                (e for e in includers if e not in self._tried), key=texts.__contains__, reverse=True
            )
            if not (untried and self._wants_another(analyses, file)):
                break
            self._tried[untried[0]] = BuiltFile(file, untried[0], header=self._real)
        if fruitful := {path: each for path, each in analyses.items() if each.kernels}:
            self._barren |= {
                k for k, each in analyses.items() if k not in fruitful and not each.is_stale
            }
            self._itself = None
            return self._joined(fruitful, len(includers))
        if all(map(_is_over, analyses.values())) and not any(map(self._reads_it, analyses)):
            self._itself = self._itself or BuiltFile(file, self._path)
            own = self._itself.analyze(file, texts, results)
            if own.kernels or not any(each.has_failed for each in analyses.values()):
                return own
        unsettled = (path for path, each in analyses.items() if each.has_failed or each.is_stale)
        first = next(unsettled, next(iter(analyses)))
        return self._joined({first: analyses[first]}, len(includers))

    def _reads_it(self, path: str) -> bool:
        """Return whether that file's compile is known to include the header."""
        built = self._tried[path]
        if built.first_error is not None and built.first_error.file == self._real:
            return True
        modules = built.last_built.plan.modules.values() if built.last_built else ()
        return any(each.header == self._real for own in modules for each in own.compiled.inclusions)

    def _wants_another(self, analyses: Mapping[str, FileAnalysis], file: InputFile) -> bool:
        if len(self._tried) >= _MOST_TRIED or not all(map(_is_over, analyses.values())):
            return False
        if file.is_a_checkup or any(each.errors for each in analyses.values()):
            return not analyses
        errors = (self._tried[path].first_error for path in analyses)
        if any(each and each.file == self._real for each in errors):
            return False
        if not any(each.kernels for each in analyses.values()):
            return True
        plans = (each.last_built.plan for each in self._tried.values() if each.last_built)
        size = sum(
            max((len(e.compiled.ptx) for e in own.modules.values()), default=0) for own in plans
        )
        text = cuda_text(file.text)
        has_templates = any(text.code.startswith("template", each.start) for each in text.kernels)
        return has_templates and size < _ENOUGH_INSTANCES

    def _joined(self, analyses: Mapping[str, FileAnalysis], count: int) -> FileAnalysis:
        """Return the analyses of the includers as one of the header."""
        first, tried = next(iter(analyses.values())), len(self._tried)
        names = listed_up_to(_MOST_NAMED, [printable(shown_path(each)) for each in analyses])
        sentence = f"This header is compiled as part of {names}."
        marks: tuple[str, ...] = ()
        if count > 1:
            sentence += f" Of {counted(count, 'file')} that include it, ptxfit tried {tried}."
            is_a_template = any("<" in bare_name(k.name, True) for k in first.kernels)
            marks = (f"{tried} of {count} files tried",) if is_a_template else ()
        by_place = grouped(
            (k.location.name_span, k) for each in analyses.values() for k in each.kernels
        )
        kernels = [k for span in sorted(by_place) for k in instances_once(by_place[span])]
        failed = next((each for each in analyses.values() if each.failure), first)
        return first._replace(
            kernels=tuple(
                k._replace(marks=(*k.marks, *marks), remarks=(*k.remarks, sentence))
                for k in kernels
            ),
            findings=in_order(self._findings(list(analyses.values()))),
            kernel_names=tuple(name for each in analyses.values() for name in each.kernel_names),
            real_path=self._real,
            flags=first.flags
            and first.flags._replace(sentences=(*first.flags.sentences, sentence)),
            failure=failed.failure,
            failure_place=failed.failure_place,
            is_stale=all(each.is_stale for each in analyses.values()),
        )

    def _findings(self, analyses: Sequence[FileAnalysis]) -> list[Finding]:
        findings = []
        for analysis in analyses:
            for each in analysis.findings:
                file = each.file or analysis.real_path
                if file == self._real or each.is_of_the_setup:
                    findings.append(each._replace(file=None))
                elif each.kernel is not None or each.code == "nvcc":
                    findings.append(each._replace(file=file))
        return findings


def _is_over(analysis: FileAnalysis) -> bool:
    """Return whether nvcc has answered for the newest text."""
    return analysis.has_failed or not analysis.is_stale


def _with_text_of(path: str, texts: Mapping[str, str], results: JobResults) -> Mapping[str, str]:
    return (
        texts
        if path in texts
        else {**texts, path: results.read(read_or_nothing, path, LARGEST_HEADER)}
    )
