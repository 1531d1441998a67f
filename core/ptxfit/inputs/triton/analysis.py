"""From the cache's entries for some functions to the analysis of their variants."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.files import observed_stamp, read_or_nothing
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.triton.constants import constants_of
from ptxfit.inputs.triton.cubin_kernel import TRITON_SOURCE
from ptxfit.inputs.triton.naming import Known, traits_of
from ptxfit.inputs.triton.other_gpus import findings_on_other_gpus
from ptxfit.inputs.triton.variants import CacheEntry
from ptxfit.model.analysis import FileAnalysis, Notice, PtxFile
from ptxfit.model.kernel import AnalyzedKernel, FixedLocation
from ptxfit.model.ptx import SourceLine
from ptxfit.model.variant import Compilation, Constant, Trait, Variant
from ptxfit.settings.layers import choose_for_the_file
from ptxfit.toolchain.jobs import JobResults

LARGEST_SOURCE = 2**24
_WHY_STALE = (
    "the file has changed since Triton compiled this kernel. If the kernel has too, run it again."
)


class SavedSource(NamedTuple):
    text: str = ""
    changed: int = 0
    """When the file last changed, or 0 if there is none."""


class CachedFunction(NamedTuple):
    """What the cache has of one function."""

    location: FixedLocation
    variants: list[tuple[CacheEntry, dict[str, Constant], tuple[Trait, ...]]]
    notices: list[Notice]
    changed: int
    older_left_out: int


def saved_source(path: str) -> SavedSource:
    """The time is taken last, so that a text never passes for older than it is."""
    return SavedSource(read_or_nothing(path, LARGEST_SOURCE), observed_stamp(path).modified)


def cached_function(
    location: FixedLocation,
    entries: Sequence[CacheEntry | Notice],
    source: SavedSource,
    older_left_out: int = 0,
) -> CachedFunction:
    """Choose the entries to show, and name them."""
    shown = _to_show([each for each in entries if isinstance(each, CacheEntry)])
    constants = [constants_of(e.ir, e.metadata, _compiled_text(e, source)) for e in shown]
    pairs = zip(constants, shown, strict=True)
    traits = traits_of([Known(own, each.ir, each.metadata, each.written) for own, each in pairs])
    notices = [each for each in entries if isinstance(each, Notice)]
    variants = list(zip(shown, constants, traits, strict=True))
    return CachedFunction(location, variants, notices, source.changed, older_left_out)


def analysis_of(
    file: InputFile,
    functions: Sequence[CachedFunction],
    names: Sequence[str],
    results: JobResults,
    is_unsaved: bool = False,
) -> FileAnalysis:
    """`names` are those of all the kernels, with those that the caller did not ask for."""
    contents = (entry.content for own in functions for entry, *_ in own.variants)
    to_assemble = [each for each in contents if isinstance(each, PtxFile)]
    results.want(job for ptx in to_assemble for job in ptx.jobs)
    return FileAnalysis(
        file.path,
        choose_for_the_file((*file.given, *file.project(results).project.layers)),
        tuple(kernel for own in functions for kernel in _kernels(own, is_unsaved, results)),
        kernel_names=tuple(dict.fromkeys(names)),
        is_jit=True,
        insists_on_ptxas=any(each.insists_on_ptxas for each in to_assemble),
        notices=tuple(each for own in functions for each in own.notices),
    )


def _to_show(entries: list[CacheEntry]) -> list[CacheEntry]:
    """Triton compiles anew for each GPU, so with no entry for the named ones, all are shown."""
    named = [each for each in entries if each.is_for_a_named_gpu] or entries
    return sorted(named, key=lambda each: (each.warps or 0, each.stages or 0, each.written))


def _compiled_text(entry: CacheEntry, source: SavedSource) -> str:
    """Return the text that the entry is from, or none: a later one may have other names."""
    if entry.is_from_inductor:
        return entry.generated
    return source.text if source.changed <= entry.written else ""


def _kernels(
    cached: CachedFunction, is_unsaved: bool, results: JobResults
) -> Iterator[AnalyzedKernel]:
    file, own_line = cached.location.file or "", cached.location.name_span.line
    for entry, constants, traits in cached.variants:
        is_stale, origin = is_unsaved or cached.changed > entry.written, entry.origin
        compilation = Compilation(origin, entry.warps, entry.stages, is_stale, constants)
        is_a_copy = origin is not None and entry.is_from_inductor and origin.file != file
        definition = None
        if origin is not None and cached.changed:
            definition = SourceLine(file, own_line if is_a_copy else origin.line)
        kernels, findings = entry.analyzed(results)
        for kernel in kernels:
            own = (*findings, *findings_on_other_gpus(kernel))
            about = entry.path, kernel.location.name_span, entry.written, compilation, own
            yield kernel._replace(
                location=cached.location,
                source=TRITON_SOURCE,
                variant=Variant(*about, definition, cached.older_left_out, traits, is_a_copy),
                why_stale=_WHY_STALE if is_stale else None,
            )
