"""Parts of a module as one text for ptxas, and the way back from its lines to the file's."""

import hashlib
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ptxfit.findings import Span
from ptxfit.syntax.parts import bare, code_for_ptxas, fingerprint
from ptxfit.syntax.program import Placed, PlacedPart, Unit
from ptxfit.syntax.tree import Function


class Edit(NamedTuple):
    """New text for a stretch of a function's piece."""

    function: Function
    start: int
    end: int
    text: str


class Selection(NamedTuple):
    """Some of a unit's parts, by their indexes in ascending order."""

    indexes: list[int]
    fingerprint: str
    is_broken: bool


@dataclass(eq=False)
class Excerpt:
    unit: Unit
    shared: tuple[Selection, ...]
    """The parts that other excerpts have too: the module's header, and perhaps callees."""
    own: Selection
    """The other parts. Its fingerprint, and whether it is broken, stand for the whole excerpt."""
    edit: Edit | None = None

    @staticmethod
    def of(
        unit: Unit, shared: tuple[Selection, ...], own: list[int], edit: Edit | None = None
    ) -> "Excerpt":
        excerpt = Excerpt(unit, shared, shared[0], edit)
        whole = hashlib.blake2b("".join([e.fingerprint for e in shared]).encode(), digest_size=20)
        for index in own:
            # A name must be declared before its use, so the order counts.
            for selection in shared:
                whole.update(b"%d " % bisect_left(selection.indexes, index))
            whole.update(excerpt._fingerprint_of(unit.parts[index]))
        is_broken = any(each.is_broken for each in shared)
        is_broken |= any(unit.parts[index].part.is_broken for index in own)
        excerpt.own = Selection(own, whole.hexdigest(), is_broken)
        return excerpt

    @property
    def parts(self) -> list[PlacedPart]:
        selections = (*self.shared, self.own)
        return [self.unit.parts[at] for at in sorted(at for s in selections for at in s.indexes)]

    @property
    def code_size(self) -> int:
        """The characters of its functions, which is what takes the tools their time."""
        selections = (*self.shared[1:], self.own)
        parts = (self.unit.parts[at].part for each in selections for at in each.indexes)
        return sum(each.end - each.start for each in parts if each.reach != "debug")

    @property
    def is_broken(self) -> bool:
        return self.own.is_broken

    @property
    def is_past_a_limit(self) -> bool:
        return any(
            problem.is_past_a_limit and part.start <= problem.start < part.end
            for placed, part in self.parts
            if part.is_broken
            for problem in placed.piece.problems
        )

    @property
    def fingerprint(self) -> str:
        return self.own.fingerprint

    def edited(self, edit: Edit) -> "Excerpt":
        return Excerpt.of(self.unit, self.shared, self.own.indexes, edit)

    def text(self) -> str:
        """Return the text with no comment, byte-order mark or NUL, which ptxas may refuse."""
        return "".join(f"{text}\n" for each in self.parts if (text := bare(self._code_of(each))))

    def span_of(self, line: int) -> Span | None:
        """Return where a line of `text` stands in the file."""
        found = self.place_of(line)
        return found and found[0].span(found[1], found[2])

    def text_of(self, line: int) -> str:
        """Return a line of `text`, as the file has it."""
        found = self.place_of(line)
        return found[0].piece.text[found[1] : found[2]] if found else ""

    def place_of(self, line: int) -> tuple[Placed, int, int] | None:
        """Return the piece that has a line of `text`, and the offsets of that line in it."""
        firsts, parts = self._line_table
        if not 1 <= line < firsts[-1]:
            return None
        index = bisect_right(firsts, line) - 1
        placed, lines = parts[index]
        return placed, *lines[line - firsts[index]]

    @cached_property
    def _line_table(self) -> tuple[list[int], list[tuple[Placed, list[tuple[int, int]]]]]:
        """The first line of each part and the line after the last, then each part's lines."""
        is_debug = self.unit.is_debug
        parts = [(placed, placed.piece.bare_lines(part, is_debug)) for placed, part in self.parts]
        return list(accumulate((len(lines) for _, lines in parts), initial=1)), parts

    def _fingerprint_of(self, each: PlacedPart) -> bytes:
        if self.unit.is_debug:
            return self._text_of(each).encode(errors="replace")
        return each.fingerprint if self._edit_of(each) is None else fingerprint(self._code_of(each))

    def _code_of(self, each: PlacedPart) -> str:
        return code_for_ptxas(self._text_of(each), self.unit.is_debug)

    def _text_of(self, each: PlacedPart) -> str:
        text, start, end = each.placed.piece.text, each.part.start, each.part.end
        if (edit := self._edit_of(each)) is None:
            return text[start:end]
        return text[start : edit.start] + edit.text + text[edit.end : end]

    def _edit_of(self, each: PlacedPart) -> Edit | None:
        return self.edit if self.edit and self.edit.function in each.part.items else None
