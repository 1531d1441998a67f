"""The hover on a kernel: the occupancy calculator, filled in. What matters most comes first."""

import os
from collections.abc import Iterator
from itertools import starmap

from ptxfit.hardware.architecture import REGISTER_BYTES
from ptxfit.hardware.occupancy import Occupancy
from ptxfit.model.analysis import IncludedKernels
from ptxfit.model.fit import Fit
from ptxfit.model.instance_names import short_names
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup, name_among, worst_first
from ptxfit.model.launch import carveout_of
from ptxfit.model.names import display_name
from ptxfit.queries.curves import curves_of
from ptxfit.render import descriptions
from ptxfit.render.curves import curve_as_text
from ptxfit.render.descriptions import register_figure, source_name
from ptxfit.render.sweep import conclusions, sweep_table
from ptxfit.render.tables import MEMORY, cells_of, tabulated
from ptxfit.wording import byte_size, counted, listed, percent, printable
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
    kernel, gpus = group[0], group[0].gpus
    if kernel.variant is not None:
        yield from variant_paragraphs(group, markup)
        return
    if kernel.why_stale is not None:
        cause = markup.plain(kernel.why_stale)
        yield f"{markup.strong('Stale')}: these figures are from before the latest edit. {cause}"
    remarks = [markup.with_commands(" ".join(kernel.remarks))] if kernel.remarks else []
    is_marked = bool(kernel.marks) or any(e.exact and e.exact.is_doubted for e in kernel.fits)
    if kernel.fits:
        headline, *rest = _calculator(kernel, markup)
        # What a mark in the hint means comes early, and else the flags are the least of it.
        yield from (headline, *(remarks if is_marked else ()), *_instances(group, markup), *rest)
    for sweep in sweeps.so_far(group, only_asked_for=True):
        yield f"Launch bounds on {sweep.fit.gpu.name}:"
        yield markup.table(*sweep_table(sweep))
        yield markup.plain(" ".join(conclusions(sweep)))
    if gpus.unable:
        names = listed([gpu.name for gpu in gpus.unable])
        yield f"No figures for {names}, which cannot run the file's target, {gpus.code}."
    elif not kernel.fits:
        yield f"No figures: ptxfit knows no GPU for the file's target, {gpus.code}."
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
        yield _headline(fit, occupancy, markup)
        yield _chart(fit, markup)
    yield from launches_of_a_kernel(fit, kernel.location.file, markup)
    if len(fits) > 1:
        yield markup.table(*tabulated(("GPU", *MEMORY, *_OUTCOME), map(cells_of, fits)))
    details = [] if occupancy is None else _details(fit, occupancy, markup)
    yield markup.lines([*details, *_of_the_baseline(kernel, markup), _other_inputs(fit)])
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


def _headline(fit: Fit, occupancy: Occupancy, markup: Markup) -> str:
    doubt = {"≤": "At most ", "~": "About ", "": ""}[descriptions.doubt_mark(fit, occupancy)]
    blocks = markup.strong(f"{doubt}{counted(occupancy.blocks_per_sm, 'block')} per SM")
    return (
        f"{blocks} on {fit.gpu.name}: "
        f"{occupancy.resident_warps} of {fit.gpu.architecture.warps_per_sm} warps resident, "
        f"{markup.strong(percent(occupancy.ratio))} occupancy, "
        f"limited by {descriptions.limiter_names(occupancy, fit)}"
    )


def _chart(fit: Fit, markup: Markup) -> str:
    curves = curves_of(fit.demand, fit.gpu.architecture.threads_per_block)
    registers = fit.result.registers
    if markup.shows_images:
        return chart_image(curves, registers, fit.target_occupancy)
    is_estimate = registers.source == "estimated"
    return markup.block("\n\n".join(curve_as_text(c, _CHART_ROWS, is_estimate) for c in curves))


