"""Follows each register that is live at a machine instruction back to the PTX that wrote it."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from ptxfit.model.machine_code import MachineCode
from ptxfit.model.routine import Routine
from ptxfit.queries.inspection import MachineRegister
from ptxfit.sass.listing import Instruction
from ptxfit.syntax.program import Definition

_COPIES = ("MOV", "IMAD.MOV")
_MOST_COPIES = 2
STACK_POINTER = 1


def registers_at(
    instruction: Instruction, code: MachineCode, function: Definition
) -> tuple[MachineRegister, ...]:
    """Return one for each live register. Those that `function` did not write have no place."""
    writers, idle, registers = writers_at(instruction, code), idle_registers(instruction, code), []
    for number in numbers_in(instruction.marks.in_use):
        own = MachineRegister(is_idle=bool(idle >> number & 1))
        writer, written_as = writers.get(number, (None, 0))
        if writer is not None and any(writer.spill):
            own = own._replace(is_reloaded=True)
        elif writer is not None and number != STACK_POINTER:
            results = list(numbers_in(writer.marks.written))
            own = own._replace(share=results.index(written_as) / len(results))
            own = own._replace(written_at=code.offsets_of(writer, function))
        registers.append(own)
    return tuple(registers)


def writers_at(instruction: Instruction, code: MachineCode) -> dict[int, tuple[Instruction, int]]:
    """Return for each live register the instruction that made its value, and where that put it."""
    routine, marks = code.function_of(instruction), instruction.marks
    at = routine.index_of(instruction)
    writers = _writers(routine, at, marks.in_use & ~marks.written, _MOST_COPIES)
    return writers | {each: (instruction, each) for each in numbers_in(marks.written)}


def idle_registers(instruction: Instruction, code: MachineCode) -> int:
    """Return, as bits, the registers that the loop around it neither reads nor writes."""
    routine = code.function_of(instruction)
    return ~(_used_in_the_loop_around(routine, routine.index_of(instruction)) | 1 << STACK_POINTER)


def _writers(
    routine: Routine, at: int, registers: int, copies: int
) -> dict[int, tuple[Instruction, int]]:
    def merit(index: int) -> tuple[bool, bool, int]:
        """What a loop computes says more than what it starts from."""
        own = routine.instructions[index]
        return bool(own.marks.read), not own.opcode.startswith(_COPIES), -abs(at - index)

    best: dict[int, int] = {}
    for index, written in routine.writers_before(at, registers):
        for number in numbers_in(written):
            best[number] = max(index, best.get(number, index), key=merit)
    writers = {}
    for number, index in best.items():
        writers[number] = (own := routine.instructions[index]), number
        if copies and own.opcode.startswith(_COPIES) and own.marks.read.bit_count() == 1:
            for source in _writers(routine, index, own.marks.read, copies - 1).values():
                writers[number] = source
    return writers


def _used_in_the_loop_around(routine: Routine, at: int) -> int:
    """Return the registers that the loop reads or writes; outside any loop, all."""
    if (head := routine.loops.get(at)) is None:
        return -1
    inside = [index for index, own in routine.loops.items() if own == head]
    marks = (each.marks for each in routine.instructions[min(inside) : max(inside) + 1])
    return reduce(or_, (each.read | each.written for each in marks))


def numbers_in(registers: int) -> Iterator[int]:
    return (each for each in range(registers.bit_length()) if registers >> each & 1)
