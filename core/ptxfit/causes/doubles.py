"""Finds floats that are widened to double, computed with, and narrowed again.

Each narrowing is followed back to where its value came from. A double that is loaded, passed in,
taken from another thread or carried round a loop shows that the author means to use doubles.
"""

import re
from typing import NamedTuple

from ptxfit.causes.operands import (
    address_of,
    calls_by_parameter,
    is_of_the_math_library,
    values_read_by,
)
from ptxfit.grouping import grouped
from ptxfit.registers.flow import Block
from ptxfit.registers.structure import innermost_loops
from ptxfit.syntax.tree import Body, Instruction, Symbol

_DOUBLE_CONSTANT = re.compile(r"\b0[dD](?![08]0{15})[0-9A-Fa-f]{16}\b")
_FROM_ELSEWHERE = frozenset(("ldu", "atom", "shfl", "tex", "tld4", "suld", "mma", "wmma"))
_COMPUTES_NOTHING = frozenset(("mov", "selp", "ld", "st"))
# The longest of CUDA's mathematical functions is a small part of this.
_MOST_STEPS = 5000
_MOST_NARROWINGS = 256


class Widening(NamedTuple):
    """Offsets of instructions."""

    start: int
    end: int
    """Of the first that widens."""
    steps: tuple[int, ...]
    """Of the one that narrows, and then of all that widen or compute in double on the way."""
    has_a_constant: bool


def widenings_in(body: Body, blocks: list[Block], text: str) -> tuple[Widening, ...]:
    instructions = body.instructions
    reachable = [at for each in blocks for at in range(each.start, each.end)]
    narrowings = [at for at in reachable if _converts(instructions[at], "f32", "f64")]
    if not narrowings:
        return ()
    origins = _Origins(instructions, reachable, innermost_loops(blocks))
    found = []
    for narrowing in narrowings[:_MOST_NARROWINGS]:
        steps = [instructions[at] for at in sorted(origins.of(narrowing) or ())]
        widenings = [each for each in steps if _converts(each, "f64", "f32")]
        doubles = [each for each in steps if _computes_in_double(each)]
        if widenings and doubles:
            has_a_constant = any(_DOUBLE_CONSTANT.search(text, e.start, e.end) for e in steps)
            starts = (each.start for each in (instructions[narrowing], *widenings, *doubles))
            found.append(Widening(widenings[0].start, widenings[0].end, (*starts,), has_a_constant))
    return tuple(found)


def _converts(instruction: Instruction, to: str, of: str) -> bool:
    return instruction.opcode.name == "cvt" and instruction.opcode.modifiers[-2:] == (to, of)


def _computes_in_double(instruction: Instruction) -> bool:
    name, modifiers = instruction.opcode.name, instruction.opcode.modifiers
    is_a_conversion = name == "cvt" and modifiers[-2:] != ("f64", "f64")
    is_arithmetic = "f64" in modifiers and name not in _COMPUTES_NOTHING and not is_a_conversion
    return is_arithmetic or name == "call"


class _Origins:
    def __init__(
        self, instructions: list[Instruction], reachable: list[int], loops: dict[int, int]
    ) -> None:
        self._instructions, self._loops = instructions, loops
        self._calls = calls_by_parameter(instructions)
        self._writers = grouped((each, at) for at in reachable for each in self._results_of(at))

    def of(self, narrowing: int) -> set[int] | None:
        """Return the instructions that its value comes from, or None if a double is meant."""
        steps, pending = set[int](), values_read_by(self._instructions[narrowing])
        seen = set(pending)
        while pending:
            writers = self._writers.get(pending.pop(), [])
            is_carried = len({self._loops.get(at) for at in writers}) > 1
            for at in writers:
                sources = self._sources_of(self._instructions[at])
                if sources is None or len(steps) > _MOST_STEPS:
                    return None
                if is_carried and "f64" in self._instructions[at].opcode.modifiers:
                    return None
                steps.add(at)
                pending += set(sources) - seen
                seen.update(sources)
        return steps

    def _results_of(self, at: int) -> tuple[Symbol, ...]:
        instruction = self._instructions[at]
        parameter = address_of(instruction) if instruction.opcode.name == "st" else None
        return (parameter,) if parameter and parameter in self._calls else instruction.written()

    def _sources_of(self, instruction: Instruction) -> list[Symbol] | None:
        name, modifiers = instruction.opcode.name, instruction.opcode.modifiers
        if name == "cvt" and modifiers[-2:-1] == ("f64",) and modifiers[-1] != "f64":
            return []
        if name == "call":
            arguments = instruction.operands[-1].symbols
            return list(arguments) if is_of_the_math_library(instruction.callee()) else None
        if name == "ld":
            address = address_of(instruction)
            if address is not None and address in self._calls:
                return [address]
            is_a_double = "f64" in modifiers or "b64" in modifiers
            return None if is_a_double and not self._is_in_a_table(address) else []
        if name in _FROM_ELSEWHERE:
            return None
        return [each for each in values_read_by(instruction) if not _is_a_predicate(each)]

    def _is_in_a_table(self, address: Symbol | None, depth: int = 4) -> bool:
        """Return whether it points at the coefficients of a mathematical function."""
        if address is None or is_of_the_math_library(address):
            return address is not None
        writers = (self._instructions[at] for at in self._writers.get(address, ()) if depth)
        sources = (each for writer in writers for each in values_read_by(writer))
        return any(self._is_in_a_table(each, depth - 1) for each in sources)


def _is_a_predicate(symbol: Symbol) -> bool:
    return symbol.variable is not None and symbol.variable.type == "pred"
