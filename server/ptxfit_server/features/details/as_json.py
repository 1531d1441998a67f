"""A page as JSON, for the extension's panel. `panel/page.ts` has its shape."""

from collections.abc import Iterator

from ptxfit.model.fit import Fit
from ptxfit.model.ptx import SourceLine
from ptxfit.queries.curves import Curve, curves_of
from ptxfit.render.tables import line_phrase
from ptxfit.wording import clipped, counted, percent
from ptxfit_server.features.common import Json, location_of
from ptxfit_server.features.details.page import (
    Block,
    Buttons,
    Charts,
    Figures,
    Page,
    Paragraph,
    Profile,
    Row,
    Table,
)
from ptxfit_server.session.snapshot import Snapshot

_MOST_BARS, _LONGEST_CODE = 600, 100
_AXES = {
    "registers": "Registers per thread",
    "threads": "Threads per block",
    "shared": "Shared memory per block",
}


def page_json(page: Page, snapshot: Snapshot) -> Json:
    sections = [
        {
            "key": each.key,
            "title": each.title,
            "isPending": each.is_pending,
            "blocks": [_block(block, snapshot) for block in each.blocks],
        }
        for each in page.sections
    ]
    return {"title": page.title, "kernel": page.kernel_id, "sections": sections}


def place_json(place: SourceLine | None, snapshot: Snapshot) -> Json | None:
    if place is None or (location := location_of(place, snapshot)) is None:
        return None
    return {"uri": location.uri, "line": location.range.start.line}


def _block(block: Block, snapshot: Snapshot) -> Json:
    match block:
        case Paragraph(text, tone, place):
            return {
                "kind": "text",
                "text": text,
                "tone": tone,
                "place": place_json(place, snapshot),
            }
        case Table(headings, rows, alignments):
            own = [_row(each, snapshot) for each in rows]
            return {"kind": "table", "headings": headings, "rows": own, "alignments": alignments}
        case Figures(items):
            return {"kind": "figures", "items": [list(each) for each in items]}
        case Charts(fit):
            curves = curves_of(fit.demand, fit.gpu.architecture.threads_per_block)
            return {"kind": "charts", "charts": [_chart(each, fit) for each in curves]}
        case Profile():
            return {"kind": "profile", "bars": list(_bars(block, snapshot))}
        case Buttons(items):
            return {"kind": "buttons", "items": [each._asdict() for each in items]}


def _row(row: Row, snapshot: Snapshot) -> Json:
    return {
        "cells": list(row.cells),
        "place": place_json(row.place, snapshot),
        "choice": row.choice and row.choice._asdict(),
        "isMarked": row.is_marked,
        "fix": row.fix,
        "title": row.title,
        "note": row.note,
    }


def _chart(curve: Curve, fit: Fit) -> Json:
    registers, occupancy = fit.result.registers, fit.result.occupancy
    is_estimate = curve.figure == "registers" and registers.source == "estimated"
    mark = "≤" if occupancy and occupancy.upper_bound else ""

    def step(last: int, ratio: float) -> Json:
        outcome = curve.occupancy_at(last)
        blocks = f"{mark}{counted(outcome.blocks_per_sm, 'block')}"
        text = f"{blocks}, {mark}{percent(ratio)}" if ratio else "no block fits"
        return {"last": last, "ratio": ratio, "text": f"up to {curve.tick(last)}: {text}"}

    return {
        "title": _AXES[curve.figure],
        "end": curve.end,
        "steps": [step(*each) for each in curve.steps()],
        "ticks": [[each, curve.tick(each)] for each in curve.ticks()],
        "own": curve.own,
        "ownRatio": curve.own_ratio,
        "ownText": f"now {'~' if is_estimate else ''}{curve.tick(curve.own)}",
        "band": [registers.low, registers.high] if is_estimate else None,
        "target": fit.target_occupancy,
    }


def _bars(profile: Profile, snapshot: Snapshot) -> Iterator[Json]:
    live = profile.live
    for at in live.fullest_lines(_MOST_BARS):
        count = f"{'~' if live.is_estimated else ''}{live.counts[at]}"
        is_here = at.file in ("", snapshot.analysis.real_path) and at.line <= len(
            snapshot.text.lines
        )
        code = snapshot.text.line(at.line)[: 10 * _LONGEST_CODE] if is_here else ""
        yield {
            "live": live.counts[at],
            "isPeak": at == live.peak,
            "label": line_phrase(at, profile.home),
            "text": f"{count} live",
            "code": clipped(" ".join(code.split()), _LONGEST_CODE),
            "place": place_json(at, snapshot),
        }
