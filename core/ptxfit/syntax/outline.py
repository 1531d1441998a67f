"""Cuts a file into pieces that parse on their own, and repairs the cuts after an edit.

A piece starts at a function's header, with the comments above it, and runs to the next one.
Braces play no part, so an unclosed one cannot take the kernels after it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from ptxfit.syntax.formats import foreign_format
from ptxfit.syntax.macros import Macros, find_macros
from ptxfit.syntax.scanning import LINKAGES, end_of, line_comment_before, scan_past_line_comments

_BODY_OR_END = re.compile(r"[{;]|//[^\r\n]*+")
_PRAGMA_END = re.compile(r"\s*+;")
# A cut depends on the text just after it, so a change may move the cuts of this many pieces back.
_PIECES_IN_DOUBT = 2


@dataclass(frozen=True, slots=True)
class Outline:
    pieces: tuple[str, ...]
    """Joined, these are the file."""
    macros: Macros
    has_unclosed_comment: bool = False
    foreign_format: str | None = None
    """Why the file is not read as PTX. Then it has no pieces."""


def outline_of(text: str, previous: Outline | None = None) -> Outline:
    """With the outline of an earlier text, only the part that differs is scanned."""
    if (refusal := foreign_format(text)) is not None:
        return Outline((), Macros(), foreign_format=refusal)
    # A `*/` typed anywhere below an unclosed comment changes all that lies between.
    old = () if previous is None or previous.has_unclosed_comment else previous.pieces
    pieces = list(old[: max(0, _count_same_at_start(text, old) - _PIECES_IN_DOUBT)])
    start = sum(map(len, pieces))
    unchanged_tails = _same_at_end(text, old)
    finder = _CutFinder(text, start)
    for cut in finder.cuts():
        if cut > start:
            pieces.append(text[start:cut])
            start = cut
            if cut in unchanged_tails and not finder.saw_unclosed_comment:
                pieces += old[unchanged_tails[cut] :]
                break
    else:
        pieces.append(text[start:])
    return Outline(tuple(pieces), find_macros(text), finder.saw_unclosed_comment)


def _count_same_at_start(text: str, pieces: tuple[str, ...]) -> int:
    starts = accumulate(map(len, pieces), initial=0)
    for index, (piece, start) in enumerate(zip(pieces, starts, strict=False)):
        if not text.startswith(piece, start):
            return index
    return len(pieces)


def _same_at_end(text: str, pieces: tuple[str, ...]) -> dict[int, int]:
    """For each offset from which `text` is a tail of `pieces`, the index of that tail."""
    tails: dict[int, int] = {}
    end = len(text)
    for index in range(len(pieces) - 1, 0, -1):
        if not text.endswith(pieces[index], 0, end):
            break
        end -= len(pieces[index])
        tails[end] = index
    return tails


class _CutFinder:
    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self._start = start
        self._comments: list[tuple[int, int]] = []
        """Those in `/* */` since the floor."""
        self._floor = start
        self.saw_unclosed_comment = False

    def cuts(self) -> Iterator[int]:
        """A `.func` starts a piece only if it has a body: a prototype may stand inside a kernel."""
        text = self._text
        undecided: int | None = None
        code_start = self._start
        for kind, start, end in scan_past_line_comments(text, self._start):
            if undecided is not None and (mark := _body_or_end(text, code_start, start)):
                if mark == "{":
                    yield undecided
                undecided = None
            code_start = end
            if kind == "keyword":
                undecided = None
                if text.startswith(".func", start):
                    undecided = self._with_preamble(start)
                else:
                    yield self._with_preamble(start)
            elif kind == "comment":
                self._comments.append((start, end))
            else:
                self._floor = end
                self._comments.clear()
                self.saw_unclosed_comment |= kind == "unclosed"
                if kind == "string":
                    code_start = end_of(_PRAGMA_END, text, end)
        if undecided is not None and _body_or_end(text, code_start, len(text)) == "{":
            yield undecided

    def _with_preamble(self, position: int) -> int:
        """Step back over the linkage, the comments and the blank space above a keyword."""
        text, comments = self._text, self._comments
        while position > self._floor:
            floor = comments[-1][1] if comments else self._floor
            if position == floor:
                position = comments.pop()[0]
            elif text[position - 1] in "\r\n":
                comment = line_comment_before(text, floor, position - 1)
                position = comment if comment >= 0 else position - 1
            elif text[position - 1] in " \t":
                position -= 1
            elif text.endswith(LINKAGES, floor, position):
                position = text.rindex(".", floor, position)
            else:
                break
        return position


def _body_or_end(text: str, start: int, end: int) -> str | None:
    """The first `{` or `;` that is in no `//` comment."""
    marks = (found[0] for found in _BODY_OR_END.finditer(text, start, end))
    return next((mark for mark in marks if mark in "{;"), None)
