"""A place in a program, with the module, function and block that it is in."""

from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

from ptxfit.navigation.words import Statements, Word, statements_of
from ptxfit.syntax.program import Placed, Program, Unit
from ptxfit.syntax.tree import Block, Function


class Place(NamedTuple):
    program: Program
    placed: Placed
    offset: int

    @property
    def statements(self) -> Statements:
        return statements_of(self.placed.piece)

    @property
    def word(self) -> Word | None:
        return self.statements.word_at(self.offset)

    @property
    def unit(self) -> Unit:
        first, *later = self.program.units
        if not later:
            return first
        position = self.placed.position(self.offset)
        return next((each for each in reversed(later) if each.parts[0].span[:2] <= position), first)

    @property
    def function(self) -> Function | None:
        return function_at(self.statements, self.offset)

    @property
    def block(self) -> Block | None:
        function = self.function
        return None if function is None else block_at(function, self.offset)


def place_at(program: Program, line: int, column: int) -> Place | None:
    """None in a file that is not PTX."""
    index = bisect_right(program.pieces, (line, column), key=lambda each: each[0][1:]) - 1
    if index < 0:
        return None
    placed = program.pieces[index][0]
    return Place(program, placed, min(placed.offset(line, column), len(placed.piece.text)))


def function_at(statements: Statements, offset: int) -> Function | None:
    for function in statements.functions.values():
        if _holds(function.blocks[0], offset):
            return function
    return None


def block_at(function: Function, offset: int) -> Block:
    """The innermost."""
    block = function.blocks[max(bisect_right(_starts_of_blocks(function), offset) - 1, 0)]
    while block.parent is not None and not _holds(block, offset):
        block = block.parent
    return block


def _holds(block: Block, offset: int) -> bool:
    return block.start <= offset < block.end


@lru_cache(maxsize=8)
def _starts_of_blocks(function: Function) -> list[int]:
    return [block.start for block in function.blocks]
