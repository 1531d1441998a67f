"""A page as lines of text, each with what pressing Enter on it does."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.render.curves import charts_as_text
from ptxfit.render.tables import line_label
from ptxfit.wording import table
from ptxfit_server.features.common import Json
from ptxfit_server.features.details.as_json import place_json
from ptxfit_server.features.details.page import (
    Block,
    Buttons,
    Charts,
    Figures,
    Page,
    Paragraph,
    Profile,
    Table,
)
from ptxfit_server.session.snapshot import Snapshot

_WIDTH, _CHART_ROWS, _MOST_BARS, _LONGEST_BAR = 70, 3, 24, 44
_PREFIXES = {"error": "Error: ", "warning": "Warning: ", "information": "Note: ", "hint": "Note: "}


class TextLine(NamedTuple):
    text: str
    style: str = "plain"
    """A paragraph's tone, or one of heading, marked and button."""
    link: Json | None = None


def page_lines(page: Page, snapshot: Snapshot) -> list[TextLine]:
    lines = [TextLine(page.title, "heading")]
    for section in page.sections:
        lines += [TextLine(""), TextLine(section.title, "heading")] if section.title else []
        lines += [TextLine("Working this out…", "quiet")] if section.is_pending else []
        for index, block in enumerate(section.blocks):
            lines += [TextLine("")] if index else []
            lines += _lines(block, snapshot)
    return lines


def _lines(block: Block, snapshot: Snapshot) -> Iterator[TextLine]:
    match block:
        case Paragraph(text, tone, place):
            link = _link(place=place_json(place, snapshot))
            for each in textwrap.wrap(_PREFIXES.get(tone, "") + text, _WIDTH):
                yield TextLine(each, tone, link)
        case Table():
            yield from _table(block, snapshot)
        case Figures(items):
            yield TextLine(" · ".join(f"{figure} {name}" for figure, name in items), "marked")
        case Charts(fit):
            text = charts_as_text(fit, _CHART_ROWS)
            yield from (TextLine(each, "quiet") for each in text.split("\n"))
        case Profile():
            yield from _bars(block, snapshot)
        case Buttons(items):
            yield from (TextLine(f"[{e.title}]", "button", _link(action=e.action)) for e in items)


def _table(block: Table, snapshot: Snapshot) -> Iterator[TextLine]:
    cells = [block.headings, *(each.cells for each in block.rows)]
    headings, *texts = table(cells, block.alignments).split("\n")
    yield TextLine(f"  {headings}", "quiet")
    for row, text in zip(block.rows, texts, strict=True):
        choice = row.choice and row.choice._asdict()
        link = _link(place=place_json(row.place, snapshot), choice=choice, fix=row.fix)
        text += "  [Apply]" if row.fix else ""
        mark, style = ("▶ ", "marked") if row.is_marked else ("  ", "plain")
        yield from (TextLine(mark + each, style, link) for each in textwrap.wrap(row.title, _WIDTH))
        yield TextLine(("  " if row.title else mark) + text, style, link)
        for each in textwrap.wrap(row.note, _WIDTH - 4):
            yield TextLine(f"    {each}", "quiet", link)


def _bars(profile: Profile, snapshot: Snapshot) -> Iterator[TextLine]:
    live = profile.live
    places, most = live.fullest_lines(_MOST_BARS), max(*live.counts.values(), 1)
    rows = [
        (
            line_label(at, profile.home),
            f"{'~' if live.is_estimated else ''}{live.counts[at]}",
            "▇" * round(live.counts[at] * _LONGEST_BAR / most)
            + (" peak" if at == live.peak else ""),
        )
        for at in places
    ]
    headings, *texts = table([("Line", "Live", ""), *rows], ">><").split("\n")
    yield TextLine(f"  {headings}", "quiet")
    for at, text in zip(places, texts, strict=True):
        style = "marked" if at == live.peak else "quiet"
        yield TextLine(f"  {text}", style, _link(place=place_json(at, snapshot)))


def _link(**parts: object) -> Json | None:
    return {key: value for key, value in parts.items() if value is not None} or None
