"""A function's register peak and the values that hold it, placed in the file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.model.calls import CallGraph
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import MachineCode, listing_jobs, machine_code_of
from ptxfit.model.ptx import PtxFunction, SourceLine, source_line
from ptxfit.queries.inspection import FunctionText, what_holds_the_peak
from ptxfit.registers.holders import Role
from ptxfit.registers.profile import Profile
from ptxfit.registers.usage import heaviest_calls
from ptxfit.syntax.program import Placed
from ptxfit.toolchain.jobs import JobResults


@dataclass(frozen=True, slots=True)
class Holders:
    """Values with one role."""

    role: Role
    registers: int
    idle: int
    """How many of them the loop around the peak neither reads nor writes."""
    names: tuple[str, ...]
    opcodes: tuple[str, ...]
    lines: tuple[int, ...]
    sources: tuple[SourceLine, ...]


@dataclass(frozen=True, slots=True)
class LoopLines:
    line: int
    first_line: int
    last_line: int
    live_on_entry: int
    peak: int


@dataclass(frozen=True, slots=True)
class Peak:
    live: int
    line: int
    source: SourceLine | None
    holders: tuple[Holders, ...]


class ExplainedPeak(NamedTuple):
    function: PtxFunction
    peak: Peak | None
    """None if no register is ever live."""
    fit: Fit | None = None
    """The kernel's worst fit, if this peak is the highest that the kernel reaches."""
    held_by_callers: int = 0


class Explanation(NamedTuple):
    """All that `ptxfit explain` says of a kernel."""

    kernel: AnalyzedKernel
    own: ExplainedPeak
    callee: ExplainedPeak | None
    code: MachineCode | None
    """The machine code for its worst GPU."""
    why_no_code: Unavailable | None
    """Why there is no machine code, although ptxas gave figures."""


def explain_kernels(kernels: Sequence[AnalyzedKernel], results: JobResults) -> list[Explanation]:
    """Explain each kernel that has PTX. Raises NotYet."""
    exact = (each for each in kernels if each.fits and each.worst_fit.exact)
    results.want(job for each in exact for job in listing_jobs(each.build_of(each.worst_fit)))
    return results.side_by_side(partial(_explain, each, each.ptx) for each in kernels if each.ptx)


def _explain(kernel: AnalyzedKernel, ptx: PtxFunction, results: JobResults) -> Explanation:
    code = None
    if kernel.fits and kernel.worst_fit.exact:
        code = machine_code_of(kernel, kernel.build_of(kernel.worst_fit), results)
    return Explanation(
        kernel,
        explain_peak(ptx, kernel, results),
        # Source has most of its callees inlined, at lines of their own.
        None if kernel.terms.is_source else _explain_heaviest_callee(ptx, results),
        code if isinstance(code, MachineCode) else None,
        code if isinstance(code, Unavailable) else None,
    )


def explain_peak(
    function: PtxFunction, kernel: AnalyzedKernel | None, results: JobResults
) -> ExplainedPeak:
    """Find what holds a function's peak. `kernel` is that function, if it is one. Raises NotYet."""
    usage = kernel and kernel.resources.usage
    is_highest = usage is not None and usage.peaks.plain == usage.traits.peaks.plain
    fit = kernel.worst_fit if kernel and kernel.fits and is_highest else None
    profile = function.pressure.profile
    placed, unit = function.definition.placed, function.definition.unit
    if profile.peak_start is None:
        return ExplainedPeak(function, None, fit)
    text = FunctionText.of(function)
    answer = results.parse(len(text.text), what_holds_the_peak, text)
    holders = (
        Holders(
            group.role,
            group.registers,
            group.idle,
            tuple(group.names),
            tuple(group.opcodes),
            lines_of(placed, group.writers),
            tuple(filter(None, (source_line(each, unit) for each in group.locs))),
        )
        for group in answer.groups
    )
    line, source = placed.line_of(profile.peak_start), source_line(answer.loc, unit)
    return ExplainedPeak(function, Peak(profile.peak, line, source, tuple(holders)), fit)


def _explain_heaviest_callee(kernel: PtxFunction, results: JobResults) -> ExplainedPeak | None:
    """Explain the callee in which more is live, with its callers' values, than in the kernel."""
    definition, program, pressures = kernel
    targets_of = CallGraph(definition.unit, pressures).targets_of
    if not (way := list(heaviest_calls(definition.function, pressures, targets_of))):
        return None
    callee = next(each for each in program.definitions if each.function is way[-1][1])
    explained = explain_peak(kernel._replace(definition=callee), None, results)
    held = sum(call.live_across for call, _ in way)
    return explained._replace(held_by_callers=held) if explained.peak else None


def lines_of(placed: Placed, offsets: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(map(placed.line_of, offsets))))


def loops_in(placed: Placed, profile: Profile) -> list[LoopLines]:
    line_of = placed.line_of
    return [
        LoopLines(line_of(start), line_of(first), line_of(last), on_entry, peak)
        for start, (first, last), on_entry, peak in profile.loops
    ]


def live_by_line(placed: Placed, profile: Profile, part: slice = slice(None)) -> dict[int, int]:
    """Return the registers live at each line: of several instructions there, the most."""
    by_line: dict[int, int] = {}
    for start, live in zip(profile.starts[part], profile.live[part], strict=True):
        line = placed.line_of(start)
        by_line[line] = max(live, by_line.get(line, 0))
    return by_line
