"""Reads one instruction, token by token."""

import re

from ptxfit.syntax.expressions import read_operand
from ptxfit.syntax.opcodes import MODIFIER, opcode_of
from ptxfit.syntax.recovery import end_statement
from ptxfit.syntax.scopes import Scope
from ptxfit.syntax.tokens import Malformed, Tokens
from ptxfit.syntax.tree import Instruction, Operand, Problem, Symbol

_WITHOUT_OPERANDS = ("ret", "exit", "trap")
# Modifiers may stand apart, but a directive on the next line is not one.
OPCODE = re.compile(
    rf"[A-Za-z_]\w*+(?:\s*+\.(?!(?:reg|loc|loc_intermediate|pragma)\b){MODIFIER})*(?![\w$])",
    re.ASCII,
)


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
