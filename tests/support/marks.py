"""PTX with the cursor and the expected places marked in it, and the core's view of such text."""

import re

from ptxfit.navigation.places import place_at
from ptxfit.syntax.outline import outline_of
from ptxfit.syntax.piece import parse_piece
from ptxfit.syntax.program import join_pieces

CURSOR = "‸"


def program_of(text):
    outline = outline_of(text)
    return join_pieces(outline, [parse_piece(each, outline.macros)[0] for each in outline.pieces])


def unmarked(marked):
    return re.sub("[‸«»]", "", marked)


def cursor_in(marked):
    """As an offset of the text without its marks."""
    return len(unmarked(marked[: marked.index(CURSOR)]))


def place_in(marked):
    text = unmarked(marked)
    lines = text[: cursor_in(marked)].split("\n")
    return place_at(program_of(text), len(lines), len(lines[-1]) + 1)


def with_edits(text, edits):
    """`edits` are spans with their new text."""
    starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]
    parts, copied = [], 0
    for span, new in sorted(edits):
        parts += (text[copied : starts[span.line - 1] + span.column - 1], new)
        copied = starts[span.end_line - 1] + span.end_column - 1
    return "".join([*parts, text[copied:]])
