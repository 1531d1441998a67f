"""A kernel's launches in its hover, and the hover on a line that launches it."""

from collections.abc import Iterator, Sequence

from ptxfit.model.analysis import LaunchLine
from ptxfit.model.fit import Fit
from ptxfit.model.instance_names import short_names
from ptxfit.render.descriptions import caveats
from ptxfit.render.launches import OF_A_LAUNCH, launch_cells, launch_line, launch_sentences
from ptxfit.render.tables import Cells, tabulated
from ptxfit.rules.launch_faults import faults_of
from ptxfit.wording import printable
from ptxfit_server.lsp.markup import Markup

_MOST_ROWS = 50
_WIDEST_NAME = 40


def launches_of_a_kernel(fit: Fit, file: str | None, markup: Markup) -> Iterator[str]:
    """Yield the paragraphs on the launches of a kernel of `file`, on the GPU of its worst fit."""
    if fit.written is None:
        return
    line, sentences = launch_line(fit, file), " ".join(launch_sentences(fit))
    place = f"line {line}" if line.isdigit() else markup.code(line)
    if len(fit.per_launch) == 1:
        yield f"Launched at {place}. {sentences}".rstrip()
        return
    yield f"That is the launch at {place}, the worst of {len(fit.per_launch)}. {sentences}".rstrip()
    yield _table(OF_A_LAUNCH, [_row(each, file) for each in fit.per_launch], markup)


def launch_line_paragraphs(line: LaunchLine, markup: Markup) -> Iterator[str]:
    kernel, worst = line.launches[0]
    if kernel.why_stale is not None:
        yield f"{markup.strong('Stale')}: these figures are from before the latest edit."
    names = short_names((each.name for each, _ in line.launches), _WIDEST_NAME)
    rows = [
        _row(fit, None) | {"Kernel": printable(names[each.name])} for each, fit in line.launches
    ]
    yield _table(("Kernel", "GPU", *OF_A_LAUNCH[1:]), rows, markup)
    yield " ".join(launch_sentences(worst))
    yield from caveats(worst)


def _row(fit: Fit, file: str | None) -> Cells:
    return launch_cells(fit, file) | {"": "fails" if any(faults_of(fit)) else ""}


def _table(headings: Sequence[str], rows: list[Cells], markup: Markup) -> str:
    if any("Waves" in each for each in rows):
        headings = (*headings, "Waves")
    if any(each[""] for each in rows):
        headings = (*headings, "")
    if (rest := len(rows) - _MOST_ROWS) > 0:
        rows = [*rows[:_MOST_ROWS], dict.fromkeys(headings, "") | {headings[0]: f"and {rest} more"}]
    return markup.table(*tabulated(headings, rows))
