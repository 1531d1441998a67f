"""What a fit's occupancy is worked out from, each with where it came from."""

from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.hardware.architecture import REGISTER_BYTES
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.launch import carveout_of
from ptxfit.model.terms import Quote
from ptxfit.render import descriptions
from ptxfit.render.descriptions import register_figure, source_name
from ptxfit.wording import byte_size, counted, percent, printable


class Sourced(NamedTuple):
    figure: str
    origin: str = ""

    def __str__(self) -> str:
        return f"{self.figure} ({self.origin})" if self.origin else self.figure


def of_a_thread(fit: Fit, quote: Quote) -> Iterator[Sourced]:
    registers, occupancy = fit.result.registers, fit.result.occupancy
    source = descriptions.register_origin(fit)
    if registers.source != "declared":
        if fit.cap.registers < fit.gpu.architecture.registers_per_thread:
            cause = fit.terms.directive(fit.cap.cause or "", quote=quote)
            source += f"; {cause} caps it at {fit.cap.registers}"
        if declared := fit.resources.declared.registers:
            source += f"; {declared} declared"
    yield Sourced(f"{register_figure(registers)} registers per thread", source)
    if fit.exact is not None and fit.exact.figures.has_abi:
        stores, stack = descriptions.memory_cells(fit)
        spills = f"{stores} of spill stores, {fit.exact.reloaded} B of spill loads"
        if fit.exact.spilled or stores != "-":
            yield Sourced(spills if fit.exact.spilled else "no spills")
        if fit.exact.has_stack:
            yield Sourced(f"{stack} of stack")
    threads = (occupancy.blocks_per_sm if occupancy else 0) * fit.result.launch.threads
    whole = fit.gpu.architecture.registers_per_sm * REGISTER_BYTES
    used = registers.count * threads * REGISTER_BYTES
    yield Sourced(f"register file {percent(used / whole)} in use ({byte_size(used)})")


def of_a_block(fit: Fit, quote: Quote) -> Iterator[Sourced]:
    result, launch = fit.result, fit.result.launch
    dynamic = "unknown" if launch.dynamic_shared is None else byte_size(launch.dynamic_shared)
    yield Sourced(counted(launch.threads, "thread"), descriptions.threads_origin(fit, quote))
    source = "the kernel's text" if fit.exact is None else "ptxas"
    barriers = counted(result.barriers, "barrier")
    yield Sourced(f"{byte_size(result.static_shared)} static shared, {barriers}", source)
    if launch.dynamic_shared_source == "none":
        yield Sourced("no dynamic shared")
    else:
        yield Sourced(f"{dynamic} dynamic", descriptions.shared_origin(fit))


def of_the_settings(fit: Fit) -> Iterator[Sourced]:
    def origin(attribute: str) -> str:
        layer = fit.chosen.layer_of(attribute)
        return "the default" if layer is None else source_name(layer.origin, fit.terms)

    yield Sourced(f"GPU: {fit.gpu.name}", source_name(fit.gpu_source, fit.terms))
    yield Sourced(f"Target: {percent(fit.target_occupancy, 2)}", origin("target_occupancy"))
    carveout, source = carveout_of(fit.resources, fit.chosen, fit.written)
    if carveout is not None and source is not None:
        name = "the host code" if source == "source" else source_name(source, fit.terms)
        yield Sourced(f"Carve-out: {carveout}%", name)
    if (cap := fit.chosen.settings.maxrregcount) is not None:
        yield Sourced(f"maxrregcount: {cap}", origin("maxrregcount"))


def baseline_sentences(kernel: AnalyzedKernel) -> Iterator[str]:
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
        yield f"Baseline on {change.gpu}: {', '.join(parts)}"
