"""What a function keeps in `.local` memory, and what keeps each object from registers.

Pointers are followed from each variable with no regard to the order of the instructions. Compilers
write nearly every register once, so little is lost.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from ptxfit.causes.operands import (
    address_of,
    calls_by_parameter,
    is_of_the_math_library,
    values_read_by,
)
from ptxfit.grouping import grouped
from ptxfit.registers.flow import Block
from ptxfit.registers.structure import innermost_loops
from ptxfit.syntax.tree import Body, Function, Instruction, Symbol, Variable

StackCause = Literal["index", "parameter", "call", "other", "library"]
"""`library`: it is for the arguments of `printf`, or the slow path of `sinf` and its like."""

# LLVM puts all of a function's objects into one variable of this name.
_FRAME = "__local_depot"
_PRINTF = "vprintf"
_MOVES_A_POINTER = frozenset(("mov", "cvta", "cvt", "add", "sub", "or", "and", "mad", "selp"))
_REPACKS = frozenset(("mov", "cvt", "prmt", "bfi"))
_ADDS = frozenset(("add", "sub", "or", "mad"))
_LARGEST_PADDING = 15
_LARGEST_OF_A_SLOW_PATH = 64
_MOST_ACCESSES = 16
# How an address varies. Compilers also step through an array of their own accord, as to clear it.
_CONSTANT, _STEPPED, _INDEXED = range(3)


class Access(NamedTuple):
    start: int
    end: int
    is_a_store: bool


class StackObject(NamedTuple):
    cause: StackCause
    size: int
    variable: Variable
    offset: int
    """In the variable."""
    accesses: tuple[Access, ...]
    """Those that show the cause, the most telling first."""
    parameter: Variable | None = None
    """The kernel's parameter that it is a copy of."""
    parameter_index: int = 0
    callee: str | None = None
    """The function that gets its address."""
    argument: tuple[int, int] = (0, 0)
    """Which of that function's arguments the address is, and how many there are."""


class _Target(NamedTuple):
    symbol: Symbol
    offset: int | None = 0
    """None for a frame as a whole."""


def stack_objects_of(
    function: Function, body: Body, blocks: list[Block]
) -> tuple[StackObject, ...]:
    if not any(each.space == "local" for block in function.blocks for each in block.variables):
        return ()
    return tuple(_Frame(body, blocks, function.is_kernel).objects())


