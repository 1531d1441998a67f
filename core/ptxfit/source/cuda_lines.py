"""A kernel's live registers and spills by line of its source."""

from collections.abc import Iterable
from typing import NamedTuple

from ptxfit.analysis.explanation import SourceLine, source_at
from ptxfit.analysis.machine_code import MachineCode
from ptxfit.analysis.plan import PtxKernel
from ptxfit.registers.profile import Profile
from ptxfit.sass.spills import NO_SPILL, Spill
from ptxfit.source.cuda_plan import CudaPlan


class LineFigures(NamedTuple):
    live: dict[SourceLine, int]
    peak: SourceLine | None
    is_estimated: bool
    """From the PTX, and not from the machine code."""
    spills: dict[SourceLine, Spill]


def figures_by_line(plan: CudaPlan, kernel: PtxKernel, code: MachineCode | None) -> LineFigures:
    """`code` is that of the GPU whose PTX the kernel has."""
    spills: dict[SourceLine, Spill] = {}
    counts: list[tuple[SourceLine | None, int]] = []
    for line in code.lines().values() if code else ():
        source = code.source_of(line.instructions[0]) if code else None
        counts += [(source, line.live)] if line.live is not None else []
        if source and any(line.spill):
            spills[source] = spills.get(source, NO_SPILL).plus(line.spill)
    if not (is_true := bool(counts)):
        own, profile = kernel.definition, profile_of(plan, kernel)
        sources = (source_at(own.placed, own.unit, each) for each in profile.starts)
        counts = list(zip(sources, profile.live, strict=True))
    live = _highest_by_line(counts)
    peak = max(live, key=live.__getitem__, default=None)
    # Code with no line can hold the peak; then no line may claim it.
    if peak and live[peak] < max(count for _, count in counts):
        peak = None
    return LineFigures(live, peak if peak and live[peak] else None, not is_true, spills)


def profile_of(plan: CudaPlan, kernel: PtxKernel) -> Profile:
    return plan.of(kernel).pressures[kernel.definition.function].profile


def _highest_by_line(counts: Iterable[tuple[SourceLine | None, int]]) -> dict[SourceLine, int]:
    live: dict[SourceLine, int] = {}
    for source, count in counts:
        if source is not None:
            live[source] = max(count, live.get(source, 0))
    return live
