"""`explain` for CUDA source: the same peak, by the lines that the user wrote."""

from collections.abc import Iterator
from dataclasses import replace

from ptxfit.analysis.explanation import Loop, Peak, SourceLine, peak_of, source_at
from ptxfit.analysis.explanation_text import holders_phrase, remarks, source_text
from ptxfit.analysis.machine_code import MachineCode
from ptxfit.analysis.machine_code_text import AT_THE_PEAK_OF_THE_TEXT, counted_by, spill_phrase
from ptxfit.analysis.questions import Subject, what_holds_the_peak
from ptxfit.cli.per_kernel import Json, entry_fields, notes_paragraph
from ptxfit.source.cuda_lines import LineFigures, figures_by_line, profile_of
from ptxfit.source.cuda_plan import CudaPlan
from ptxfit.source.cuda_words import in_cuda_words
from ptxfit.survey import Entry, SurveyedKernel
from ptxfit.wording import printable, shortened, table

_LONGEST_LINE = 70
_MOST_ROWS = 40


def source_paragraphs(
    plan: CudaPlan, kernel: SurveyedKernel, code: MachineCode | str | None
) -> Iterator[str]:
    listed = code if isinstance(code, MachineCode) else None
    figures = figures_by_line(plan, kernel.planned, listed)
    if figures.live:
        yield _table(plan, figures)
    if listed and listed.peak and not figures.is_estimated:
        where = (
            f"at {source_text(figures.peak, str)}" if figures.peak else "in code that has no line"
        )
        yield (
            f"At most {listed.peak.live} registers are live in the machine code, {where}.\n"
            f"These are the true counts on {listed.gpu.name}, by {counted_by(listed)}."
        )
    if (peak := _peak_of(plan, kernel)) is not None:
        rows = [("", str(each.registers), holders_phrase(each, str, True)) for each in peak.holders]
        start = "At the peak" if figures.is_estimated else AT_THE_PEAK_OF_THE_TEXT
        where = f" at {source_text(peak.source, str)}" if peak.source else ""
        yield f"{start}, ~{peak.live} registers are live{where}:\n{table(rows, '<><')}"
        peaks = plan.of(kernel.planned).pressures[kernel.planned.definition.function].traits.peaks
        yield "\n".join(remarks(peak, peaks, kernel.fit_for_its_peak))
    yield notes_paragraph(kernel, code, in_cuda_words)


def source_json(plan: CudaPlan, entry: Entry, code: MachineCode | str | None) -> Json:
    """Each `line` is one of the kernel's own file."""
    kernel, file = entry.kernel, entry.file or plan.source
    peak = _peak_of(plan, kernel)
    if peak is not None:
        holders = (replace(h, lines=tuple(sorted(_own(h.sources, file)))) for h in peak.holders)
        peak = replace(peak, line=_line(peak.source, file) or entry.line, holders=tuple(holders))
    counts = None
    if isinstance(code, MachineCode) and code.peak is not None:
        true = figures_by_line(plan, kernel.planned, code)
        counts = {
            "gpu": code.gpu.name,
            "tool": code.listing.tool,
            "is_recounted": code.is_recounted,
            "peak": {"live": code.peak.live, "line": _line(true.peak, file), "source": true.peak},
            "pressure": _pressure(true, file),
        }
    return entry_fields(entry) | {
        "peak": peak,
        "loops": list(_loops(plan, kernel, file)),
        "pressure": _pressure(figures_by_line(plan, kernel.planned, None), file),
        "callee": None,
        "machine_code": counts,
        "results": [fit.result for fit in kernel.fits],
    }


def _table(plan: CudaPlan, figures: LineFigures) -> str:
    """In a long kernel, the lines that spill and then those with the most live."""
    ranked = sorted(
        figures.live,
        key=lambda at: (at != figures.peak, at not in figures.spills, -figures.live[at]),
    )
    rows = [("Line", "Live", "Source", "")]
    for at in sorted(ranked[:_MOST_ROWS], key=lambda at: (at.file, at.line)):
        notes = ["peak"] * (at == figures.peak)
        notes += [spill_phrase(figures.spills[at])] if at in figures.spills else []
        code = printable(
            shortened(" ".join(plan.texts.of(at.file).line(at.line).split()), _LONGEST_LINE)
        )
        live = "~" * figures.is_estimated + str(figures.live[at])
        rows.append((source_text(at, str), live, code, ", ".join(notes)))
    rest = len(ranked) - _MOST_ROWS
    return table(rows, "<><<") + f"\nand {rest} more lines" * (rest > 0)


def _peak_of(plan: CudaPlan, kernel: SurveyedKernel) -> Peak | None:
    definition = kernel.planned.definition
    answer = what_holds_the_peak(Subject.of(definition, plan.of(kernel.planned).program))
    return peak_of(definition, profile_of(plan, kernel.planned), answer)


def _loops(plan: CudaPlan, kernel: SurveyedKernel, file: str) -> Iterator[Loop]:
    definition, profile = kernel.planned.definition, profile_of(plan, kernel.planned)
    for _, (first, last), on_entry, peak in profile.loops:
        inside = (
            source_at(definition.placed, definition.unit, each)
            for each in profile.starts
            if first <= each <= last
        )
        if lines := _own(tuple(filter(None, inside)), file):
            yield Loop(min(lines), min(lines), max(lines), on_entry, peak)


def _pressure(figures: LineFigures, file: str) -> list[Json]:
    own = sorted((at.line, live) for at, live in figures.live.items() if at.file == file)
    return [{"line": line, "live": live} for line, live in own]


def _own(sources: tuple[SourceLine, ...], file: str) -> set[int]:
    return {each.line for each in sources if each.file == file}


def _line(source: SourceLine | None, file: str) -> int | None:
    return source.line if source is not None and source.file == file else None