class _Frame:
    def __init__(self, body: Body, blocks: list[Block], is_kernel: bool) -> None:
        self._instructions = instructions = body.instructions
        self._parameters = body.parameters if is_kernel else []
        self._blocks = {at: each for each in blocks for at in range(each.start, each.end)}
        self._loops = innermost_loops(blocks)
        self._writers = grouped((s, each) for each in instructions for s in each.written())
        self._calls = calls_by_parameter(instructions)
        self._targets: dict[Symbol, dict[_Target, int]] = {}
        """What each name may point into, and how that address varies."""
        self._follow_pointers()

    def objects(self) -> Iterator[StackObject]:
        accesses: dict[_Target, list[tuple[int, int]]] = {}
        handed_on: dict[_Target, list[int]] = {}
        for at in self._blocks:
            instruction = self._instructions[at]
            for target, variation in self._targets_of(address_of(instruction)).items():
                accesses.setdefault(target, []).append((at, variation))
            for value in values_read_by(instruction) if instruction.opcode.name == "st" else ():
                for target in self._targets_of(value):
                    handed_on.setdefault(target, []).append(at)
        with_tables = {
            self._blocks[at]
            for target, own in accesses.items()
            if is_of_the_math_library(target.symbol)
            for at, _ in own
        }
        varying = (key for key, own in accesses.items() if any(how for _, how in own))
        printed = {key for key, own in handed_on.items() if all(map(self._is_for_printf, own))}
        for parts, variable, size in self._extents({*varying, *handed_on}, {*accesses}):
            target, own = parts[0], [each for part in parts for each in accesses.get(part, ())]
            found = StackObject("other", size, variable, target.offset or 0, ())
            is_beside_a_table = any(self._blocks[at] in with_tables for at, _ in own)
            holders = [self._targets_of(self._address_at(at)) for at in handed_on.get(target, ())]
            is_printed = bool(holders) and all(each and each.keys() <= printed for each in holders)
            if is_printed or (is_beside_a_table and size <= _LARGEST_OF_A_SLOW_PATH):
                yield found._replace(cause="library")
            else:
                yield self._with_its_cause(found, own, handed_on.get(target, []))

    def _with_its_cause(
        self, found: StackObject, accesses: list[tuple[int, int]], handed_on: list[int]
    ) -> StackObject:
        callees = {at: call.callee() for at in handed_on if (call := self._call_given(at))}
        theirs = {at: each for at, each in callees.items() if not _is_of_a_library(each)}
        stores = [at for at, _ in accesses if self._instructions[at].opcode.name == "st"]
        if (parameter := self._parameter_copied_by(stores, found.size)) is not None:
            index = self._parameters.index(parameter)
            found = found._replace(parameter=parameter, parameter_index=index)
            accesses = [each for each in accesses if each[0] not in stores]
        ranked = sorted(accesses, key=lambda each: (-each[1], each[0] not in self._loops))
        blamed = [at for at, variation in ranked if variation != _CONSTANT]
        cause: StackCause = "index"
        if theirs and not (ranked and ranked[0][1] == _INDEXED):
            cause, blamed = "call", list(theirs)
            callee = theirs[blamed[0]]
            name = callee.name if callee and not callee.variable else None
            found = found._replace(callee=name, argument=self._argument_set_by(blamed[0]))
        elif callees and not blamed:
            cause = "library"
        elif not blamed:
            cause, blamed = "other", [*handed_on, *(at for at, _ in ranked)]
        shown = (self._instructions[at] for at in blamed[:_MOST_ACCESSES])
        return found._replace(
            cause="parameter" if parameter is not None and cause != "library" else cause,
            accesses=tuple(Access(e.start, e.end, e.opcode.name == "st") for e in shown),
        )

    def _address_at(self, at: int) -> Symbol | None:
        return address_of(self._instructions[at])

    def _call_given(self, store: int) -> Instruction | None:
        """Return the call that a store passes its value to, if it is a `st.param`."""
        slot = self._address_at(store)
        return self._calls.get(slot) if slot else None

    def _is_for_printf(self, store: int) -> bool:
        callee = call.callee() if (call := self._call_given(store)) else None
        return callee is not None and callee.name == _PRINTF

    def _argument_set_by(self, store: int) -> tuple[int, int]:
        call, slot = self._call_given(store), self._address_at(store)
        lists = (each.symbols for each in call.operands if slot in each.symbols) if call else ()
        return next(((each.index(slot), len(each)) for each in lists), (0, 0))

    def _parameter_copied_by(self, stores: list[int], size: int) -> Variable | None:
        """Return the parameter that fills the whole object, if nothing else is stored in it."""
        values = (each for at in stores for each in values_read_by(self._instructions[at]))
        if not all(values_read_by(self._instructions[at]) for at in stores):
            return None
        sources, pending = set[Variable | None](), list(dict.fromkeys(values))
        seen = set(pending)
        while pending and None not in sources:
            for writer in self._writers.get(pending.pop(), ()):
                fresh = set(values_read_by(writer)) - seen
                if writer.opcode.name in _REPACKS and values_read_by(writer):
                    seen |= fresh
                    pending += fresh
                else:
                    targets = self._targets_of(address_of(writer))
                    sources |= {each.symbol.variable for each in targets} or {None}
        whole = (each for each in self._parameters if 0 <= size - each.size <= _LARGEST_PADDING)
        return next((each for each in whole if sources == {each}), None)

    def _extents(
        self, starts: set[_Target], accessed: set[_Target]
    ) -> Iterator[tuple[list[_Target], Variable, int]]:
        """Yield each local object: the targets in it, its variable and its size.

        In a frame, one ends where the next starts. An address that is only used as it is may be
        that of an element, so it starts none.
        """
        known = (each for each in starts | accessed if each.offset is not None)
        for symbol, targets in grouped((each.symbol, each) for each in known).items():
            if (variable := symbol.variable) is not None and variable.space == "local":
                objects: list[list[_Target]] = []
                for each in sorted(targets, key=lambda each: each.offset or 0):
                    if each in starts or not objects:
                        objects.append([])
                    objects[-1].append(each)
                offsets = pairwise([*(own[0].offset or 0 for own in objects), variable.size])
                for own, (start, end) in zip(objects, offsets, strict=True):
                    yield own, variable, end - start

    def _targets_of(self, symbol: Symbol | None) -> dict[_Target, int]:
        if symbol is None:
            return {}
        variable = symbol.variable
        if variable is not None and variable.space == "local":
            return {_Target(symbol, None if variable.name.startswith(_FRAME) else 0): _CONSTANT}
        is_a_structure = variable and variable.space == "param" and variable.elements != 1
        if is_a_structure or is_of_the_math_library(symbol):
            return {_Target(symbol): _CONSTANT}
        return self._targets.get(symbol, {})

    def _follow_pointers(self) -> None:
        movers = [each for each in self._instructions if each.opcode.name in _MOVES_A_POINTER]
        readers = grouped((symbol, each) for each in movers for symbol in values_read_by(each))
        pending = [symbol for symbol in readers if self._targets_of(symbol)]
        self._targets |= {symbol: self._targets_of(symbol) for symbol in pending}
        while pending:
            source = pending.pop()
            for instruction in readers.get(source, ()):
                for result in instruction.written():
                    known = self._targets.setdefault(result, {})
                    moved = self._moved(source, instruction, result)
                    if grown := {t: v for t, v in moved if v > known.get(t, -1)}:
                        known |= grown
                        pending.append(result)

    def _moved(
        self, source: Symbol, instruction: Instruction, result: Symbol
    ) -> list[tuple[_Target, int]]:
        name, last = instruction.opcode.name, instruction.operands[-1]
        variation = _STEPPED if name == "selp" or len(self._writers[result]) > 1 else _CONSTANT
        if name in _ADDS and len(values_read_by(instruction)) > 1:
            variation = _INDEXED
        moved = []
        for target, own in self._targets_of(source).items():
            if target.offset is None and name in _ADDS:  # That is how each object's address starts.
                target = target._replace(offset=last.value or 0)
            moved.append((target, max(variation, own)))
        return moved


def _is_of_a_library(callee: Symbol | None) -> bool:
    return is_of_the_math_library(callee) or (callee is not None and callee.name == _PRINTF)
