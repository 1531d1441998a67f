"""`ptxfit explain` as JSON. For a compiled kernel, each `line` is one of its own source file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ptxfit.cli.formats.per_kernel import Json, function_fields
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import MachineCode
from ptxfit.model.ptx import SourceLine, source_at
from ptxfit.queries.lines import LineFigures, figures_by_line
from ptxfit.queries.peak import (
    ExplainedPeak,
    Explanation,
    Holders,
    LoopLines,
    live_by_line,
    loops_in,
)


def explanation_json(explanation: Explanation, of_the_text: Explanation) -> Json:
    """The kernel's own fields are always of the text, so that they mean the same with any tools."""
    kernel, own, callee, *_ = of_the_text
    of_the_callee = None
    if callee is not None:
        definition = callee.function.definition
        of_the_callee = function_fields(definition.function.name, definition.name_span.line)
        of_the_callee |= _in_ptx(callee) | {"held_by_callers": callee.held_by_callers}
    return (_in_source(kernel, own) if kernel.terms.is_source else _in_ptx(own)) | {
        "callee": of_the_callee,
        "machine_code": explanation.code and _true_counts(explanation.code, explanation),
        "results": [fit.result for fit in kernel.fits],
    }


def _in_ptx(explained: ExplainedPeak) -> Json:
    placed, profile = explained.function.definition.placed, explained.function.pressure.profile
    pressure = _pressure(live_by_line(placed, profile))
    return {"peak": explained.peak, "loops": loops_in(placed, profile), "pressure": pressure}


def _in_source(kernel: AnalyzedKernel, explained: ExplainedPeak) -> Json:
    if (peak := explained.peak) is not None:
        line, *_ = *_lines(kernel, [peak.source]), kernel.location.name_span.line
        peak = replace(peak, line=line, holders=_by_lines_of_source(kernel, peak.holders))
    pressure = _pressure(_by_own_line(kernel, figures_by_line(kernel, None)))
    return {"peak": peak, "loops": list(_loops(kernel, explained)), "pressure": pressure}


def _true_counts(code: MachineCode, explanation: Explanation) -> Json | None:
    if (peak := code.peak) is None:
        return None
    if (kernel := code.kernel).terms.is_source:
        figures = figures_by_line(kernel, code)
        source, live = figures.peak, _by_own_line(kernel, figures)
        line = next(iter(_lines(kernel, [source])), None)
    else:
        source, live, line = code.source_of(peak), code.live_by_line(), code.line_of(peak)
    true = (explanation.callee or explanation.own).peak
    holders = true.holders if true and true.live == peak.live else ()
    holders = _by_lines_of_source(kernel, holders) if kernel.terms.is_source else holders
    return {
        "gpu": code.gpu.name,
        "tool": code.listing.tool,
        "is_recounted": code.is_recounted,
        "peak": {"live": peak.live, "line": line, "source": source, "holders": holders},
        "pressure": _pressure(live),
    }


def _by_lines_of_source(kernel: AnalyzedKernel, holders: Iterable[Holders]) -> tuple[Holders, ...]:
    return tuple(replace(each, lines=_lines(kernel, each.sources)) for each in holders)


def _loops(kernel: AnalyzedKernel, explained: ExplainedPeak) -> Iterator[LoopLines]:
    own, profile = kernel.definition, explained.function.pressure.profile
    for _, (first, last), on_entry, peak in profile.loops:
        inside = (at for at in profile.starts if first <= at <= last)
        if lines := _lines(kernel, (source_at(own.placed, own.unit, at) for at in inside)):
            yield LoopLines(lines[0], lines[0], lines[-1], on_entry, peak)


def _pressure(live_at: Mapping[int, int]) -> list[Json]:
    return [{"line": line, "live": live} for line, live in live_at.items()]


def _by_own_line(kernel: AnalyzedKernel, figures: LineFigures) -> dict[int, int]:
    own = ((at.line, live) for at, live in figures.live.items() if at.file == kernel.location.file)
    return dict(sorted(own))


def _lines(kernel: AnalyzedKernel, sources: Iterable[SourceLine | None]) -> tuple[int, ...]:
    """Return those of the lines that are in the kernel's own file, in order."""
    return tuple(sorted({at.line for at in sources if at and at.file == kernel.location.file}))
