"""The paths that one thread can take through a function, where its index decides the branches.

Only a register with one unguarded write is followed. Any other branch may go either way.
"""

import operator
from collections.abc import Callable, Sequence

from ptxfit.grouping import grouped
from ptxfit.registers.flow import Block
from ptxfit.syntax.tree import Body, Instruction, Operand, Symbol

_LONGEST_CHAIN = 32
_WIDTHS = {f"{kind}{bits}": bits for kind in "bsu" for bits in (16, 32, 64)} | {"pred": 1}
_COMPARISONS: dict[str, Callable[[int, int], int]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_COMPARISONS |= {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
_OPERATIONS: dict[tuple[str, int], Callable[..., int | None]] = {
    ("mov", 1): operator.pos,
    ("cvt", 1): operator.pos,
    ("not", 1): operator.invert,
    ("add", 2): operator.add,
    ("sub", 2): operator.sub,
    ("mul", 2): operator.mul,
    ("div", 2): lambda a, b: a // b if a >= 0 < b else None,
    ("rem", 2): lambda a, b: a % b if a >= 0 < b else None,
    ("and", 2): operator.and_,
    ("or", 2): operator.or_,
    ("xor", 2): operator.xor,
    ("shl", 2): lambda a, b: a << b if 0 <= b < 64 else None,
    ("shr", 2): lambda a, b: a >> b if b >= 0 else None,
    ("mad", 3): lambda a, b, c: a * b + c,
    ("bfe", 3): lambda a, at, bits: a >> at & 2**bits - 1 if 0 <= at | bits < 64 else None,
    ("selp", 3): lambda a, b, is_first: a if is_first else b,
}
_HARMLESS = frozenset(("lo", "sync", "idx", *_WIDTHS))


class ThreadPaths:
    """For the first lane of a warp."""

    def __init__(self, body: Body, blocks: Sequence[Block]) -> None:
        self._instructions, self._blocks = body.instructions, blocks
        self._writers = grouped((s, each) for each in body.instructions for s in each.written())
        self._values: dict[tuple[Symbol, int], int | None] = {}

    def runs(self, instruction: Instruction, thread: int) -> bool | None:
        """Return whether its guard lets this thread run it; None if that is not known."""
        if instruction.guard is None:
            return True
        value = self._value_of(instruction.guard, thread, 0)
        return None if value is None else bool(value) != instruction.is_negated

    def successors(self, index: int, thread: int) -> tuple[int | None, ...]:
        """Return the blocks that can follow this one. None stands for the function's return."""
        block = self._blocks[index]
        last, following = self._instructions[block.end - 1], list[int | None](block.successors)
        if last.opcode.name in ("ret", "exit"):
            runs = self.runs(last, thread)
            return (None,) if runs else (*following, None) if runs is None else (*following,)
        if last.opcode.name == "bra" and len(following) == 2:
            runs = self.runs(last, thread)
            return (*following,) if runs is None else (following[0 if runs else 1],)
        return (*following,) if following or last.opcode.name == "trap" else (None,)

    def _value_of(self, symbol: Symbol, thread: int, depth: int) -> int | None:
        if (symbol, thread) not in self._values:
            self._values[symbol, thread] = None  # A value that depends on itself varies.
            writers = self._writers.get(symbol, ())
            if len(writers) == 1 and writers[0].guard is None and depth < _LONGEST_CHAIN:
                is_first = writers[0].written()[0] is symbol
                result = self._result(writers[0], thread, depth + 1) if is_first else None
                self._values[symbol, thread] = result
        return self._values[symbol, thread]

    def _result(self, instruction: Instruction, thread: int, depth: int) -> int | None:
        name, modifiers = instruction.opcode.name, instruction.opcode.modifiers
        comparison = _COMPARISONS.get(modifiers[0]) if name == "setp" and modifiers else None
        types = [each for each in modifiers if each in _WIDTHS]
        if not types or not _HARMLESS.issuperset(modifiers[bool(comparison) :]):
            return None
        sources = instruction.operands[1:]
        if name == "shfl" and "idx" in modifiers and len(sources) > 1:
            # This is how a warp's index is made uniform: each lane takes the first lane's.
            is_first_lane = self._operand(sources[1], thread, depth) == 0
            return self._operand(sources[0], thread, depth) if is_first_lane else None
        operation = _OPERATIONS.get((name, len(sources)), comparison if len(sources) == 2 else None)
        if operation is None:
            return None
        values = [self._operand(each, thread, depth) for each in sources]
        known = [_as_type(each, types[-1]) for each in values if each is not None]
        result = operation(*known) if len(known) == len(values) else None
        return result if result is None or comparison else _as_type(result, types[0])

    def _operand(self, operand: Operand, thread: int, depth: int) -> int | None:
        if operand.kind == "name":
            return self._value_of(operand.symbols[0], thread, depth)
        is_the_index = operand.component == "x" and operand.symbols[0].name == "%tid"
        return thread if is_the_index else operand.value


def _as_type(value: int, name: str) -> int:
    half = 1 << _WIDTHS[name] - 1
    return (value + half) % (2 * half) - half if name[0] == "s" else value % (2 * half)
