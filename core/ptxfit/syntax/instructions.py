"""Reads one instruction: quickly where it is plain, token by token where it is not."""

import re

from ptxfit.syntax.expressions import read_operand
from ptxfit.syntax.opcodes import opcode_of
from ptxfit.syntax.recovery import end_statement
from ptxfit.syntax.scanning import NAME
from ptxfit.syntax.scopes import Scope
from ptxfit.syntax.tokens import NUMBER, Malformed, Tokens, integer_value
from ptxfit.syntax.tree import Instruction, Operand, Problem, Symbol

# One line with no surprises, after any `.loc` lines: nearly all that compilers write.
PLAIN_INSTRUCTION = re.compile(
    rf"""(?:\s*+\.loc[ \t]++\d++[ \t]++\d++[ \t]++\d++[ \t]*+\n(?!\s*+,)){{0,8}}\s*+
    ((?:@!?({NAME})[ \t]++)? ([a-z]\w*+(?:\.[\w.:]++)?) (?:[ \t]++([^;\n]{{0,4096}}+))?;)""",
    re.VERBOSE | re.ASCII,
)
_PLAIN_OPERAND = re.compile(
    rf"\s*+(?:({NAME})(\.[xyzw])?|(-?)({NUMBER})|\[\s*+({NAME})\s*+(?:\+\s*+-?\d++\s*+)?\])\s*+",
    re.ASCII,
)
_WITHOUT_OPERANDS = ("ret", "exit", "trap")
# Modifiers may stand apart, but a directive on the next line is not one.
OPCODE = re.compile(
    r"[A-Za-z_]\w*+(?:\s*+\.(?!(?:reg|loc|pragma)\b)\w++(?:::\w++)*)*(?![\w$])", re.ASCII
)


def plain_instruction(found: re.Match[str], scope: Scope) -> Instruction | None:
    """From a match of PLAIN_INSTRUCTION. None if it needs `read_instruction` after all."""
    whole, guard, opcode_text, operand_text = found.groups()
    opcode = opcode_of(opcode_text)
    if opcode is None:
        return None
    start, end = found.span(1)
    guard_symbol = scope.resolve(guard, start) if guard else None
    operands: list[Operand] = []
    if operand_text:
        known = scope.operands
        parts = operand_text.split(",")
        for part in _with_vectors_joined(parts) if "{" in operand_text else parts:
            operand = known.get(part) or _plain_operand(part, scope, start)
            if operand is None:
                return None
            operands.append(operand)
    return Instruction(start, end, opcode, guard_symbol, operands, whole[1] == "!")


def read_instruction(tokens: Tokens, scope: Scope, problems: list[Problem]) -> Instruction:
    start = tokens.start

    def resolve(name: str) -> Symbol:
        return scope.resolve(name, start)

    guard, is_negated = None, False
    if tokens.take("@"):
        is_negated = bool(tokens.take("!"))
        guard = resolve(tokens.expect_kind("name", "a predicate"))
    found = OPCODE.match(tokens.code, tokens.start)
    opcode = opcode_of("".join(found[0].split())) if found else None
    if found is None or opcode is None:
        raise tokens.unexpected("an instruction")
    tokens.skip_to(found.end())
    operands = []
    takes_none = opcode.name in _WITHOUT_OPERANDS or tokens.kind == "directive"
    if tokens.text not in (";", "}", "") and not takes_none:
        operands.append(read_operand(tokens, resolve))
        while tokens.take(","):
            operands.append(read_operand(tokens, resolve))
    if opcode.name not in ("bra", "call") and _took_the_next_line(operands, tokens, start):
        raise Malformed(Problem(tokens.start, tokens.end, "Expected an operand."))
    end = end_statement(tokens, problems, "',' or ';'" if operands else "';'")
    return Instruction(start, end, opcode, guard, operands, is_negated)


def _took_the_next_line(operands: list[Operand], tokens: Tokens, start: int) -> bool:
    """A half-typed line above `ret;` reads as an instruction whose last operand is `ret`."""
    if (
        not operands
        or operands[-1].kind != "name"
        or tokens.code.find("\n", start, tokens.start) < 0
    ):
        return False
    last = operands[-1].symbols[0]
    return last.variable is None and last.name in _WITHOUT_OPERANDS


def _with_vectors_joined(parts: list[str]) -> list[str]:
    joined: list[str] = []
    inside = False
    for part in parts:
        if inside:
            joined[-1] += "," + part
        else:
            joined.append(part)
        inside = (inside or "{" in part) and "}" not in part
    return joined


def _plain_operand(text: str, scope: Scope, start: int) -> Operand | None:
    found = _PLAIN_OPERAND.fullmatch(text)
    if found is None:
        return _plain_vector(text.strip(" \t"), scope, start)
    name, component, minus, number, base = found.groups()
    if "WARP_SZ" in (name, base):
        return None
    if name:
        operand = Operand("component" if component else "name", (scope.resolve(name, start),))
    elif base:
        operand = Operand("address", (scope.resolve(base, start),))
    else:
        value = integer_value(number)
        operand = Operand("constant", (), -value if value and minus else value)
    scope.operands[text] = operand
    return operand


def _plain_vector(text: str, scope: Scope, start: int) -> Operand | None:
    if not (text.startswith("{") and text.endswith("}")) or text.count("{") > 1:
        return None
    symbols: list[Symbol] = []
    for part in text[1:-1].split(","):
        member = scope.operands.get(part) or _plain_operand(part, scope, start)
        if member is None:
            return None
        symbols += member.symbols
    return Operand("other", tuple(symbols))
