"""Which registers a machine instruction reads and writes, by its text."""

import re
from typing import NamedTuple

from ptxfit.hardware.banks import Source

ZERO_REGISTER = 255

_REGISTER = re.compile(r"(?<![\w.$])R([0-9]{1,3})(?![\w$])")
_PREDICATE = re.compile(r"!?U?P(?:[0-9]|T|R)")
# With a fixed latency, and so the ones that the bank rules were measured on. Loads, stores and
# matrix instructions take their time over their operands in any case.
_ARITHMETIC = re.compile(
    r"[FD](?:FMA|ADD|MUL|MNMX|SETP?|SEL|CMP|SWZADD)[23]?(?:32I)?"
    r"|H(?:FMA|ADD|MUL|MNMX|SETP?)2(?:_32I)?|FH(?:FMA|ADD)"
    r"|V?I(?:ADD|MAD|MUL|MNMX|ADDMNMX|SETP?|SCADD|CMP|ABS|DP)3?(?:32I)?"
    r"|XMAD|LEA|LOP3?(?:32I)?|SH[FLR]|SEL|PRMT|BF[EI]|BMSK|SGXT|VABSDIFF4?|MOV|F2FP|F2IP|I2IP|I2FP"
)
_WRITES_NO_REGISTER = re.compile(
    r"\w*SETP2?|FCHK|PLOP3|R2P|RET|BRX|JMX|CALL|BAR|WARPSYNC|NANOSLEEP"
)
_READS_IN_THE_SECOND_SLOT = ("MOV", "IABS", "I2FP")
_PLAIN_ACCESS = re.compile(r"(?:LD|ST|ATOM|RED)[GSLC]?|LDGSTS")
_WIDE_TYPES = {"64", "U64", "S64", "F64"}
_WIDTHS = {"128": 4, "256": 8} | dict.fromkeys(_WIDE_TYPES, 2)


class Marks(NamedTuple):
    """What nvdisasm's table says of one instruction, with a bit for each register."""

    read: int
    written: int
    in_use: int


class Operation(NamedTuple):
    is_guarded: bool
    opcode: str
    """With its modifiers."""
    sources: tuple[Source, ...]
    result: range

    @property
    def name(self) -> str:
        return self.opcode.partition(".")[0]

    @property
    def is_arithmetic(self) -> bool:
        return _ARITHMETIC.fullmatch(self.name) is not None

    @property
    def has_plain_widths(self) -> bool:
        """Whether its text says how many registers each source takes."""
        return self.is_arithmetic or _PLAIN_ACCESS.fullmatch(self.name) is not None


def operation_of(text: str, marks: Marks | None = None) -> Operation:
    """The text gives the widths of arithmetic and of memory accesses, and `marks` any others."""
    words = text.partition("`")[0].split()
    is_guarded = text.startswith("@")
    opcode, *rest = words[is_guarded:] or [""]
    name, *modifiers = opcode.split(".")
    operands = [each.strip() for each in " ".join(rest).split(",")]
    operands = [each for each in operands if not _PREDICATE.fullmatch(each)]
    result = range(0)
    has_result = operands and "[" not in operands[0] and not _WRITES_NO_REGISTER.fullmatch(name)
    if has_result and (first := _REGISTER.search(operands.pop(0))):
        result = range(int(first[1]), int(first[1]) + _result_width(name, modifiers))
    sources = [
        Source(slot, int(found[1]), _width(name, modifiers, slot, each), ".reuse" in each)
        for slot, each in enumerate(operands, int(name in _READS_IN_THE_SECOND_SLOT))
        if (found := _REGISTER.search(each)) and int(found[1]) < ZERO_REGISTER
    ]
    if marks is not None and name != "CALL":
        sources = _as_marked(sources, marks.read)
    return Operation(is_guarded, opcode, tuple(sources), result)


def data_width(modifiers: list[str]) -> int:
    """In registers, of what a load or a store moves."""
    return max((_WIDTHS.get(each, 1) for each in modifiers), default=1)


def _result_width(name: str, modifiers: list[str]) -> int:
    is_pair = "WIDE" in modifiers or name in ("FFMA2", "FADD2", "FMUL2")
    return 2 if is_pair else _width(name, modifiers, 0, "")


def _width(name: str, modifiers: list[str], slot: int, operand: str) -> int:
    if "[" in operand:
        # Before Ampere, `.E` alone says that an address outside shared memory has 64 bits.
        is_extended = "E" in modifiers and ".U32" not in operand and (name, slot) != ("LDGSTS", 0)
        return 2 if is_extended or ".64" in operand else 1
    if ".F32x2" in operand or ".64" in operand:
        return 2
    if name in ("DFMA", "DADD", "DMUL", "DMNMX", "DSET", "DSETP", "CALL", "RET"):
        return 2
    if name == "IMAD":
        return 2 if slot == 2 and ("WIDE" in modifiers or "HI" in modifiers) else 1
    if name in ("MOV", "SEL", "IADD", "IADD3", "ISETP", "IMNMX"):
        return 1 if _WIDE_TYPES.isdisjoint(modifiers) else 2
    return data_width(modifiers) if name.startswith(("LD", "ST", "ATOM", "RED")) else 1


def _as_marked(sources: list[Source], read: int) -> list[Source]:
    """An operand goes on over the registers that are read and that no other operand names."""
    unnamed = read & ~sum({1 << each for source in sources for each in source.registers})
    marked = []
    for source in sources:
        width = source.width
        while unnamed >> (source.register + width) & 1:
            width += 1
        if read >> source.register & 1:
            marked.append(source._replace(width=width))
    return marked
