"""The whole occupancy calculator as a hover, for an editor that has no kernel panel."""

import os
from collections.abc import Iterator
from itertools import starmap

from ptxfit.hardware.occupancy import Occupancy
from ptxfit.model.analysis import IncludedKernels
from ptxfit.model.fit import Fit
from ptxfit.model.instance_names import short_names
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup, name_among, worst_first
from ptxfit.model.names import display_name
from ptxfit.render import descriptions
from ptxfit.render.curves import charts_as_text
from ptxfit.render.inputs import baseline_sentences, of_a_block, of_a_thread, of_the_settings
from ptxfit.render.sweep import conclusions, sweep_table
from ptxfit.render.tables import MEMORY, cells_of, tabulated
from ptxfit.wording import counted, listed, percent, printable
from ptxfit_server.features.chart import chart_image
from ptxfit_server.features.launch_hover import launches_of_a_kernel
from ptxfit_server.features.variants_hover import variant_paragraphs
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.scheduling.sweeps import Sweeps

_CHART_ROWS = 2
_LONGEST_NAME = 60
# With more, a table's rows wrap in VS Code.
_WIDEST_CELL = 40
# VS Code cuts a hover at 100,000 characters.
_MOST_INSTANCES = 500
_OUTCOME = ("Blocks", "Occupancy", "Limited by")
_OF_AN_INSTANCE = ("GPU", "Registers", "Spills", "Threads", *_OUTCOME)


def kernel_paragraphs(group: KernelGroup, sweeps: Sweeps, markup: Markup) -> Iterator[str]:
    kernel = group[0]
    if kernel.variant is not None:
        yield from variant_paragraphs(group, markup)
        return
    if kernel.why_stale is not None:
        cause = markup.plain(kernel.why_stale)
        yield f"{markup.strong('Stale')}: these figures are from before the latest edit. {cause}"
    remarks = [markup.with_commands(" ".join(kernel.remarks))] if kernel.remarks else []
    is_marked = bool(kernel.marks) or any(e.exact and e.exact.is_doubted for e in kernel.fits)
    if kernel.fits:
        first, *rest = _calculator(kernel, markup)
        # What a mark in the hint means comes early, and else the flags are the least of it.
        yield from (first, *(remarks if is_marked else ()), *_instances(group, markup), *rest)
    for sweep in sweeps.so_far(group, only_asked_for=True):
        yield f"Launch bounds on {sweep.fit.gpu.name}:"
        yield markup.table(*sweep_table(sweep))
        yield markup.plain(" ".join(conclusions(sweep)))
    yield descriptions.unable_sentence(kernel.gpus)
    if kernel.terms.is_source:
        yield " ".join(
            [kernel.source.how_compiled(kernel, markup.code), *(() if is_marked else remarks)]
        )
    elif (name := display_name(kernel.name)) != kernel.name:
        yield markup.code(name)


def included_paragraphs(included: IncludedKernels, markup: Markup) -> Iterator[str]:
    """Yield the hover on an `#include` line, which lists the kernels that come by it."""
    kernels = [each for group in included.groups for each in group]
    files = dict.fromkeys(markup.code(os.path.basename(e.location.file or "")) for e in kernels)
    yield f"This line includes {counted(len(kernels), 'kernel')}, from {listed(list(files))}:"
    yield _table_of(worst_first(kernels), "Kernel", markup)
    yield markup.with_commands(" ".join(kernels[0].remarks))


def _calculator(kernel: AnalyzedKernel, markup: Markup) -> Iterator[str]:
    fits = kernel.fits_worst_first
    fit, occupancy = fits[0], fits[0].result.occupancy
    if occupancy is not None:
        yield headline(fit, occupancy, markup)
        yield chart_image(fit) if markup.shows_images else text_chart(fit, markup)
    yield from launches_of_a_kernel(fit, kernel.location.file, markup)
    if len(fits) > 1:
        yield markup.table(*tabulated(("GPU", *MEMORY, *_OUTCOME), map(cells_of, fits)))
    details = [] if occupancy is None else list(_details(fit, occupancy, markup))
    details += map(markup.plain, baseline_sentences(kernel))
    yield markup.lines([*details, " · ".join(map(str, of_the_settings(fit)))])
    yield from descriptions.caveats(fit)


def _instances(group: KernelGroup, markup: Markup) -> Iterator[str]:
    if len(group) == 1:
        return
    name = markup.code(name_among(group[0], group, _LONGEST_NAME))
    yield f"That is {name}, the worst of {len(group)} instances:"
    yield _table_of(group, "Instance", markup)


def _table_of(kernels: KernelGroup, heading: str, markup: Markup) -> str:
    names = short_names((each.name for each in kernels), _WIDEST_CELL)
    rows = [
        cells_of(each.worst_fit) | {heading: printable(names[each.name])}
        for each in kernels[:_MOST_INSTANCES]
    ]
    if (rest := len(kernels) - _MOST_INSTANCES) > 0:
        rows.append(dict.fromkeys(_OF_AN_INSTANCE, "") | {heading: f"and {rest} more"})
    return markup.table(*tabulated((heading, *_OF_AN_INSTANCE), rows))


def headline(fit: Fit, occupancy: Occupancy, markup: Markup, *, is_warned: bool = False) -> str:
    """Under a warning of low occupancy, leave out what that says."""
    doubt = {"≤": "At most ", "~": "About ", "": ""}[descriptions.doubt_mark(fit, occupancy)]
    blocks = markup.strong(f"{doubt}{counted(occupancy.blocks_per_sm, 'block')} per SM")
    warps = f"{occupancy.resident_warps} of {fit.gpu.architecture.warps_per_sm} warps resident"
    share, limits = (
        markup.strong(percent(occupancy.ratio)),
        descriptions.limiter_names(occupancy, fit),
    )
    outcome = "" if is_warned else f", {share} occupancy, limited by {limits}"
    return f"{blocks} on {fit.gpu.name}: {warps}{outcome}"


def text_chart(fit: Fit, markup: Markup) -> str:
    return markup.block(charts_as_text(fit, _CHART_ROWS))


def _details(fit: Fit, occupancy: Occupancy, markup: Markup) -> Iterator[str]:
    def limit(resource: str, blocks: int | None) -> str:
        name = descriptions.limit_name(resource, occupancy, fit)
        text = f"{name} {'any' if blocks is None else blocks}"
        return markup.strong(text) if resource in occupancy.limiters else text

    yield from descriptions.range_sentences(fit)
    yield from descriptions.step_sentences(occupancy, fit.gpu.architecture)
    yield "Blocks per SM by limit: " + " · ".join(starmap(limit, occupancy.limits.items()))
    for inputs in (of_a_thread(fit, markup.code), of_a_block(fit, markup.code)):
        yield " · ".join(map(str, inputs))
