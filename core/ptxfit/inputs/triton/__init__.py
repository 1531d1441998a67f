"""Python with Triton kernels as an input. Their variants are read from Triton's cache."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.files import is_saved_as, observed_stamp, read_or_nothing, stamp_of
from ptxfit.findings import Finding, Span, Unavailable
from ptxfit.grouping import grouped
from ptxfit.inputs.base import Input, InputFile, PtxView
from ptxfit.inputs.triton.cache import (
    WHY_NO_ENTRY,
    default_cache,
    index_of,
    is_on_this_machine,
    kernel_of,
)
from ptxfit.inputs.triton.functions import JitFunction, has_kernels, jit_functions
from ptxfit.inputs.triton.other_gpus import findings_on_other_gpus
from ptxfit.inputs.triton.variants import TRITON_SOURCE, CacheEntry, cache_entry, line_in_ptx
from ptxfit.model.analysis import FileAnalysis, Notice, PtxFile
from ptxfit.model.kernel import (
    AnalyzedKernel,
    FixedLocation,
    KernelGroup,
    worst_first,
)
from ptxfit.model.ptx import SourceLine
from ptxfit.model.variant import Compilation, Variant
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, choose_for_the_file
from ptxfit.toolchain.jobs import JobResults

__all__ = ["INPUT", "TritonInput", "has_kernels", "whole_cache"]

_MOST_VARIANTS_IN_AN_EDITOR = 500
_LARGEST_SOURCE = 2**24
_HOW_TO_FILL = "Run the kernels once, or name the cache that they used with --triton-cache"
_WHY_STALE = (
    "the file has changed since Triton compiled this kernel. If the kernel has too, run it again."
)


class _Cached(NamedTuple):
    location: FixedLocation
    entries: list[CacheEntry | Notice]
    changed: int
    """When the function's file last changed."""
    older_left_out: int = 0


class TritonInput(Input):
    def __init__(self, file: InputFile) -> None:
        super().__init__(file)
        self._cache = file.jit_cache or default_cache()
        self._entries: dict[tuple[object, ...], CacheEntry | Notice] = {}

    def analyze(self, results: JobResults) -> FileAnalysis:
        file, functions = self.file, tuple(jit_functions(self.file.text))
        path = file.editor.path if file.editor else file.path or ""
        if not functions:
            fault = "this file has no @triton.jit function"
            empty = FileAnalysis(file.path, choose_for_the_file(()), is_jit=True)
            return empty._replace(errors=self._errors(Notice(path, fault, fault)))
        cached, names = results.read(self._read, path, functions, file.given, file.project(results))
        saved = results.read(read_or_nothing, path, _LARGEST_SOURCE) if file.editor else file.text
        analysis = self._analysis_of(cached, names, results, not is_saved_as(file.text, saved))
        fault = f"{self._cache} has none of its kernels. {WHY_NO_ENTRY}"
        why = self._none_in("this function")
        return analysis._replace(
            real_path=path,
            errors=() if names else self._errors(Notice(path, fault, fault)),
            without_figures=tuple((each.name_span, why) for each in functions),
        )

    def view(self, own: FileAnalysis, related: Sequence[FileAnalysis]) -> FileAnalysis:
        kernels: list[AnalyzedKernel] = []
        for group in own.groups:
            newest_first = sorted(group, key=lambda k: -k.variant.written if k.variant else 0)
            ranked = worst_first([each for each in newest_first if each.fits])
            kernels += sorted(ranked, key=lambda each: each.why_stale is not None)
        remark = None if kernels else self._none_in("this file")
        view = own._replace(kernels=tuple(kernels), remark=remark)
        return view._replace(findings=(*own.findings, *_failing_launches(view.groups)))

    def ptx_at(self, view: FileAnalysis, line: int) -> PtxView | Unavailable:
        for kernel, *_ in reversed(view.groups):
            span = kernel.location.span
            if kernel.variant and span.line <= line <= span.end_line:
                at = line_in_ptx(kernel.variant, line - span.line)
                return PtxView("", "", at, kernel.variant.path)
        return Unavailable(self._none_in("the function at this line"))

    def _read(
        self,
        path: str,
        functions: Sequence[JitFunction],
        given: tuple[Layer, ...],
        project: ProjectSettings,
    ) -> tuple[list[_Cached], list[str]]:
        """Return what the cache has of each function, and the names of all those kernels."""
        (index := index_of(self._cache)).refresh()
        found = index.of_file(os.path.abspath(path), functions)
        changed = observed_stamp(path).modified
        most = _MOST_VARIANTS_IN_AN_EDITOR if self.file.editor else None
        earlier, self._entries, cached = self._entries, {}, []
        for function, paths in found.items():
            keys = [(each, given, project) for each in self._wanted(paths)[:most]]
            self._entries |= {key: earlier.get(key) or _entry(*key) for key in keys}
            name, entries = function.name_span, [self._entries[key] for key in keys]
            location = FixedLocation(path, name, name, Span(name.line, 1, function.last_line, 1))
            left_out = len(paths) - len(keys) if most else 0
            cached.append(_Cached(location, entries, changed, left_out))
        return cached, [kernel_of(each) for paths in found.values() for each in paths]

    def _wanted(self, paths: list[str]) -> list[str]:
        is_wanted = self.file.is_wanted
        return [each for each in paths if is_wanted is None or is_wanted(kernel_of(each))]

    def _analysis_of(
        self, cached: list[_Cached], names: list[str], results: JobResults, is_unsaved: bool = False
    ) -> FileAnalysis:
        entries = [each for own in cached for each in _to_show(own.entries)]
        to_assemble = [each.content for each in entries if isinstance(each.content, PtxFile)]
        results.want(job for ptx in to_assemble for job in ptx.jobs)
        return FileAnalysis(
            self.file.path,
            choose_for_the_file((*self.file.given, *self.file.project(results).project.layers)),
            tuple(kernel for own in cached for kernel in _kernels(own, is_unsaved, results)),
            kernel_names=tuple(dict.fromkeys(names)),
            is_jit=True,
            insists_on_ptxas=any(each.insists_on_ptxas for each in to_assemble),
            notices=tuple(e for own in cached for e in own.entries if isinstance(e, Notice)),
        )

    def _errors(self, error: Notice) -> tuple[Notice]:
        """Return the error, unless the lack of a cache is the cause."""
        if os.path.isdir(self._cache):
            return (error,)
        return (Notice(self._cache, f"there is no such folder. {_HOW_TO_FILL}."),)

    def _none_in(self, what: str) -> str:
        return f"Triton's cache, {self._cache}, has no kernel of {what}. {WHY_NO_ENTRY}"


