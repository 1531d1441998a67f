"""A kernel's accesses to memory, as a table and as JSON."""

from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.cli.formats.per_kernel import Json
from ptxfit.files import shown_path
from ptxfit.memory.accesses import Access, Remedies
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.memory import KernelMemory, badness_of_conflict
from ptxfit.model.names import short_name
from ptxfit.render.access_table import ACCESS_HEADINGS, access_notes, access_rows
from ptxfit.render.descriptions import source_name
from ptxfit.render.memory import (
    NOT_OF_REGISTERS,
    array_name,
    padded_fit,
    remedy_sentences,
    why_no_cost,
)
from ptxfit.render.tables import line_label
from ptxfit.wording import printable, table

_A_SHAPE = "--threads 32x8"
_LONGEST_NAME = 100


class _Place(NamedTuple):
    file: str
    line: int


def kernel_json(analysis: FileAnalysis, kernel: AnalyzedKernel, memory: KernelMemory) -> Json:
    places = ((each, _place_of(each, analysis, kernel, memory)) for each in memory.trace.accesses)
    return {
        "name": kernel.name,
        **({"variant": kernel.variant.name} if kernel.variant else {}),
        "threads": list(memory.block),
        "accesses": [_access_json(each, place, memory) for each, place in places],
        "remedies": [_remedies_json(each, memory) for each in memory.trace.remedies],
    }


def kernel_text(analysis: FileAnalysis, kernel: AnalyzedKernel, memory: KernelMemory) -> str:
    home = _home_of(analysis, kernel)
    body = [(line_label(row.place, kernel.file), *row.cells) for row in access_rows(kernel, memory)]
    lines = [printable(_title(kernel, home, memory))]
    lines.append(
        table([("Line", *ACCESS_HEADINGS), *body], "><>><>><") if body else "It has no accesses."
    )
    for each in memory.trace.remedies:
        lines += remedy_sentences(each, memory.fit)
    return "\n".join(
        [*lines, *(f"note: {each}" for each in access_notes(kernel, memory, _A_SHAPE))]
    )


def general_notes(kernel: AnalyzedKernel, memory: KernelMemory) -> Iterator[str]:
    """Yield the notes that are worth making once, however many kernels they hold for."""
    accesses = memory.trace.accesses
    if accesses and not memory.block.shows_its_warps:
        yield "Costs depend on the block's shape. Give it, as in --threads 256 or --threads 32x8."
    if any(each.stride and each.form.space == "shared" for each in accesses):
        yield "A run-time stride in shared memory conflicts unless it is an odd number of words."
    if any(map(badness_of_conflict, accesses)):
        yield f"{memory.layout_advice} {NOT_OF_REGISTERS}".lstrip()
    yield from kernel.marks


def _title(kernel: AnalyzedKernel, home: _Place, memory: KernelMemory) -> str:
    name = short_name(kernel.name, _LONGEST_NAME)
    name += f" [{kernel.variant.name}]" if kernel.variant else ""
    block = "block shape unknown"
    if memory.block.shows_its_warps:
        source = memory.fit.result.launch.threads_source
        origin = source_name(source if memory.fit.knows_its_block else "source", kernel.terms)
        block = f"blocks of {memory.block} ({origin})"
    return f"{name} ({home.file}:{home.line}), {block}"


def _access_json(access: Access, place: _Place, memory: KernelMemory) -> Json:
    form, cost, shown = access.form, access.cost, access.shown
    return {
        "file": place.file,
        "line": place.line,
        "space": form.space,
        "kind": form.kind,
        "bytes": form.bytes,
        "cost": cost and cost.price.cost,
        "ideal": shown and shown.price.ideal,
        "reason": why_no_cost(access, memory),
        "cost_range": cost and [cost.least, cost.most],
        "has_stride": access.stride is not None,
    }


def _remedies_json(remedies: Remedies, memory: KernelMemory) -> Json:
    padding = swizzle = None
    if remedies.padding is not None:
        padded = padded_fit(remedies, memory.fit)
        padding = {
            "row_bytes": remedies.padding.row,
            "added_bytes": remedies.padding.added,
            "shared": padded.shared,
            "blocks_per_sm": padded.blocks,
        }
    if remedies.swizzle is not None:
        swizzle = remedies.swizzle._asdict()
    return {"array": array_name(remedies.array), "padding": padding, "swizzle": swizzle}


def _home_of(analysis: FileAnalysis, kernel: AnalyzedKernel) -> _Place:
    return _Place(_shown(kernel.location.file, analysis), kernel.location.name_span.line)


def _place_of(
    access: Access, analysis: FileAnalysis, kernel: AnalyzedKernel, memory: KernelMemory
) -> _Place:
    if (mention := memory.place_of(access)) is None:
        return _home_of(analysis, kernel)
    return _Place(_shown(mention.file, analysis), mention.span.line)


def _shown(file: str | None, analysis: FileAnalysis) -> str:
    """The file that the user gave keeps the spelling that it was given in."""
    if file is None or file == analysis.real_path:
        return analysis.path or ""
    return shown_path(file)
