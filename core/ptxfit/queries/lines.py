"""A compiled kernel's live registers and spills, by line of its source."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from ptxfit.model.kernel import AnalyzedKernel, KernelSource
from ptxfit.model.machine_code import MachineCode
from ptxfit.model.ptx import SourceLine, source_at
from ptxfit.sass.spills import NO_SPILL, Spill


class LineFigures(NamedTuple):
    live: dict[SourceLine, int]
    peak: SourceLine | None
    is_estimated: bool
    """Whether the counts are from the PTX, and not from the machine code."""
    spills: dict[SourceLine, Spill]


# Every scroll and hover asks for the figures of every kernel.
_known: WeakKeyDictionary[KernelSource, dict[object, LineFigures]] = WeakKeyDictionary()


def figures_by_line(kernel: AnalyzedKernel, code: MachineCode | None) -> LineFigures:
    """Return the figures of `code`, the machine code for the kernel's PTX, or else the PTX's."""
    known = _known.setdefault(kernel.source, {})
    if (
        key := (kernel.definition if kernel.ptx else code and code.listing, code and code.gpu)
    ) not in known:
        known[key] = _figures(kernel, code)
    return known[key]


def _figures(kernel: AnalyzedKernel, code: MachineCode | None) -> LineFigures:
    spills: dict[SourceLine, Spill] = {}
    counts: list[tuple[SourceLine | None, int]] = []
    if code is not None:
        for line in code.lines().values():
            source = code.source_of(line.instructions[0])
            if line.live is not None:
                counts.append((source, line.live))
            if source and any(line.spill):
                spills[source] = spills.get(source, NO_SPILL).plus(line.spill)
    if (is_estimated := not counts) and kernel.ptx is not None:
        own, profile = kernel.definition, kernel.ptx.pressure.profile
        sources = (source_at(own.placed, own.unit, each) for each in profile.starts)
        counts = list(zip(sources, profile.live, strict=True))
    live: dict[SourceLine, int] = {}
    for source, count in counts:
        if source is not None:
            live[source] = max(count, live.get(source, 0))
    peak = max(live, key=live.__getitem__, default=None)
    # Code with no line can hold the peak; then no line may claim it.
    if peak and not 0 < live[peak] == max(count for _, count in counts):
        peak = None
    return LineFigures(live, peak, is_estimated, spills)
