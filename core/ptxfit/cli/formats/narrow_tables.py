"""Tables of figures that fit the terminal. Words get shorter before any figure is out of sight."""

from collections.abc import Callable, Sequence

from ptxfit.cli.terminal import table_width
from ptxfit.render.tables import Cells, tabulated
from ptxfit.wording import shortened, table

_GAP = 2
_LONGEST_GPU = 12
_FEWEST_FOR_A_NAME = 40
_SHORT_HEADINGS = {
    "Registers": "Regs",
    "Blocks/SM": "Blocks",
    "Occupancy": "Occ.",
    "Limited by": "Limit",
    "Spill stores": "Stores",
    "Spill loads": "Loads",
}
_SHORT_LIMITS = {
    "registers": "regs",
    "shared memory": "smem",
    "tensor memory": "tmem",
    "block slots": "slots",
    ", ": ",",
    " and ": ",",
}


def narrow_table(headings: Sequence[str], rows: Sequence[Cells]) -> list[str]:
    """Return the table's lines, with short words if the full ones do not fit."""
    full = _lines(headings, rows, is_terse=False)
    return full if _width(full) <= table_width() else _lines(headings, rows, is_terse=True)


def named_table(
    heading: str,
    names_within: Callable[[int], list[str]],
    headings: Sequence[str],
    rows_by_name: Sequence[Sequence[Cells]],
) -> tuple[list[str], list[str]]:
    """Return the lines of a table whose first column has names, and the names as they are shown.

    `names_within` gives the names at a length. With too little room, each gets a line of its own.
    """
    width, rows = table_width(), [row for own in rows_by_name for row in own]
    wanted = min(_width([heading, *names_within(width)]), _FEWEST_FOR_A_NAME)
    for is_terse in (False, True):
        room = width - _GAP - _width(_lines(headings, rows, is_terse))
        if room >= wanted and _width(names := names_within(room)) <= room:
            pairs = zip(names, rows_by_name, strict=True)
            named = [row | {heading: name} for name, own in pairs for row in own]
            return _lines((heading, *headings), named, is_terse), names
    is_terse = _GAP + _width(_lines(headings, rows, is_terse=False)) > width
    figures = (" " * _GAP + each for each in _lines(headings, rows, is_terse))
    lines, names = [next(figures)], names_within(max(width, _FEWEST_FOR_A_NAME))
    for name, own in zip(names, rows_by_name, strict=True):
        lines += [name, *(next(figures) for _ in own)] if own else []
    return lines, names


def _lines(headings: Sequence[str], rows: Sequence[Cells], is_terse: bool) -> list[str]:
    cells, alignments = tabulated(headings, map(_terse, rows) if is_terse else rows)
    if is_terse:
        cells[0] = [_SHORT_HEADINGS.get(each, each) for each in headings]
    return table(cells, alignments).split("\n")


def _terse(row: Cells) -> Cells:
    limits = row.get("Limited by", "-")
    for full, short in _SHORT_LIMITS.items():
        limits = limits.replace(full, short)
    return row | {"Limited by": limits, "GPU": shortened(row.get("GPU", "-"), _LONGEST_GPU)}


def _width(lines: Sequence[str]) -> int:
    return max(map(len, lines), default=0)
