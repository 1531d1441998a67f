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
from ptxfit.model.ptx import PtxFunction, SourceLine, source_at, source_line
from ptxfit.queries.inspection import FunctionText, RoleGroup, what_holds_the_peak, what_these_hold
from ptxfit.queries.true_peak import registers_at
from ptxfit.registers.holders import Role
from ptxfit.registers.profile import Profile
from ptxfit.registers.usage import heaviest_calls
from ptxfit.syntax.program import Definition, Placed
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
    """The kernel's worst fit, unless this is an estimate and a callee's is higher."""
    held_by_callers: int = 0
    code: MachineCode | None = None
    """The machine code whose peak it is. Without, it is an estimate for the order of the text."""


class Explanation(NamedTuple):
    """All that `ptxfit explain` says of a kernel."""

    kernel: AnalyzedKernel
    own: ExplainedPeak
    callee: ExplainedPeak | None
    code: MachineCode | None = None
    """The machine code for its worst GPU."""
    why_no_code: Unavailable | None = None
    """Why there is no machine code, although ptxas gave figures."""


def explain_kernels(kernels: Sequence[AnalyzedKernel], results: JobResults) -> list[Explanation]:
    """Explain each kernel that has PTX. Raises NotYet."""
    exact = (each for each in kernels if each.fits and each.worst_fit.exact)
    results.want(job for each in exact for job in listing_jobs(each.build_of(each.worst_fit)))
    return results.side_by_side(partial(_explain, each, each.ptx) for each in kernels if each.ptx)


def explain_by_its_text(kernel: AnalyzedKernel, results: JobResults) -> Explanation:
    """Explain a kernel that has PTX, without its machine code. Raises NotYet."""
    assert kernel.ptx is not None
    # Source has most of its callees inlined, at lines of their own.
    callee = None if kernel.terms.is_source else _explain_heaviest_callee(kernel.ptx, results)
    return Explanation(kernel, explain_peak(kernel.ptx, kernel, None, results), callee)


def _explain(kernel: AnalyzedKernel, ptx: PtxFunction, results: JobResults) -> Explanation:
    code = None
    if kernel.fits and kernel.worst_fit.exact:
        code = machine_code_of(kernel, kernel.build_of(kernel.worst_fit), results)
    if not isinstance(code, MachineCode):
        return explain_by_its_text(kernel, results)._replace(why_no_code=code)
    if code.peak is None:
        return explain_by_its_text(kernel, results)._replace(code=code)
    fullest = ptx if kernel.terms.is_source else _with_the_peak(ptx, code)
    callee = None if fullest is ptx else explain_peak(fullest, None, code, results)
    return Explanation(kernel, explain_peak(ptx, kernel, code, results), callee, code)


def explain_peak(
    function: PtxFunction,
    kernel: AnalyzedKernel | None,
    code: MachineCode | None,
    results: JobResults,
) -> ExplainedPeak:
    """Find what holds a function's peak: that of `code` if it has counts, else that of the text.

    `kernel` is that function, if it is one. Raises NotYet.
    """
    fit = kernel.worst_fit if kernel and kernel.fits else None
    if kernel is not None and kernel.terms.is_source:
        function = _with_the_peak(function, code)
    definition, text = function.definition, FunctionText.of(function)
    if code is not None and (true := code.peak_in(definition.lines)) is not None:
        registers = registers_at(true.instruction, code, definition)
        groups = results.parse(len(text.text), what_these_hold, text, registers)
        peak = Peak(
            true.live, true.line, code.source_of(true.instruction), _holders(groups, definition)
        )
        return ExplainedPeak(function, peak, fit, code=code)
    usage, profile = kernel and kernel.resources.usage, function.pressure.profile
    fit = fit if usage is not None and usage.peaks.plain == usage.traits.peaks.plain else None
    if (start := profile.peak_start) is None:
        return ExplainedPeak(function, None, fit)
    groups = results.parse(len(text.text), what_holds_the_peak, text)
    line, source = (
        definition.placed.line_of(start),
        source_at(definition.placed, definition.unit, start),
    )
    return ExplainedPeak(
        function, Peak(profile.peak, line, source, _holders(groups, definition)), fit
    )


def _with_the_peak(kernel: PtxFunction, code: MachineCode | None) -> PtxFunction:
    """Return the callee that has the peak of the machine code, or else the kernel."""
    span = code and code.peak and code.span_of(code.peak)
    owner = span and kernel.program.function_at(span)
    return kernel._replace(definition=owner) if owner and owner is not kernel.definition else kernel


def _holders(groups: Iterable[RoleGroup], definition: Definition) -> tuple[Holders, ...]:
    return tuple(
        Holders(
            group.role,
            group.registers,
            group.idle,
            tuple(group.names),
            tuple(group.opcodes),
            lines_of(definition.placed, group.writers),
            tuple(filter(None, (source_line(each, definition.unit) for each in group.locs))),
        )
        for group in groups
    )


def _explain_heaviest_callee(kernel: PtxFunction, results: JobResults) -> ExplainedPeak | None:
    """Explain the callee in which more is live, with its callers' values, than in the kernel."""
    definition, program, pressures = kernel
    targets_of = CallGraph(definition.unit, pressures).targets_of
    if not (way := list(heaviest_calls(definition.function, pressures, targets_of))):
        return None
    callee = next(each for each in program.definitions if each.function is way[-1][1])
    explained = explain_peak(kernel._replace(definition=callee), None, None, results)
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
