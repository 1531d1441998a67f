"""Hovers on CUDA source: the calculator on a kernel's name, and what holds its peak."""

import os
from collections.abc import Iterable, Iterator

from ptxfit.analysis import descriptions
from ptxfit.analysis.explanation import SourceLine, peak_of
from ptxfit.analysis.explanation_text import holders_phrase, remarks, source_text
from ptxfit.analysis.names import short_name
from ptxfit.analysis.questions import Subject, what_holds_the_peak
from ptxfit.analysis.sweep import Named, Sweep
from ptxfit.analysis.sweep_text import sweep_table
from ptxfit.source.cuda_words import in_cuda_words
from ptxfit.wording import printable, shortened
from ptxfit_server.cuda.views import Shown
from ptxfit_server.kernel_hover import calculator_paragraphs
from ptxfit_server.markup import Markup
from ptxfit_server.worker import Worker

_LONGEST_NAME, _LONGEST_FLAGS = 60, 300
# VS Code cuts a hover at 100,000 characters.
_MOST_ROWS = 500


def kernel_hover(shown: Shown, sweeps: Iterable[Sweep[Named]], markup: Markup) -> Iterator[str]:
    if shown.is_stale:
        cause = shown.translation.figures.failure or "nvcc is compiling the new text."
        yield f"{markup.strong('Stale')}: these figures are of earlier text. {markup.plain(cause)}"
    headline, *rest = (
        in_cuda_words(each, markup.code) for each in calculator_paragraphs(shown.worst, markup)
    )
    yield headline
    if (count := len(shown.kernel.instances)) > 1:
        name = markup.code(short_name(shown.worst.planned.name, _LONGEST_NAME))
        yield f"That is {name}, the worst of {count} instances:"
        yield markup.table(_instances(shown), "<<>>>>><")
    yield from rest
    for sweep in sweeps:
        yield f"Launch bounds on {sweep.fit.gpu.name}:"
        yield markup.table(*sweep_table(sweep, in_source=True))
    yield _how_compiled(shown, markup)


async def line_hover(
    path: str, line: int, shown: list[Shown], worker: Worker, markup: Markup
) -> list[str]:
    """None unless a kernel's peak is marked on that line."""
    for each in shown:
        figures = None if each.is_stale else each.line_figures
        is_marked = each.translation.settings.pressure_hints != "off"
        if figures is None or figures.peak != SourceLine(path, line) or not is_marked:
            continue
        planned, plan = each.worst.planned, each.plan.of(each.worst.planned)
        subject = Subject.of(planned.definition, plan.program)
        answer = await worker.run(len(subject.text), what_holds_the_peak, subject)
        pressure = plan.pressures[planned.definition.function]
        whose = f"of {markup.code(short_name(planned.name))} on {each.fit.gpu.name}"
        count = "~" * figures.is_estimated + str(figures.live[figures.peak])
        by = "by its PTX" if figures.is_estimated else "by its machine code"
        paragraphs = [f"{markup.strong('Register peak')} {whose}: {count} live, {by}."]
        if (peak := peak_of(planned.definition, pressure.profile, answer)) is not None:
            if not figures.is_estimated:
                where = f" at {source_text(peak.source, markup.code)}" if peak.source else ""
                paragraphs.append(
                    f"Only PTX names its values. Its own peak is ~{peak.live}{where}:"
                )
            items = (
                f"- {markup.strong(str(own.registers))} {holders_phrase(own, markup.code, True)}"
                for own in peak.holders
            )
            paragraphs.append("\n".join(items))
            paragraphs += remarks(peak, pressure.traits.peaks, each.worst.fit_for_its_peak)
        return paragraphs
    return []


def _instances(shown: Shown) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [
        ("Instance", "GPU", "Registers", "Spills", "Threads", "Blocks", "Occupancy", "Limited by")
    ]
    for instance in shown.kernel.instances[:_MOST_ROWS]:
        fit = instance.fits_worst_first[0]
        rows.append(
            (
                printable(short_name(instance.planned.name, _LONGEST_NAME)),
                fit.gpu.name,
                descriptions.register_figure(fit.result.registers),
                descriptions.memory_cells(fit)[0],
                str(fit.result.launch.threads),
                *descriptions.outcome_cells(fit),
            )
        )
    if (rest := len(shown.kernel.instances) - _MOST_ROWS) > 0:
        rows.append((f"and {rest} more", *[""] * 7))
    return rows


def _how_compiled(shown: Shown, markup: Markup) -> str:
    recipe = shown.plan.recipe
    sentence = f"Compiled by {shown.plan.tool}"
    if shown.kernel.home.path != shown.plan.source:
        sentence += f" as part of {markup.code(os.path.basename(recipe.path))}"
    if flags := " ".join([*recipe.flags.nvcc, *recipe.flags.macros]):
        sentence += f", with {markup.code(shortened(flags, _LONGEST_FLAGS))}"
    if recipe.database:
        sentence += f" ({markup.code(recipe.database)})"
    return f"{sentence}." + " The log names the flags that were dropped." * bool(recipe.dropped)
