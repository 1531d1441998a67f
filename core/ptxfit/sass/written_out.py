"""Reads the sources or the machine instructions that a user has typed or pasted."""

import re
from collections.abc import Iterator, Sequence

from ptxfit.sass.operands import ZERO_REGISTER, Operation, operation_of
from ptxfit.wording import quoted

_COMMENT = re.compile(r'/\*[^*]*+\*/|\(\*"[^"]*+"\*\)|//.*')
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


def operations_in(words: Sequence[str]) -> list[tuple[str, Operation]]:
    """Each with its text. Raises ValueError.

    `words` are the sources of one instruction, or whole instructions.
    """
    statements = list(_statements(words))
    if not statements:
        raise ValueError("Give an instruction's source registers, such as R2 R6 R10.")
    for statement in statements:
        if "%" in statement:
            raise ValueError(_VIRTUAL.format(quoted(statement)))
    if not _INSTRUCTION.fullmatch(statements[0]):
        sources = " ".join(statements).replace(",", " ").split()
        text = ", ".join(map(_source, sources))
        return [(text, _checked(_ARITHMETIC + text))]
    if not all(map(_INSTRUCTION.fullmatch, statements)):  # The shell has split an instruction.
        statements = list(_statements([" ".join(words)]))
    for statement in statements:
        if not _INSTRUCTION.fullmatch(statement) or _lacks_commas(statement):
            raise ValueError(
                f"{quoted(statement)} is no instruction such as 'FFMA R0, R2, R6, R10', and no "
                "register such as R2."
            )
    return [(each, _checked(_in_capitals(each))) for each in statements]


def _statements(words: Sequence[str]) -> Iterator[str]:
    for line in "\n".join(words).splitlines():
        for statement in _COMMENT.sub(" ", line).split(";"):
            text = " ".join(statement.split())
            if text and not text.startswith(".") and not _LABEL.fullmatch(text):
                yield text


def _source(word: str) -> str:
    if not (found := _SOURCE.fullmatch(word)) or (word.startswith("-") and word[1].isdigit()):
        raise ValueError(f"{quoted(word)} is no register. Give R2, R2.reuse, R2.64 or RZ.")
    return _in_capitals(f"R{word}" if found.start(1) == 0 else word)


def _in_capitals(text: str) -> str:
    return text.upper().replace(".REUSE", ".reuse").replace("X2.", "x2.").replace("0X", "0x")


def _lacks_commas(statement: str) -> bool:
    operands = _in_capitals(statement).split(",")
    return any(len(_ANY_REGISTER.findall(each)) > 1 for each in operands)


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
