"""Which of a function's virtual registers need a physical one.

A register that is written once may need none of its own: ptxas reads constants and kernel
parameters from the constant bank, drops copies, and folds a constant offset into the address
that uses it.
"""

from typing import NamedTuple

from ptxfit.registers.declared import slots_of
from ptxfit.registers.liveness import Access
from ptxfit.syntax.tree import Body, Instruction, Operand, Symbol

_SAME_FOR_THE_WHOLE_BLOCK = frozenset(("%ntid", "%nctaid"))
_FREE = -1


class Values(NamedTuple):
    accesses: list[Access]
    """One for each instruction."""
    slots: list[int]


def written_symbols(instruction: Instruction) -> tuple[Symbol, ...]:
    operands, opcode = instruction.operands, instruction.opcode
    if not operands:
        return ()
    first = operands[0]
    if opcode.name == "call":
        return first.symbols if first.kind == "list" else ()
    if opcode.written_operands == 0 or first.kind == "address":
        return ()
    if opcode.written_operands == 2 and len(operands) > 1 and operands[1].kind != "address":
        return first.symbols + operands[1].symbols
    return first.symbols


def values_of(body: Body, is_kernel: bool) -> Values:
    instructions = body.instructions
    writes = [written_symbols(instruction) for instruction in instructions]
    write_counts: dict[Symbol, int] = {}
    for symbols in writes:
        for symbol in symbols:
            write_counts[symbol] = write_counts.get(symbol, 0) + 1
    numbering = _Numbering(body, is_kernel, write_counts)
    for instruction, symbols in zip(instructions, writes, strict=True):
        numbering.define(instruction, symbols)

    value_of = numbering.value_of
    accesses: list[Access] = []
    written_before: set[int] = set()
    for instruction, symbols in zip(instructions, writes, strict=True):
        if len(symbols) == 1 and symbols[0] in numbering.folded:
            accesses.append(Access((), ()))
            continue
        used = [symbol for operand in instruction.operands for symbol in operand.symbols]
        if not instruction.opcode.accumulates:
            del used[: len(symbols)]
        reads = [value for symbol in used if (value := value_of.get(symbol, _FREE)) != _FREE]
        kills = [value for symbol in symbols if (value := value_of.get(symbol, _FREE)) != _FREE]
        if kills:
            if instruction.guard is not None or instruction.operands[0].kind == "component":
                # The first write has no older value to keep alive.
                kills = [value for value in kills if value not in written_before]
            elif instruction.opcode.accumulates:
                reads = [value for value in reads if value in written_before or value not in kills]
            written_before.update(kills)
        accesses.append(Access(reads, kills))
    return Values(accesses, numbering.slots)


class _Numbering:
    def __init__(self, body: Body, is_kernel: bool, write_counts: dict[Symbol, int]) -> None:
        self._constant_bank = set(body.parameters) if is_kernel else set()
        self._write_counts = write_counts
        self.value_of: dict[Symbol, int] = {}
        self.folded: set[Symbol] = set()
        self.slots: list[int] = []
        if not is_kernel and any(parameter.space == "reg" for parameter in body.parameters):
            self._define_register_parameters(body)

    def define(self, instruction: Instruction, written: tuple[Symbol, ...]) -> None:
        for symbol in written:
            if symbol in self.value_of:
                continue
            is_sole_write = len(written) == 1 and self._write_counts[symbol] == 1
            stand_in = self._stand_in(instruction) if is_sole_write else None
            if stand_in is None:
                self._add(symbol)
            else:
                self.value_of[symbol] = stand_in
                self.folded.add(symbol)

    def _add(self, symbol: Symbol) -> None:
        variable = symbol.variable
        slots = 1  # Without a variable, its declaration is being typed or is the module's.
        if variable is not None:
            slots = slots_of(variable) if variable.space == "reg" else 0
        self.value_of[symbol] = len(self.slots) if slots else _FREE
        if slots:
            self.slots.append(slots)

    def _define_register_parameters(self, body: Body) -> None:
        parameters = set(body.parameters)
        for instruction in body.instructions:
            for operand in instruction.operands:
                for symbol in operand.symbols:
                    if symbol.variable in parameters and symbol not in self.value_of:
                        self._add(symbol)
                        self._write_counts[symbol] = self._write_counts.get(symbol, 0) + 1

    def _stand_in(self, instruction: Instruction) -> int | None:
        """The value that serves for this instruction's result, if it needs none of its own."""
        name, operands = instruction.opcode.name, instruction.operands
        if instruction.guard is not None or len(operands) < 2 or operands[0].kind != "name":
            return None
        source = operands[1]
        if name == "ld":
            in_bank = len(source.symbols) == 1 and source.symbols[0].variable in self._constant_bank
            return _FREE if in_bank else None
        if name in ("mov", "cvta"):
            return self._unchanging_value(source)
        is_offset = name == "add" and len(operands) == 3 and operands[2].value is not None
        return self._unchanging_value(source) if is_offset else None

    def _unchanging_value(self, operand: Operand) -> int | None:
        if operand.kind == "constant":
            return _FREE
        if len(operand.symbols) != 1:
            return None
        symbol = operand.symbols[0]
        if symbol.variable is None and symbol not in self._write_counts:
            varies = symbol.name[0] == "%" and symbol.name not in _SAME_FOR_THE_WHOLE_BLOCK
            return None if varies else _FREE
        if symbol.variable is not None and symbol.variable.space != "reg":
            return _FREE
        if operand.kind == "name" and self._write_counts.get(symbol) == 1:
            return self.value_of.get(symbol)
        return None