def _details(fit: Fit, occupancy: Occupancy, markup: Markup) -> Iterator[str]:
    def limit(resource: str, blocks: int | None) -> str:
        name = descriptions.limit_name(resource, occupancy, fit)
        text = f"{name} {'any' if blocks is None else blocks}"
        return markup.strong(text) if resource in occupancy.limiters else text

    fewest, most = descriptions.block_range(fit)
    if fewest != most and fit.exact is None:
        yield f"Over the estimate's range, {fewest} to {most} blocks fit."
    yield from descriptions.step_sentences(occupancy, fit.gpu.architecture)
    yield "Blocks per SM by limit: " + " · ".join(starmap(limit, occupancy.limits.items()))
    yield " · ".join(_of_a_thread(fit, markup))
    yield " · ".join(_of_a_block(fit, markup))


def _of_a_thread(fit: Fit, markup: Markup) -> Iterator[str]:
    registers, occupancy = fit.result.registers, fit.result.occupancy
    source = descriptions.register_origin(fit)
    if registers.source != "declared":
        if fit.cap.registers < fit.gpu.architecture.registers_per_thread:
            cause = fit.terms.directive(fit.cap.cause or "", quote=markup.code)
            source += f"; {cause} caps it at {fit.cap.registers}"
        source += f"; {fit.resources.declared.registers} declared"
    yield f"{register_figure(registers)} registers per thread ({source})"
    if fit.exact is not None and fit.exact.figures.has_abi:
        stores, stack = descriptions.memory_cells(fit)
        spills = f"{stores} of spill stores, {fit.exact.reloaded} B of spill loads"
        yield spills if fit.exact.spilled else "no spills"
        if fit.exact.has_stack:
            yield f"{stack} of stack"
    threads = (occupancy.blocks_per_sm if occupancy else 0) * fit.result.launch.threads
    whole = fit.gpu.architecture.registers_per_sm * REGISTER_BYTES
    used = registers.count * threads * REGISTER_BYTES
    yield f"register file {percent(used / whole)} in use ({byte_size(used)})"


def _of_a_block(fit: Fit, markup: Markup) -> Iterator[str]:
    result, launch = fit.result, fit.result.launch
    dynamic = "unknown" if launch.dynamic_shared is None else byte_size(launch.dynamic_shared)
    origin = descriptions.threads_origin(fit, markup.code)
    yield f"{counted(launch.threads, 'thread')} ({origin})"
    source = "the kernel's text" if fit.exact is None else "ptxas"
    barriers = counted(result.barriers, "barrier")
    yield f"{byte_size(result.static_shared)} static shared, {barriers} ({source})"
    if launch.dynamic_shared_source == "none":
        yield "no dynamic shared"
    else:
        yield f"{dynamic} dynamic ({descriptions.shared_origin(fit)})"


def _of_the_baseline(kernel: AnalyzedKernel, markup: Markup) -> Iterator[str]:
    for change in kernel.changes:
        if (before := change.before) is None:
            yield f"Baseline on {change.gpu}: none, so this kernel is new"
            continue
        parts = [
            f"{before.mark}{before.registers} registers "
            f"({printable(before.tool or before.source)})",
            f"{counted(before.blocks_per_sm or 0, 'block')} of {before.threads} threads",
        ]
        if before.spill_store_bytes:
            parts.append(f"{before.spill_store_bytes} B spilled")
        if change.pair is None:
            parts.append(f"not compared, as its source is {before.kind}")
        elif change.recounted is not None:
            parts.append("registers not compared, as another version of ptxfit estimated them")
        yield markup.plain(f"Baseline on {change.gpu}: {', '.join(parts)}")


def _other_inputs(fit: Fit) -> str:
    def origin(attribute: str) -> str:
        layer = fit.chosen.layer_of(attribute)
        return "the default" if layer is None else source_name(layer.origin, fit.terms)

    parts = [
        f"GPU: {fit.gpu.name} ({source_name(fit.gpu_source, fit.terms)})",
        f"Target: {percent(fit.target_occupancy, 2)} ({origin('target_occupancy')})",
    ]
    settings = fit.chosen.settings
    carveout, source = carveout_of(fit.resources, fit.chosen, fit.written)
    if carveout is not None and source is not None:
        name = "the host code" if source == "source" else source_name(source, fit.terms)
        parts.append(f"Carve-out: {carveout}% ({name})")
    if settings.maxrregcount is not None:
        parts.append(f"maxrregcount: {settings.maxrregcount} ({origin('maxrregcount')})")
    return " · ".join(parts)
