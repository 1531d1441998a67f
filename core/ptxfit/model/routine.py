"""The machine code of one function as a graph: its loops, and what wrote each register."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter

from ptxfit.registers.flow import Block
from ptxfit.registers.structure import innermost_loops, predecessors_of
from ptxfit.sass.listing import Instruction


class Routine:
    """Numbers are indexes of its instructions."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.instructions = instructions
        self._blocks = [Block(at, at + 1, self._following(at)) for at in range(len(instructions))]

    def index_of(self, instruction: Instruction) -> int:
        return bisect_left(self.instructions, instruction.offset, key=attrgetter("offset"))

    @cached_property
    def loops(self) -> dict[int, int]:
        """For each instruction in a loop, the head of the innermost."""
        return innermost_loops(self._blocks)

    def writers_before(self, at: int, registers: int) -> Iterator[tuple[int, int]]:
        """Yield each instruction whose result can reach this one, with the registers of that.

        Registers are bits. A guarded write lets earlier ones through.
        """
        sought = dict[int, int]()
        pending = [(each, registers) for each in self._predecessors[at]]
        while pending:
            at, wanted = pending.pop()
            if not (wanted := wanted & ~sought.get(at, 0)):
                continue
            sought[at] = sought.get(at, 0) | wanted
            instruction = self.instructions[at]
            if written := wanted & instruction.marks.written:
                yield at, written
            if not instruction.text.startswith("@"):
                wanted &= ~written
            pending += ((each, wanted) for each in self._predecessors[at])

    @cached_property
    def _predecessors(self) -> list[list[int]]:
        return predecessors_of(self._blocks)

    def _following(self, at: int) -> tuple[int, ...]:
        jumps = self.instructions[at].jumps
        targets = (at + each for each in ((1,) if jumps is None else jumps))
        return tuple(each for each in targets if 0 <= each < len(self.instructions))