class _CachedKernelInput(TritonInput):
    """The cache's entries of one name, whichever Python files they are from."""

    files_ahead = 2

    def __init__(self, file: InputFile, paths: list[str]) -> None:
        super().__init__(file)
        self._paths = paths

    def analyze(self, results: JobResults) -> FileAnalysis:
        cached = results.read(self._read_by_source, self.file.project(results))
        analysis = self._analysis_of(cached, list(map(kernel_of, self._paths)), results)
        fault = Notice(self._cache, f"there is no compiled CUDA kernel here. {_HOW_TO_FILL}.")
        return analysis if self._paths else analysis._replace(errors=self._errors(fault))

    def _read_by_source(self, project: ProjectSettings) -> list[_Cached]:
        by_file: dict[str, _Cached] = {}
        for entry in (_entry(each, self.file.given, project) for each in self._wanted(self._paths)):
            file = entry.origin.file if isinstance(entry, CacheEntry) and entry.origin else ""
            changed = stamp_of(file).modified if is_on_this_machine(file) else 0
            location = FixedLocation(file, *[Span(1, 1, 1, 1)] * 3)
            by_file.setdefault(file, _Cached(location, [], changed)).entries.append(entry)
        return list(by_file.values())


def whole_cache(file: InputFile) -> Iterator[Input]:
    """Yield an input for each kernel in the cache that `file` names, or one that says why not."""
    (index := index_of(file.jit_cache or default_cache())).refresh()
    for _, paths in sorted(index.by_name.items()) or [("", [])]:
        yield _CachedKernelInput(file, paths)


def _failing_launches(groups: Sequence[KernelGroup]) -> Iterator[Finding]:
    """Yield one finding for a function and a GPU. It is an error only if no variant can launch."""
    for group in groups:
        variants = [(each, each.variant) for each in group if each.variant and not each.why_stale]
        found = (
            (f.gpu, (k, f))
            for k, own in variants
            for f in own.findings
            if f.code == "cannot-launch"
        )
        for failing in grouped(found).values():
            (kernel, finding), count = failing[0], len(failing)
            if count < len(variants):
                finding = finding._replace(severity="information")
            if len(variants) > 1:
                finding = finding._replace(
                    postscript=f"That is {count} of {len(variants)} variants."
                )
            yield finding._replace(span=kernel.location.name_span)


def _entry(path: str, given: tuple[Layer, ...], project: ProjectSettings) -> CacheEntry | Notice:
    if isinstance(entry := cache_entry(path, given, project), Unavailable):
        return Notice(f"{path} is left out", entry.reason, entry.reason)
    return entry


def _to_show(entries: list[CacheEntry | Notice]) -> list[CacheEntry]:
    """Triton compiles anew for each GPU, so with no entry for the named ones, all are shown."""
    readable = [each for each in entries if isinstance(each, CacheEntry)]
    named = [each for each in readable if each.is_for_a_named_gpu] or readable
    return sorted(named, key=lambda each: (each.warps or 0, each.stages or 0, each.written))


def _kernels(cached: _Cached, is_unsaved: bool, results: JobResults) -> Iterator[AnalyzedKernel]:
    file = cached.location.file or ""
    for entry in _to_show(cached.entries):
        is_stale = is_unsaved or cached.changed > entry.written
        compilation = Compilation(origin := entry.origin, entry.warps, entry.stages, is_stale)
        definition = SourceLine(file, origin.line) if origin and cached.changed else None
        kernels, findings = entry.analyzed(results)
        for kernel in kernels:
            own = (*findings, *findings_on_other_gpus(kernel))
            about = entry.path, kernel.location.name_span, entry.written, compilation, own
            yield kernel._replace(
                location=cached.location,
                source=TRITON_SOURCE,
                variant=Variant(*about, definition, cached.older_left_out),
                why_stale=_WHY_STALE if is_stale else None,
            )


INPUT = TritonInput
