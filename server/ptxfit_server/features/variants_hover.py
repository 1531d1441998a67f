"""The hover on a JIT kernel: a table of its variants."""

from collections.abc import Iterator

from ptxfit.model.kernel import KernelGroup, current
from ptxfit.render.descriptions import caveats, register_origin
from ptxfit.render.labels import outcome_range
from ptxfit.render.tables import cells_of, headings_for, tabulated
from ptxfit.wording import counted, listed
from ptxfit_server.lsp.markup import Markup


def variant_paragraphs(group: KernelGroup, markup: Markup) -> Iterator[str]:
    worst, newest = group[0], [each.worst_fit for each in current(group)]
    if worst.why_stale is not None:
        yield f"{markup.strong('Stale')}: {worst.why_stale}"
    if outcome := outcome_range(newest):
        blocks, share, gpus = outcome
        yield (
            f"{markup.strong(f'{blocks} per SM')} on {gpus}, {markup.strong(share)} "
            f"occupancy, over {counted(len(newest), 'variant')}:"
        )
    variants = [each.variant for each in group if each.variant]
    rows = (cells_of(each.worst_fit, each.variant) for each in group)
    yield markup.table(*tabulated(headings_for(variants), rows))
    caches = [markup.code(each) for each in sorted({each.cache for each in variants})]
    yield f"Entry is the start of the name of each variant's folder in {listed(caches, 'or')}."
    if worst.variant and (left_out := worst.variant.older_left_out):
        yield f"The cache has {left_out} older ones, which `ptxfit report --triton-cache` lists."
    fits = [each.worst_fit for each in group]
    origins = (register_origin(fit) if fit.exact else fit.result.registers.source for fit in fits)
    sources = "; ".join(dict.fromkeys(origins))
    yield f"Registers: {sources}. Warps and shared memory: Triton's metadata."
    yield from dict.fromkeys(note for fit in fits for note in caveats(fit))
