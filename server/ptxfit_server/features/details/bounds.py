"""The section on launch bounds: the sweep's tables once it has run, or a button that runs it."""

from collections.abc import Iterator

from ptxfit.findings import Unavailable
from ptxfit.queries.sweep import Sweep
from ptxfit.render.descriptions import launch_sentence
from ptxfit.render.sweep import (
    cost_elsewhere,
    failures,
    fix_title,
    on_the_pragma,
    recommendation,
    sweep_cells,
)
from ptxfit.render.tables import alignments_of
from ptxfit_server.features.details.overview import as_code
from ptxfit_server.features.details.page import Block, Button, Buttons, Paragraph, Row, Table
from ptxfit_server.features.details.subject import Subject
from ptxfit_server.scheduling.sweeps import Sweeps

_HEADINGS = ("Occupancy", "Blocks", "Registers", "Spills")


def bound_blocks(subject: Subject, sweeps: Sweeps) -> Iterator[Block]:
    group, worst = subject.group, subject.group[0]
    if not subject.is_in_this_file:
        yield Paragraph("Open the header that defines this kernel to try its bounds.", "quiet")
    elif done := list(sweeps.so_far(group, only_asked_for=True)):
        for sweep in [each for each in done if each.fit.gpu == subject.fit.gpu] or done:
            yield from _of_a_sweep(sweep)
    elif worst.why_stale and worst.variant is None:
        yield Paragraph("Bounds can be tried once the kernel has been compiled.", "quiet")
    else:
        answers = [worst.source.bounds(group, worst, fit) for fit in worst.fits_worst_first]
        if isinstance(answers[0], Unavailable) and all(isinstance(e, Unavailable) for e in answers):
            yield Paragraph(answers[0].reason, "quiet")
            return
        purpose = "each launch bound that would gain a block or end its spills"
        yield Paragraph(f"A sweep builds the kernel under {purpose}.", "quiet")
        yield Buttons([Button("Run the sweep", "sweep")])


def _of_a_sweep(sweep: Sweep) -> Iterator[Block]:
    yield Paragraph(f"On {sweep.fit.gpu.name}, with {launch_sentence(sweep.fit)}.", "quiet")
    yield Paragraph(recommendation(sweep))
    rows, best = [], sweep.recommended
    for cells, trial in zip(sweep_cells(sweep)[1], (None, *sweep.trials), strict=True):
        title = as_code(cells["Bound"]) if trial else "As it is"
        if cells["In CUDA"] and not sweep.fit.terms.is_source:
            title += f", in CUDA {as_code(cells['In CUDA'])}"
        rows.append(
            Row(
                [cells.get(each, "-") for each in _HEADINGS],
                is_marked=trial is not None and trial is best,
                fix=fix_title(trial, sweep) if trial and trial.is_safe else None,
                title=title,
                note=cost_elsewhere(trial, sweep) if trial else "",
            )
        )
    yield Table(_HEADINGS, rows, alignments_of(_HEADINGS))
    yield from (Paragraph(each, "quiet") for each in on_the_pragma(sweep))
    yield from (Paragraph(each, "warning") for each in failures(sweep))
