"""The least of a module that gives a kernel the figures it has in the whole.

That is the kernel, what it names, and the module's header and variables. Two kinds of kernel need
the whole module. How ptxas builds a function whose address is taken depends on the other kernels,
even those that never call it. And a debug target needs its sections, which name every function.
"""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ptxfit.findings import Span
from ptxfit.syntax.parts import bare, code_for_ptxas, fingerprint
from ptxfit.syntax.program import Placed, PlacedPart, Unit
from ptxfit.syntax.tree import Function, Variable


class Edit(NamedTuple):
    """New text for a stretch of a function's piece."""

    function: Function
    start: int
    end: int
    text: str


class _Common(NamedTuple):
    indexes: list[int]
    fingerprint: bytes
    is_broken: bool


@dataclass(frozen=True, eq=False)
class Excerpt:
    unit: Unit
    common: _Common
    own: list[int]
    """Indexes of the unit's parts, in order."""
    edit: Edit | None = None

    @property
    def parts(self) -> list[PlacedPart]:
        return [self.unit.parts[index] for index in sorted([*self.common.indexes, *self.own])]

    @property
    def code_size(self) -> int:
        """The characters of its functions, which is what takes the tools their time."""
        parts = (self.unit.parts[index].part for index in self.own)
        return sum(each.end - each.start for each in parts if each.reach != "debug")

    @cached_property
    def is_broken(self) -> bool:
        parts = self.unit.parts
        return self.common.is_broken or any(parts[index].part.is_broken for index in self.own)

    @cached_property
    def fingerprint(self) -> str:
        whole = hashlib.blake2b(self.common.fingerprint, digest_size=20)
        for index in self.own:
            each = self.unit.parts[index]
            if self.unit.is_debug:
                own = self._text_of(each).encode(errors="replace")
            elif self._edit_of(each) is not None:
                own = fingerprint(self._code_of(each))
            else:
                own = each.fingerprint
            # A name must be declared before its use, so the order counts.
            whole.update(b"%d %s" % (bisect_left(self.common.indexes, index), own))
        return whole.hexdigest()

    def edited(self, edit: Edit) -> "Excerpt":
        return replace(self, edit=edit)

    def text(self) -> str:
        """With no comment, byte-order mark or NUL, any of which ptxas may refuse."""
        return "".join(f"{text}\n" for each in self.parts if (text := bare(self._code_of(each))))

    def span_of(self, line: int) -> Span | None:
        """Where a line of `text` stands in the file."""
        found = self.place_of(line)
        return found and found[0].span(found[1], found[2])

    def text_of(self, line: int) -> str:
        """A line of `text`, as the file has it."""
        found = self.place_of(line)
        return found[0].piece.text[found[1] : found[2]] if found else ""

    def place_of(self, line: int) -> tuple[Placed, int, int] | None:
        """The piece that has a line of `text`, and where in it the line starts and ends."""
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

    def _code_of(self, each: PlacedPart) -> str:
        return code_for_ptxas(self._text_of(each), self.unit.is_debug)

    def _text_of(self, each: PlacedPart) -> str:
        text, start, end = each.placed.piece.text, each.part.start, each.part.end
        if (edit := self._edit_of(each)) is None:
            return text[start:end]
        return text[start : edit.start] + edit.text + text[edit.end : end]

    def _edit_of(self, each: PlacedPart) -> Edit | None:
        return self.edit if self.edit and self.edit.function in each.part.items else None


class Excerpts:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._declaring: dict[str, list[int]] = {}
        for index, (_, part) in enumerate(unit.parts):
            for name in part.declares:
                self._declaring.setdefault(name, []).append(index)
        for_all = ("all", "newer") if unit.is_newer_than_our_tables else ("all",)
        roots = [index for index, each in enumerate(unit.parts) if each.part.reach in for_all]
        self._common_indexes = self._reached_from(roots)
        indexes = sorted(self._common_indexes)
        parts = [unit.parts[index] for index in indexes]
        digest = hashlib.blake2b(b"".join(each.fingerprint for each in parts)).digest()
        self._common = _Common(indexes, digest, any(each.part.is_broken for each in parts))

    def of_kernel(self, name: str) -> Excerpt:
        reached = self._reached_by_kernel[name]
        is_entangled = not self._by_address.isdisjoint(reached - self._common_indexes)
        return self._whole if is_entangled or self._unit.is_debug else self._excerpt(reached)

    def of_the_rest(self) -> Excerpt | None:
        """The functions that no kernel uses, so that ptxas can check them too."""
        if self._unit.is_debug and self._reached_by_kernel:
            return None
        used = self._common_indexes.union(*self._reached_by_kernel.values())
        rest = [
            index
            for index, (_, part) in enumerate(self._unit.parts)
            if index not in used and any(isinstance(item, Function) for item in part.items)
        ]
        if not rest:
            return None
        return self._whole if self._unit.is_debug else self._excerpt(self._reached_from(rest))

    @cached_property
    def _reached_by_kernel(self) -> dict[str, set[int]]:
        kernels = (each for each in self._functions() if each.is_kernel)
        return {each.name: self._reached_from(self._declaring[each.name]) for each in kernels}

    @cached_property
    def _by_address(self) -> set[int]:
        """The parts that take a function's address or call through one, and all that those get."""
        names: set[str] = set()
        takers: set[int] = set()
        for index, (_, part) in enumerate(self._unit.parts):
            taken = {name for item in part.items for name in _addresses_in(item)}
            taken &= self._unit.functions.keys()
            names |= taken
            if taken or part.calls_indirectly:
                takers.add(index)
        return takers | self._reached_from(i for name in names for i in self._declaring[name])

    @cached_property
    def _whole(self) -> Excerpt:
        is_debug, parts = self._unit.is_debug, enumerate(self._unit.parts)
        return self._excerpt(
            {i for i, (_, part) in parts if (is_debug if part.reach == "debug" else part.items)}
        )

    def _excerpt(self, indexes: set[int]) -> Excerpt:
        return Excerpt(self._unit, self._common, sorted(indexes - self._common_indexes))

    def _functions(self) -> Iterator[Function]:
        items = (item for _, part in self._unit.parts for item in part.items)
        return (item for item in items if isinstance(item, Function))

    def _reached_from(self, roots: Iterable[int]) -> set[int]:
        reached = set(roots)
        pending = list(reached)
        while pending:
            for name in self._unit.parts[pending.pop()].part.uses:
                found = [each for each in self._declaring.get(name, ()) if each not in reached]
                reached.update(found)
                pending += found
        return reached


def _addresses_in(item: object) -> Iterable[str]:
    if isinstance(item, Function):
        return item.addresses_taken
    return item.initializer_names if isinstance(item, Variable) else ()
