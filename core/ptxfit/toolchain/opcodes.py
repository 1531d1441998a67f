"""What the encoded instructions of a cubin show, without nvdisasm. Since Volta each is 16 bytes."""

from collections.abc import Iterable

from ptxfit.sass.spills import Spill

FIRST_TARGET = 70
INSTRUCTION_BYTES = 16

MATRIX = frozenset((0x037, 0x03C, 0x03D, 0x03F, 0x07A, 0x07F, 0x1F0, 0x1F1, 0x1F3))
"""IMMA, HMMA, BMMA, DMMA, QMMA, OMMA, and the three of warpgroups."""
MAY_REACH_SHARED = frozenset(
    (0x184, 0x188, 0x18C, 0x18D, 0x03B, 0x044, 0x1AE, 0x1A7, 0x1B2, 0x180, 0x185, 0x18A, 0x18B)
)
"""LDS, STS, ATOMS, LDSM, STSM, LDGSTS and SYNCS; and LD, ST and ATOM, which take any address."""

# The three bits above these say what kind of operands an instruction has.
_OPERATION = 0x1FF
_STORE_LOCAL, _LOAD_LOCAL = 0x187, 0x183
_ACCESS_BYTES = (1, 1, 2, 2, 4, 8, 16, 16)


def operations_in(code: bytes) -> set[int]:
    return {each & _OPERATION for each in set(_first_words(code))}


def local_accesses(code: bytes) -> list[int]:
    """Return the offsets of the loads and stores of local memory."""
    words = enumerate(_first_words(code))
    local = _STORE_LOCAL, _LOAD_LOCAL
    return [at * INSTRUCTION_BYTES for at, each in words if each & _OPERATION in local]


def spill_at(code: bytes, offsets: Iterable[int]) -> Spill | None:
    """Return the bytes that these instructions move, or None if any is no access to the stack."""
    moved = {_STORE_LOCAL: 0, _LOAD_LOCAL: 0}
    for offset in offsets:
        instruction = int.from_bytes(code[offset : offset + INSTRUCTION_BYTES], "little")
        if (operation := instruction & _OPERATION) not in moved:
            return None
        moved[operation] += _ACCESS_BYTES[instruction >> 73 & 7]
    return Spill(*moved.values())


def _first_words(code: bytes) -> memoryview:
    whole = memoryview(code)[: len(code) - len(code) % INSTRUCTION_BYTES]
    return whole.cast("H")[:: INSTRUCTION_BYTES // 2]
