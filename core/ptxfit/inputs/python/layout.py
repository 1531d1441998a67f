"""Lays a string's code out as a CUDA file that has the Python file's lines and columns.

So all that is said of a place in the one holds for the other. What cannot stand at its own place,
such as a piece from further down the file, follows on the same line, with a mark for its newlines.
"""

import re
from itertools import pairwise

from ptxfit.inputs.cuda.compiling import HIDDEN_NEWLINE
from ptxfit.inputs.python.located import Located, Place

_NEEDS_ITS_LINE = re.compile(r'\s*+#|.*//|[^"]*+(?:"[^"]*+"[^"]*+)*"[^"]*+\Z')


def laid_out(source: Located) -> str:
    lines, logical = [""], ""
    has_ended = False
    for char, place in zip(source.text, _places_in_order(source), strict=True):
        if char in "\r\n":
            has_ended = True
            continue
        line, column = place or (len(lines), 0)
        if line > len(lines):
            # Python has a line end here, and C++ may not.
            splice = "\\" if not has_ended and _NEEDS_ITS_LINE.match(logical) else ""
            lines[-1] += splice
            lines += [*[splice] * (line - len(lines) - 1), ""]
        elif has_ended:
            lines[-1] += HIDDEN_NEWLINE
        is_in_a_word = place is not None and not char.isspace() and lines[-1][-1:].strip()
        lines[-1] = (lines[-1] if is_in_a_word else lines[-1].ljust(column - 1)) + char
        logical, has_ended = char if has_ended else logical + char, False
    return "\n".join(lines) + "\n"


def _places_in_order(source: Located) -> list[Place | None]:
    """Keep the places of the piece that has the most kernels, and those that agree with it."""
    placed = [(at, each) for at, each in enumerate(source.places) if each is not None]
    if not placed:
        return list(source.places)
    breaks = [two[0] for one, two in pairwise(placed) if two[1] <= one[1]]
    pieces = pairwise([placed[0][0], *breaks, len(source.text)])
    start, _ = max(pieces, key=lambda each: source.text.count("__global__", *each))
    places: list[Place | None] = [None] * len(source.text)
    earliest = latest = places[start] = source.places[start] or (0, 0)
    for at, place in (each for each in placed if each[0] > start):
        if place > latest:
            places[at] = latest = place
    for at, place in (each for each in reversed(placed) if each[0] < start):
        if place < earliest:
            places[at] = earliest = place
    return places
