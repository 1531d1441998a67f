"""Live registers along a kernel, by the lines that the user wrote, whatever the language.

A line of the user's PTX has an empty file name.
"""

from typing import NamedTuple

from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import MachineCode
from ptxfit.model.ptx import SourceLine
from ptxfit.queries.lines import figures_by_line
from ptxfit.queries.peak import live_by_line


class LiveRegisters(NamedTuple):
    counts: dict[SourceLine, int]
    """The lines of the kernel's own file in order, then the peak's if another file has that."""
    peak: SourceLine | None
    is_estimated: bool

    def fullest_lines(self, most: int) -> list[SourceLine]:
        """Part the lines into at most so many stretches, and return the fullest line of each."""
        lines = list(self.counts)
        size = -(-len(lines) // most) or 1
        stretches = (lines[at : at + size] for at in range(0, len(lines), size))
        return [max(e, key=lambda at: (at == self.peak, self.counts[at])) for e in stretches]


def live_registers(kernel: AnalyzedKernel, code: MachineCode | None) -> LiveRegisters:
    """Return the counts of `code`, or without that the estimate from the kernel's PTX."""
    peak = peak_line(kernel, code)
    if kernel.file:
        figures = figures_by_line(kernel, code)
        counts = {kernel.line_now(at): live for at, live in figures.live.items()}
        own = sorted((at for at in counts if at.file == kernel.file), key=lambda at: at.line)
        shown = {at: counts[at] for at in (*own, peak) if at is not None}
        return LiveRegisters(shown, peak, figures.is_estimated)
    assert kernel.ptx is not None
    by_line = code.live_by_line(kernel.definition.lines) if code else {}
    if is_estimated := not by_line:
        by_line = live_by_line(kernel.definition.placed, kernel.ptx.pressure.profile)
    counts = {SourceLine("", line): live for line, live in sorted(by_line.items())}
    return LiveRegisters(counts, peak, is_estimated)


def peak_line(kernel: AnalyzedKernel, code: MachineCode | None) -> SourceLine | None:
    """Return the line at which the most registers are live, if any line has that."""
    if kernel.file:
        peak = figures_by_line(kernel, code).peak
        return peak and kernel.line_now(peak)
    assert kernel.ptx is not None
    if code is not None and (fullest := code.peak_in(kernel.definition.lines)) is not None:
        return SourceLine("", fullest.line)
    start = kernel.ptx.pressure.profile.peak_start
    return None if start is None else SourceLine("", kernel.definition.placed.line_of(start))
