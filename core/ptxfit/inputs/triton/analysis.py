"""From the cache's entries for some functions to the analysis of their variants."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ptxfit.files import observed_stamp, read_or_nothing
from ptxfit.findings import Unavailable
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.triton.constants import constants_of
from ptxfit.inputs.triton.listing import ListVariant
from ptxfit.inputs.triton.memory import TritonSource
from ptxfit.inputs.triton.naming import Known, traits_of
from ptxfit.inputs.triton.other_gpus import findings_on_other_gpus
from ptxfit.inputs.triton.variants import CacheEntry
from ptxfit.model.analysis import FileAnalysis, Notice, PtxFile
from ptxfit.model.kernel import AnalyzedKernel, FixedLocation
from ptxfit.model.ptx import Build, SourceLine
from ptxfit.model.variant import Compilation, Constant, Trait, Variant
from ptxfit.rules import ON_MEMORY, findings_on_memory, shapes_to_judge
from ptxfit.settings.layers import choose_for_the_file
from ptxfit.toolchain.jobs import JobResults

LARGEST_SOURCE = 2**24
# An entry's PTX takes a hundred times as long to read as its cubin.
MOST_TRACED = 3
_WHY_STALE = (
    "the file has changed since Triton compiled this kernel. If you changed the kernel, run it "
    "again."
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
    most_traced: int = MOST_TRACED,
) -> FileAnalysis:
    """`names` are those of all the kernels, with those that the caller did not ask for.

    Unless they are enabled, the rules on memory look at a function's `most_traced` newest variants.
    """
    contents = (entry.content for own in functions for entry, *_ in own.variants)
    to_assemble = [each for each in contents if isinstance(each, PtxFile)]
    results.want(job for ptx in to_assemble for job in ptx.jobs)
    queries: list[Callable[[JobResults], AnalyzedKernel]] = []
    for function in functions:
        kernels = list(_kernels(function, is_unsaved, results))
        newest = sorted(kernels, key=lambda each: -each.variant.written if each.variant else 0)
        traced = set(map(id, newest[:most_traced]))
        queries += (partial(_with_memory, each, id(each) in traced) for each in kernels)
    left_out = tuple(each for own in functions for each in own.notices)
    return FileAnalysis(
        file.path,
        choose_for_the_file((*file.given, *file.project(results).project.layers)),
        tuple(results.side_by_side(queries)),
        kernel_names=tuple(dict.fromkeys(names)),
        is_jit=True,
        insists_on_ptxas=any(each.insists_on_ptxas for each in to_assemble),
        why_kernels_may_lack=next((f"{each.subject}: {each.text}." for each in left_out), None),
        notices=left_out,
    )


def _with_memory(kernel: AnalyzedKernel, is_traced: bool, results: JobResults) -> AnalyzedKernel:
    """Add the findings on its accesses, which have their places in its source."""
    is_enabled = any(each.code in kernel.chosen.settings.enable for each in ON_MEMORY)
    if (
        kernel.variant is None
        or not kernel.fits
        or kernel.why_stale
        or not (is_traced or is_enabled)
    ):
        return kernel
    shapes = shapes_to_judge(kernel)
    if not shapes or isinstance(
        memories := kernel.source.memory(kernel, shapes, results), Unavailable
    ):
        return kernel
    findings = (*kernel.variant.findings, *findings_on_memory(kernel, memories))
    return kernel._replace(variant=kernel.variant._replace(findings=findings))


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
            listing = ListVariant(entry.path, entry.written, kernel.name)
            of_its_cubin = tuple(Build(fit.gpu, listing=listing) for fit in kernel.fits)
            yield kernel._replace(
                location=cached.location,
                builds=kernel.builds or of_its_cubin,
                source=TritonSource(entry.ir.arguments),
                variant=Variant(*about, definition, cached.older_left_out, traits, is_a_copy),
                why_stale=_WHY_STALE if is_stale else None,
            )
