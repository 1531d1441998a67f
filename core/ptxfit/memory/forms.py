"""Which instructions are a warp's accesses to shared or global memory, and of what width."""

import re
from functools import lru_cache
from typing import get_args

from ptxfit.hardware.architecture import WARP_SIZE
from ptxfit.memory.accesses import AccessKind, Form, Space
from ptxfit.syntax.opcodes import Opcode
from ptxfit.syntax.tree import Instruction

ACCESSING = frozenset(("ld", "ldu", "st", "atom", "red", "ldmatrix", "stmatrix", "cp", "wmma"))
_KINDS: dict[str, AccessKind] = {"ld": "load", "ldu": "load", "st": "store"}
_SPACES: dict[str, Space] = {each: each for each in get_args(Space)}
_TYPE = re.compile(r"(?:[bsuf]|bf|tf)(8|16|32|64|128)(x2)?")
_ROW_BYTES, _ROWS_OF_A_MATRIX, _FRAGMENT_BYTES = 16, 8, 4
_WIDTHS_OF_A_COPY = (4, 8, 16)


def forms_of(instruction: Instruction) -> tuple[Form, ...]:
    """Return a form for each of its addresses that the lanes access, in their order."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode.name != "cp":
        return _forms_of(opcode)
    is_by_the_lanes = "ca" in opcode.modifiers or "cg" in opcode.modifiers
    width = operands[2].value if is_by_the_lanes and len(operands) > 2 else None
    if width is None or width not in _WIDTHS_OF_A_COPY:
        return ()
    return Form("shared", "store", width, is_a_copy=True), Form("global", "load", width)


def space_of(opcode: Opcode) -> Space:
    spaces = (_SPACES.get(each.partition("::")[0]) for each in opcode.modifiers)
    return next(filter(None, spaces), "generic")


@lru_cache(maxsize=1024)
def _forms_of(opcode: Opcode) -> tuple[Form, ...]:
    name, modifiers, space = opcode.name, opcode.modifiers, space_of(opcode)
    # The rows of a matrix of 4-bit integers are not the 16 bytes of any other.
    if "bulk" in modifiers or (name == "ldmatrix" and "s4" in modifiers):
        return ()
    if name == "wmma":
        kind = next((each for each in _KINDS.values() if each in modifiers), None)
        return (Form(space, kind, _FRAGMENT_BYTES, is_a_fragment=True),) if kind else ()
    if name.endswith("matrix"):
        count = next((int(each[1]) for each in modifiers if each in ("x1", "x2", "x4")), 1)
        rows = count * _ROWS_OF_A_MATRIX * (2 if "m16n16" in modifiers else 1)
        return (Form("shared", _KINDS[name[:2]], _ROW_BYTES, rows=min(rows, WARP_SIZE)),)
    if (found := next(filter(None, map(_TYPE.fullmatch, modifiers)), None)) is None:
        return ()
    lanes = next((int(each[1]) for each in modifiers if each in ("v2", "v4", "v8")), 1)
    width = int(found[1]) // 8 * (2 if found[2] else 1) * lanes
    return (Form(space, _KINDS.get(name, "atomic"), width, found[0] if lanes == 1 else ""),)
