"""Reads the sources or the machine instructions that a user has typed or pasted."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ptxfit.sass.operands import ZERO_REGISTER, Operation, operation_of
from ptxfit.wording import quoted

_COMMENT = re.compile(r'/\*[^*]*+\*/|\(\*"[^"]*+"\*\)|//.*')
# The heading of `ptxfit sass`, and the line, offset and count that start its rows.
_COLUMNS = re.compile(r"^Line .*|^ *+(?:[0-9]++ ++)?[0-9a-f]{4,} ++(?:[0-9]++ ++)?(?=[@A-Z])")
_LABEL = re.compile(r"[\w.$]++:")
_SOURCE = re.compile(r"[-~|]{0,2}(?:R?([0-9]++)|RZ|UR[0-9]++|URZ)\|?(?:\.(?:reuse|64)){0,2}", re.I)
_INSTRUCTION = re.compile(r"(?:@!?U?P[0-9T]\s++)?(?!U?R(?:[0-9]++|Z)\b)[A-Z][\w.]++(?:\s.*)?", re.I)
_ANY_REGISTER = re.compile(r"(?<![\w.$])R([0-9]++)")
_VIRTUAL = (
    "{} is PTX. Its registers are virtual, and their numbers say nothing of banks. "
    "`ptxfit sass` shows the registers that ptxas chose."
)
# Bare sources are taken for those of this instruction.
_ARITHMETIC = "FFMA RZ, "


class Written(NamedTuple):
    text: str
    operation: Operation
    is_branch_target: bool = False


def instructions_in(words: Sequence[str]) -> list[Written]:
    """`words` are the sources of one instruction, or whole instructions. Raises ValueError."""
    statements = _statements(words)
    code = [each for each in statements if not _LABEL.fullmatch(each)]
    if not code:
        raise ValueError("Give an instruction's source registers, such as R2 R6 R10.")
    for statement in code:
        if "%" in statement:
            raise ValueError(_VIRTUAL.format(quoted(statement)))
    if not _INSTRUCTION.fullmatch(code[0]):
        text = ", ".join(map(_source, " ".join(code).replace(",", " ").split()))
        return [Written(text, _checked(_ARITHMETIC + text))]
    if not all(map(_INSTRUCTION.fullmatch, code)):  # The shell has split an instruction.
        statements = _statements([" ".join(words)])
    return [
        Written(statement, _instruction(statement), _LABEL.fullmatch(before) is not None)
        for before, statement in pairwise(["", *statements])
        if not _LABEL.fullmatch(statement)
    ]


def _statements(words: Sequence[str]) -> list[str]:
    """Labels too, but no directives."""
    lines = (_COLUMNS.sub("", _COMMENT.sub(" ", line)) for line in "\n".join(words).splitlines())
    texts = (" ".join(each.split()) for line in lines for each in line.split(";"))
    return [each for each in texts if _LABEL.fullmatch(each) or each[:1] not in ("", ".")]


def _instruction(statement: str) -> Operation:
    text = _in_capitals(statement)
    lacks_commas = any(len(_ANY_REGISTER.findall(each)) > 1 for each in text.split(","))
    # nvdisasm writes capitals, so anything else must at least name a register.
    is_other_text = (
        not statement[:2].isupper() and "@" not in text and not _ANY_REGISTER.search(text)
    )
    if not _INSTRUCTION.fullmatch(statement) or lacks_commas or is_other_text:
        raise ValueError(
            f"{quoted(statement)} is neither a machine instruction such as 'FFMA R0, R2, R6, "
            "R10', nor a register such as R2."
        )
    return _checked(text)


def _source(word: str) -> str:
    if not (found := _SOURCE.fullmatch(word)) or (word.startswith("-") and word[1].isdigit()):
        raise ValueError(f"{quoted(word)} is not a register. Give R2, R2.reuse, R2.64 or RZ.")
    return _in_capitals(f"R{word}" if found.start(1) == 0 else word)


def _in_capitals(text: str) -> str:
    return text.upper().replace(".REUSE", ".reuse").replace("X2.", "x2.").replace("0X", "0x")


def _checked(text: str) -> Operation:
    for number in _ANY_REGISTER.findall(text):
        if len(number) > 3 or int(number) >= ZERO_REGISTER:
            raise ValueError(
                f"{quoted('R' + number)} is past the last register, R{ZERO_REGISTER - 1}."
            )
    operation = operation_of(text)
    for source in operation.sources:
        if source.register % source.width:
            raise ValueError(
                f"R{source.register} cannot start an operand of {32 * source.width} bits. Give a "
                f"multiple of {source.width}."
            )
    return operation
