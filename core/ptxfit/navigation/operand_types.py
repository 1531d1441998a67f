"""The type of register that an instruction wants in an operand, as far as its modifiers tell."""

import re

from ptxfit.navigation.words import Word
from ptxfit.syntax.opcodes import Opcode
from ptxfit.syntax.tree import Variable

TAKE_WIDER_REGISTERS = ("ld", "st", "cvt")
"""These may keep an integer in a register that is wider than its type."""

_TYPE = re.compile(r"pred|(?:[bsuf]|bf|tf)(\d+)(x\d)?|(?:u?e\dm\d(?:p4)?|s2f6)(x\d)?")
# Operands whose type the modifiers do not give, by opcode and place.
_FIXED: dict[str, dict[int, str]] = {
    **{name: {0: "pred"} for name in ("testp", "isspacep", "istypep")},
    **{name: {0: "b32"} for name in ("popc", "clz", "bfind", "match", "getctarank")},
    **{name: {2: "b32"} for name in ("shl", "shr")},
    "setp": {0: "pred", 3: "pred"},
    "set": {3: "pred"},
    "selp": {3: "pred"},
    "vote": {1: "pred", 2: "b32"},
    "bfe": {2: "b32", 3: "b32"},
    "bfi": {3: "b32", 4: "b32"},
}
_OF_MBARRIER = {
    **dict.fromkeys(("try_wait", "test_wait", "check_layout"), "pred"),
    "pending_count": "b32",
}
_TWO_TYPES = ("cvt", "set")
_MAY_TYPE_EACH_OPERAND = ("add", "sub", "mul", "fma")
_PACKS = (
    *("mma", "wmma", "wgmma", "ldmatrix", "stmatrix", "movmatrix", "tcgen05"),
    *("spcompress", "spdecompress"),
)
# Their types are those of the data that they move or record, and not of their operands.
_UNTYPED = ("fabric", "trace")


def type_wanted(word: Word, code: str, address: str) -> str | None:
    """Such as "b32", "f64" or "pred". `address` is the type of an address."""
    opcode = word.opcode
    if word.operand < 0 or code[max(word.start - 8, 0) : word.start].rstrip().endswith(("|", "!")):
        return "pred" if opcode is not None else None
    if opcode is None or opcode.name in ("call", "bra", *_UNTYPED):
        return None
    if word.bracket == "address":
        # Shared memory takes an address of either width.
        is_shared = any(each.startswith("shared") for each in opcode.modifiers)
        return None if is_shared or opcode.name == "tcgen05" else address
    if (fixed := _FIXED.get(opcode.name, {}).get(word.operand)) is not None:
        return fixed
    if opcode.name == "tensormap" and "query" in opcode.modifiers:
        return "pred"
    if opcode.name == "mbarrier":
        # Its `.b64` is the barrier's, and that of the state that `arrive` returns.
        results = (_OF_MBARRIER[each] for each in opcode.modifiers if each in _OF_MBARRIER)
        return None if word.operand else next(results, "b64")
    return _from_modifiers(opcode, word)


def fits(register: Variable, wanted: str) -> bool:
    """Whether it has the right width."""
    if "pred" in (register.type, wanted):
        return register.type == wanted
    return str(register.element_bytes * 8) == wanted[1:]


def vector_of(opcode: Opcode) -> str | None:
    return next((each for each in opcode.modifiers if each in ("v2", "v4", "v8")), None)


def _from_modifiers(opcode: Opcode, word: Word) -> str | None:
    types = [found for each in opcode.modifiers if (found := _TYPE.fullmatch(each))]
    is_vector = vector_of(opcode) is not None
    is_part = opcode.name == "mov" and word.bracket == "other" and not is_vector
    if not types or is_part:
        return None
    found = types[-1 if opcode.name in _TWO_TYPES and word.operand else 0]
    if opcode.name in _MAY_TYPE_EACH_OPERAND and len(types) > max(2, word.operand):
        found = types[word.operand]
    if found[0] in ("pred", "f32", "f64") and not (opcode.name in _PACKS and word.operand):
        return found[0]
    if opcode.name in _PACKS:
        return "b32" if found[0] != "f64" else "f64"
    if found[1] is None:
        return None
    bits = int(found[1]) * int((found[2] or "x1")[1:])
    if "wide" in opcode.modifiers and word.operand in (0, 3):
        bits *= 2
    may_be_wider = opcode.name in TAKE_WIDER_REGISTERS and "f" not in found[0]
    return None if bits < (16 if is_vector else 32) and may_be_wider else f"b{bits}"
