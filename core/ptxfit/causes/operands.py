"""What an instruction reads, and which call its parameters belong to."""

from ptxfit.syntax.tree import Instruction, Symbol

# The compilers' own mathematical routines and their tables.
_OF_THE_MATH_LIBRARY = ("__internal_", "__nv_", "__cudart_")


def calls_by_parameter(instructions: list[Instruction]) -> dict[Symbol, Instruction]:
    calls = (each for each in instructions if each.opcode.name == "call")
    return {
        symbol: call
        for call in calls
        for operand in call.operands
        if operand.kind == "list"
        for symbol in operand.symbols
    }


def is_of_the_math_library(symbol: Symbol | None) -> bool:
    return symbol is not None and symbol.name.startswith(_OF_THE_MATH_LIBRARY)


def address_of(instruction: Instruction) -> Symbol | None:
    """Return the register or variable that a load's or a store's address starts from."""
    addresses = (each for each in instruction.operands if each.kind == "address" and each.symbols)
    return next((each.symbols[0] for each in addresses), None)


def values_read_by(instruction: Instruction) -> list[Symbol]:
    """Return the names among its sources, without its address and its guard."""
    sources = instruction.operands[instruction.opcode.written_operands :]
    return [symbol for each in sources if each.kind != "address" for symbol in each.symbols]
