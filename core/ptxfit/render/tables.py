"""Tables of figures. Each is a choice of columns, by their headings."""

import os
from collections.abc import Iterable, Sequence

from ptxfit.hardware.architecture import warps_in
from ptxfit.model.fit import Fit
from ptxfit.model.ptx import SourceLine
from ptxfit.model.variant import Trait, Variant
from ptxfit.render.descriptions import memory_cells, outcome_cells, register_figure
from ptxfit.wording import byte_size, printable

Cells = dict[str, str]

MEMORY = ("Registers", "Spills", "Stack")
OUTCOME = ("Blocks/SM", "Occupancy", "Limited by")
_OF_A_VARIANT = ("Warps", "Stages", "GPU", "Shared", *MEMORY, *OUTCOME, "Entry", "")
_ENTRY_LENGTH = 8
_OF_WORDS = (
    "Kernel",
    "Instance",
    "Variant",
    "Entry",
    "Bound",
    "Line",
    "Access",
    "GPU",
    "Limited by",
    "In CUDA",
    "",
)


def tabulated(headings: Sequence[str], rows: Iterable[Cells]) -> tuple[list[Sequence[str]], str]:
    """Return the rows, headings first, and the columns' alignments. A missing cell is a dash."""
    cells = ([row.get(each, "-") for each in headings] for row in rows)
    return [headings, *cells], alignments_of(headings)


def alignments_of(headings: Sequence[str]) -> str:
    return "".join("<" if each in _OF_WORDS else ">" for each in headings)


def headings_for(variants: Iterable[Variant]) -> tuple[str, ...]:
    """Return the columns of a table of variants. The first are those that name them."""
    traits = dict.fromkeys(_heading_of(trait) for each in variants for trait in each.traits)
    return *traits, *_OF_A_VARIANT


def cells_of(fit: Fit, variant: Variant | None = None) -> Cells:
    cells = dict(zip(OUTCOME, outcome_cells(fit), strict=True))
    cells["Blocks"], cells["GPU"] = cells["Blocks/SM"], fit.gpu.name
    cells["Registers"] = register_figure(fit.result.registers)
    cells["Threads"], cells["Shared"] = str(fit.demand.threads), byte_size(fit.demand.shared)
    if fit.exact is not None:
        cells["Spills"], cells["Stack"] = memory_cells(fit)
        cells["Spill stores"], cells["Spill loads"] = cells["Spills"], f"{fit.exact.reloaded} B"
    if variant is not None:
        stages = variant.compilation.num_stages
        cells["Warps"] = str(warps_in(fit.demand.threads))
        cells["Stages"] = "-" if stages is None else str(stages)
        cells[""] = "stale" if variant.compilation.is_stale else ""
        cells["Entry"] = printable(variant.entry[:_ENTRY_LENGTH])
        cells |= {_heading_of(each): each.value for each in variant.traits}
    return cells


def _heading_of(trait: Trait) -> str:
    """An argument may be named like one of our own columns."""
    return f"{trait.heading}=" if trait.heading in _OF_A_VARIANT else trait.heading


def line_label(place: SourceLine, home: str) -> str:
    """Return a line's number, after the name of its file unless that is `home`."""
    name = "" if place.file == home else f"{printable(os.path.basename(place.file))}:"
    return f"{name}{place.line or '?'}"


def line_phrase(place: SourceLine, home: str) -> str:
    """Return `line 7`, or `tile.cuh:7` outside `home`."""
    return f"line {place.line}" if place.file == home else line_label(place, home)
