"""`ptxfit explain` as text: by lines of PTX, or for a compiled kernel by lines of its source."""

from collections.abc import Iterator

from ptxfit.cli.formats.chart import chart
from ptxfit.cli.formats.per_kernel import note_lines
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import MachineCode
from ptxfit.model.names import short_name
from ptxfit.queries.lines import LineFigures, figures_by_line
from ptxfit.queries.peak import ExplainedPeak, Explanation, live_by_line, loops_in
from ptxfit.render import machine_code as wording
from ptxfit.render.descriptions import outcome_cells, register_figure, register_origin
from ptxfit.render.peak import holders_phrase, live_phrase, peak_sentence, remarks, source_text
from ptxfit.wording import clipped, counted, printable, table

_LONGEST_NAME, _LONGEST_LINE = 60, 70
_MOST_ROWS = 40


def explanation_paragraphs(explanation: Explanation) -> Iterator[str]:
    kernel, own, callee, code, why_no_code = explanation
    in_source = kernel.terms.is_source
    yield figure_lines(kernel)
    yield from _counts_in_source(kernel, code) if in_source else _counts_in_ptx(own, code)
    yield from _holders(own, in_source=in_source)
    if callee is not None and callee.code is not None:
        yield f"The kernel needs the most in {_shown_name(callee.function.name)}."
        yield from _holders(callee)
    elif callee is not None:
        yield (
            f"The kernel needs the most while it calls "
            f"{_shown_name(callee.function.name)}: that function's peak comes "
            f"on top of {counted(callee.held_by_callers, 'register')} that its callers keep."
        )
        yield from (*_counts_in_ptx(callee, None), *_holders(callee))
    notes = note_lines(kernel.fits)
    if why_no_code is not None:
        cause = "Live registers are estimated, as exact counts need the machine code."
        notes.append(f"note: {cause} {why_no_code.reason}")
    yield "\n".join(notes)


def figure_lines(kernel: AnalyzedKernel) -> str:
    name = _shown_name(kernel.name)
    return "\n".join(f"{name} on {_figures(fit)}" for fit in kernel.fits) or name


def _shown_name(name: str) -> str:
    return printable(short_name(name, _LONGEST_NAME))


def _figures(fit: Fit) -> str:
    registers = fit.result.registers
    text = f"{fit.gpu.name}: {register_figure(registers)} registers ({register_origin(fit)})"
    if fit.spilled:
        text += f", {fit.spilled} B spilled"
    if fit.result.occupancy is not None:
        blocks, share, _ = outcome_cells(fit)
        noun = "block" if fit.result.occupancy.blocks_per_sm == 1 else "blocks"
        text += f", {blocks} {noun} per SM, {share} occupancy"
    return text


def _holders(explained: ExplainedPeak, *, in_source: bool = False) -> Iterator[str]:
    if (peak := explained.peak) is None:
        if not in_source:
            yield "No value in it needs a register."
        return
    rows = [("", str(own.registers), holders_phrase(own, str, in_source)) for own in peak.holders]
    highest = explained.code and explained.code.peak
    where = "In its own lines" if highest and highest.live != peak.live else "At the peak"
    yield f"{where}, {peak_sentence(explained, str, in_source)}:\n{table(rows, '<><')}"
    yield "\n".join(remarks(explained))


def true_counts_sentence(code: MachineCode) -> str:
    return f"These are the true counts on {code.gpu.name}, by {wording.counted_by(code)}."


def _counts_in_ptx(explained: ExplainedPeak, code: MachineCode | None) -> Iterator[str]:
    """Yield a chart of the live registers: the machine code's, or else those of the text."""
    definition, profile = explained.function.definition, explained.function.pressure.profile
    loops = loops_in(definition.placed, profile)
    if code is not None:
        sentences = []
        if own_peak := code.peak_in(definition.lines):
            yield chart(code.live_by_line(definition.lines), loops, own_peak.line)
            sentences.append(true_counts_sentence(code))
        if own_peak is None or own_peak.instruction is not code.peak:
            source = code.peak and code.source_of(code.peak)
            sentences += [
                wording.true_peak_sentence(code, source_text(source, str) if source else "")
            ]
        yield "\n".join([*sentences, *wording.spill_sentences(code, code.kernel.worst_fit)])
    if explained.peak is not None and not (code and code.peak):
        yield chart(live_by_line(definition.placed, profile), loops, explained.peak.line)


def _counts_in_source(kernel: AnalyzedKernel, code: MachineCode | None) -> Iterator[str]:
    figures = figures_by_line(kernel, code)
    if figures.live:
        yield source_table(kernel, figures)
    if code and code.peak:
        most = f"At most {code.peak.live} registers are live, in code that has no line. "
        yield ("" if figures.peak else most) + true_counts_sentence(code)


def source_table(kernel: AnalyzedKernel, figures: LineFigures) -> str:
    """Of a long kernel, it has the lines that spill and then those with the most live."""
    live = figures.live
    ranked = sorted(live, key=lambda at: (at != figures.peak, at not in figures.spills, -live[at]))
    rows = [("Line", "Live", "Source", "")]
    for at in sorted(ranked[:_MOST_ROWS], key=lambda at: (at.file, at.line)):
        notes = ["peak"] if at == figures.peak else []
        if at in figures.spills:
            notes.append(wording.spill_phrase(figures.spills[at]))
        text = clipped(" ".join(kernel.source.text_of(at).split()), _LONGEST_LINE)
        count = live_phrase(figures, at, kernel.worst_fit if kernel.fits else None)
        rows.append((source_text(at, str), count, text, ", ".join(notes)))
    rest = len(ranked) - _MOST_ROWS
    return table(rows, "<><<") + (f"\nand {rest} more lines" if rest > 0 else "")
