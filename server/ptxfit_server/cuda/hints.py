"""Inlay hints on CUDA source: each kernel's figures, its peak and its spills."""

from collections.abc import Iterator
from itertools import islice

from ptxfit.analysis.machine_code_text import spill_phrase
from ptxfit.analysis.names import short_name
from ptxfit_server.cuda.views import Shown
from ptxfit_server.hints import kernel_label
from ptxfit_server.machine_hints import MOST_AT_ONCE, follow_those_in_need, shows_spills


def cuda_labels(path: str, shown: list[Shown], lines: range) -> dict[int, str]:
    labels: dict[int, list[str]] = {}
    visible = [
        each for each in shown if each.span.line < lines.stop and each.span.end_line >= lines.start
    ]
    for each in visible:
        labels.setdefault(each.kernel.home.span.line, []).extend(_headline(each))
    for each in islice((each for each in visible if _may_need_machine_code(each)), MOST_AT_ONCE):
        translation = each.translation
        follow_those_in_need(
            [each.worst], translation.settings.pressure_hints, translation.listings
        )
    # A kernel's lines can be in a function that it inlines, anywhere in the file.
    for each in (each for each in shown if not each.is_stale):
        for line, label in _line_labels(path, each):
            if (
                line not in (own.kernel.home.span.line for own in visible)
                or line == each.kernel.home.span.line
            ):
                labels.setdefault(line, []).append(label)
    return {line: " · ".join(dict.fromkeys(own)) for line, own in labels.items() if line in lines}


def _may_need_machine_code(shown: Shown) -> bool:
    spills = shown.fit.exact is not None and shown.fit.exact.spilled > 0
    return not shown.is_stale and (spills or shown.translation.settings.pressure_hints == "all")


def _headline(shown: Shown) -> Iterator[str]:
    registers, *rest = kernel_label(shown.worst)
    yield registers
    # Early, since VS Code cuts a long hint short.
    if shown.is_stale:
        yield "stale"
    yield from rest
    if (count := len(shown.kernel.instances)) > 1:
        yield f"worst of {count}: {short_name(shown.worst.planned.name)}"


def _line_labels(path: str, shown: Shown) -> Iterator[tuple[int, str]]:
    figures, wanted = shown.line_figures, shown.translation.settings.pressure_hints
    own = range(shown.span.line, shown.span.end_line + 1)
    mark = "~" * figures.is_estimated
    for at in sorted({*figures.live, *figures.spills}, key=lambda at: at.line):
        parts = []
        if at == figures.peak and wanted != "off":
            parts.append(f"peak: {mark}{figures.live[at]} live")
        elif wanted == "all" and at.line in own and at in figures.live:
            parts.append(f"{mark}{figures.live[at]} live")
        if at in figures.spills and shows_spills(shown.worst):
            parts.append(spill_phrase(figures.spills[at]))
        if parts and at.file == path:
            whose = "" if at.line in own else f" for {short_name(shown.worst.planned.name)}"
            yield at.line, " · ".join(parts) + whose
