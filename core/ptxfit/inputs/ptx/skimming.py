"""Which pieces of a file its first figures can do without.

A function's piece is skimmed for what follows the function. That tells all that the module
declares, so only some kernels, and the functions that they call, need to be read. A skim cannot
see that a function is broken, so a draft of broken text may differ from the whole.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.inputs.ptx.chunks import ChunkSummary
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.piece import Piece, parse_piece
from ptxfit.syntax.scanning import NAME
from ptxfit.syntax.tree import Alias, Function, Prototype

_HEADER = re.compile(
    r"(?:\s++|//[^\r\n]*+|/\*++[^*]*+\*++/|\.(?:visible|weak)\b){0,200}"
    rf"\.(?:entry\b|func\s*+(?:\([^()/]*+\)\s*+|)({NAME}))",
    re.ASCII,
)
_LAST_LINE_IS_A_BRACE = re.compile(r"[\r\n][ \t]*+\}\s*+\Z")
_LONGEST_LAST_LINE = 80
_COMMENTS = re.compile(r"(?:\s++|//(?![/*]*+\s*+ptxfit)[^\r\n]*+){0,200}", re.IGNORECASE)


class Skim(NamedTuple):
    summary: ChunkSummary
    """The summary of the piece without its function."""
    callee: str | None
    """The function's name, unless it is a kernel."""


def skim_of(text: str, macros: Macros) -> Skim | None:
    """Skim a piece, or return None unless its last brace starts a line, as a compiler's does."""
    header, end = _HEADER.match(text), text.rfind("\n}") + 2
    if _LAST_LINE_IS_A_BRACE.search(text, max(len(text) - _LONGEST_LAST_LINE, 0)):
        end = len(text)
    if header is None or end < header.end():
        return None
    if _COMMENTS.fullmatch(text, end):
        return Skim(ChunkSummary(Piece(text, (), (), (), False), {}, {}, {}), header[1])
    piece, bodies = parse_piece(text[end:].rjust(len(text)), macros)
    if piece.problems or bodies:
        return None
    return Skim(ChunkSummary(replace(piece, text=text), {}, {}, {}), header[1])


def yet_to_summarize(wanted: range, pieces: Sequence[ChunkSummary | Skim | None]) -> set[int]:
    """Return the pieces to read for the kernels of the `wanted` ones. Then ask again."""
    skimmed = {at: each for at, each in enumerate(pieces) if isinstance(each, Skim)}
    needed = {at for at, each in enumerate(pieces) if each is None} | (skimmed.keys() & set(wanted))
    if needed:
        return needed
    read = [each.summary.piece if isinstance(each, Skim) else each.piece for each in pieces if each]
    # Without the function that a comment of settings is for, it would go to a later one.
    needed = {at for at in skimmed if at and _ends_in_settings(read[at - 1])}
    parts = [part for piece in read for part in piece.parts]
    declaring = grouped((name, part) for part in parts for name in part.declares)
    functions = {each.callee for each in skimmed.values()}
    for part in parts:
        if any(isinstance(item, Function | Prototype | Alias) for item in part.items):
            functions.update(part.declares)
    used: set[str] = set()
    pending = [part for at in wanted for part in read[at].parts]
    while pending:
        part = pending.pop()
        if part.calls_indirectly or not functions.isdisjoint(part.addresses):
            return set(skimmed)  # It may call any function whose address is taken anywhere.
        pending += (each for name in part.uses - used for each in declaring.get(name, ()))
        used |= part.uses
    return needed | {at for at, each in skimmed.items() if each.callee in used}


def _ends_in_settings(piece: Piece) -> bool:
    ends = (part.end for part in piece.parts if any(isinstance(i, Function) for i in part.items))
    return bool(piece.comments) and piece.comments[-1].start >= max(ends, default=0)
