"""The hover on a kernel: the occupancy calculator, filled in. What matters most comes first."""

from collections.abc import Iterator, Sequence

from ptxfit.analysis import descriptions
from ptxfit.analysis.curves import curves_of
from ptxfit.analysis.curves_text import curve_as_text
from ptxfit.analysis.descriptions import RESOURCE_NAMES, SOURCES, register_figure
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.names import display_name
from ptxfit.analysis.sweep_text import sweep_table
from ptxfit.hardware.architecture import REGISTER_BYTES
from ptxfit.hardware.occupancy import Occupancy
from ptxfit.survey import SurveyedKernel
from ptxfit.wording import byte_size, counted, listed, percent, printable
from ptxfit_server.assembly import Assembly
from ptxfit_server.chart import chart_image
from ptxfit_server.markup import Markup
from ptxfit_server.sweeps import sweeps_so_far

_CHART_ROWS = 2


def kernel_paragraphs(kernel: SurveyedKernel, assembly: Assembly, markup: Markup) -> Iterator[str]:
    fits, gpus = kernel.fits, kernel.planned.gpus
    if fits:
        yield from calculator_paragraphs(kernel, markup)
        for sweep in sweeps_so_far(kernel, assembly, only_asked_for=True):
            yield f"Launch bounds on {sweep.fit.gpu.name}:"
            yield markup.table(*sweep_table(sweep))
    if gpus.unable:
        names = listed([gpu.name for gpu in gpus.unable])
        yield f"No figures for {names}, which cannot run the file's target, {gpus.code}."
    elif not fits:
        yield f"No figures: ptxfit knows no GPU for the file's target, {gpus.code}."
    if (name := display_name(kernel.planned.name)) != kernel.planned.name:
        yield markup.code(name)


def calculator_paragraphs(kernel: SurveyedKernel, markup: Markup) -> Iterator[str]:
    """Of a kernel that has a fit."""
    fits = kernel.fits_worst_first
    fit, occupancy = fits[0], fits[0].result.occupancy
    if occupancy is not None:
        yield _headline(fit, occupancy, markup)
        yield _chart(fit, markup)
    if len(fits) > 1:
        yield markup.table(_comparison(fits), "<>>>>><")
    details = [] if occupancy is None else _details(fit, occupancy, markup)
    yield markup.lines([*details, *_of_the_baseline(kernel, markup), _other_inputs(fit)])
    yield from descriptions.caveats(fit)


def _headline(fit: Fit, occupancy: Occupancy, markup: Markup) -> str:
    doubt = {"≤": "At most ", "~": "About ", "": ""}[descriptions.doubt_mark(fit, occupancy)]
    blocks = markup.strong(f"{doubt}{counted(occupancy.blocks_per_sm, 'block')} per SM")
    return (
        f"{blocks} on {fit.gpu.name}: "
        f"{occupancy.resident_warps} of {fit.gpu.architecture.warps_per_sm} warps resident, "
        f"{markup.strong(percent(occupancy.ratio))} occupancy, "
        f"limited by {descriptions.limiter_names(occupancy)}"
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
        text = f"{RESOURCE_NAMES[resource]} {'any' if blocks is None else blocks}"
        return markup.strong(text) if resource in occupancy.limiters else text

    fewest, most = descriptions.block_range(fit)
    if fewest != most:
        yield f"Over the estimate's range, {fewest} to {most} blocks fit."
    yield from descriptions.step_sentences(occupancy, fit.gpu.architecture)
    yield "Blocks that each allows: " + " · ".join(
        limit(*each) for each in occupancy.limits.items()
    )
    yield " · ".join(_of_a_thread(fit))
    yield " · ".join(_of_a_block(fit))


def _of_a_thread(fit: Fit) -> Iterator[str]:
    registers, occupancy = fit.result.registers, fit.result.occupancy
    source = descriptions.register_origin(fit)
    if registers.source != "declared":
        if fit.cap.registers < fit.gpu.architecture.registers_per_thread:
            source += f"; {fit.cap.cause} caps it at {fit.cap.registers}"
        source += f"; {fit.resources.declared.registers} declared"
    yield f"{register_figure(registers)} registers per thread ({source})"
    if fit.exact is not None and fit.exact.figures.has_abi:
        stores, stack = descriptions.memory_cells(fit)
        spills = f"{stores} of spill stores, {fit.exact.reloaded} B of spill loads"
        yield spills if fit.exact.spilled else "no spills"
        if stack != "0 B":
            yield f"{stack} of stack"
    threads = (occupancy.blocks_per_sm if occupancy else 0) * fit.result.launch.threads
    whole = fit.gpu.architecture.registers_per_sm * REGISTER_BYTES
    used = registers.count * threads * REGISTER_BYTES
    yield f"register file {percent(used / whole)} in use ({byte_size(used)})"


def _of_a_block(fit: Fit) -> Iterator[str]:
    result, launch = fit.result, fit.result.launch
    dynamic = "unknown" if launch.dynamic_shared is None else byte_size(launch.dynamic_shared)
    yield f"{counted(launch.threads, 'thread')} ({SOURCES[launch.threads_source]})"
    source = "the kernel's text" if fit.exact is None else "ptxas"
    barriers = counted(result.barriers, "barrier")
    yield f"{byte_size(result.static_shared)} static shared, {barriers} ({source})"
    if launch.dynamic_shared_source == "none":
        yield "no dynamic shared"
    else:
        yield f"{dynamic} dynamic ({SOURCES[launch.dynamic_shared_source]})"


def _comparison(fits: Sequence[Fit]) -> Sequence[Sequence[str]]:
    rows = [("GPU", "Registers", "Spills", "Stack", "Blocks", "Occupancy", "Limited by")]
    rows += (
        (
            fit.gpu.name,
            register_figure(fit.result.registers),
            *descriptions.memory_cells(fit),
            *descriptions.outcome_cells(fit),
        )
        for fit in fits
    )
    return rows


def _of_the_baseline(kernel: SurveyedKernel, markup: Markup) -> Iterator[str]:
    for change in kernel.changes:
        if (before := change.before) is None:
            yield f"Baseline on {change.gpu}: none, so this kernel is new"
            continue
        parts = [
            f"{before.mark}{before.registers} registers "
            f"({printable(before.tool or before.source)})",
            f"{counted(before.blocks_per_sm or 0, 'block')} of {before.threads} threads",
        ]
        parts += [f"{before.spill_store_bytes} B spilled"] * bool(before.spill_store_bytes)
        if change.pair is None:
            parts.append(f"not compared, as its source is {before.kind}")
        elif change.recounted is not None:
            parts.append("registers not compared, as another version of ptxfit estimated them")
        yield markup.plain(f"Baseline on {change.gpu}: {', '.join(parts)}")


def _other_inputs(fit: Fit) -> str:
    def origin(attribute: str) -> str:
        layer = fit.chosen.layer_of(attribute)
        return "the default" if layer is None else SOURCES[layer.origin]

    parts = [
        f"GPU: {fit.gpu.name} ({SOURCES[fit.gpu_source]})",
        f"Target: {percent(fit.target_occupancy, 2)} ({origin('target_occupancy')})",
    ]
    settings = fit.chosen.settings
    if settings.carveout is not None:
        parts.append(f"Carve-out: {settings.carveout}% ({origin('carveout')})")
    if settings.maxrregcount is not None:
        parts.append(f"maxrregcount: {settings.maxrregcount} ({origin('maxrregcount')})")
    return " · ".join(parts)
