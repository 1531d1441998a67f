"""The instructions and special registers of PTX, and which operands an instruction writes."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

OperandKind = Literal["name", "component", "constant", "address", "list", "other"]

NEWEST_VERSION = (9, 5)
"""The tables here are complete up to this PTX version."""

_WRITE_FIRST_OPERAND = """
    abs activemask add addc alloca and atom bfe bfi bfind bmsk brev clmad clusterlaunchcontrol clz
    cnot copysign cos createpolicy cvt cvta div dp2a dp4a elect ex2 fma fns getctarank isspacep
    istypep ld ldmatrix ldu lg2 lop3 mad mad24 madc mapa match max mbarrier min mma mov movmatrix
    mul mul24 multimem neg not or popc prmt rcp redux rem rsqrt sad selp set setp shf shfl shl shr
    sin slct spcompress spdecompress sqrt stacksave sub subc suld suq szext tanh testp tex tld4 txq
    vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2
    vmin4 vote vset vset2 vset4 vshl vshr vsub vsub2 vsub4 wgmma wmma xor
"""
_WRITE_NOTHING = """
    applypriority bar barrier bra brkpt brx call cctl cctlu cp discard exit fabric fence
    griddepcontrol membar nanosleep pmevent prefetch prefetchu red ret setmaxnreg st stackrestore
    stmatrix sured sust tcgen05 tensormap trace trap
"""
_WRITTEN_OPERANDS = dict.fromkeys(_WRITE_FIRST_OPERAND.split(), 1) | dict.fromkeys(
    _WRITE_NOTHING.split(), 0
)
# Forms that differ from their family, by name and modifiers. The first match counts.
_EXCEPTIONS: tuple[tuple[str, set[str], int], ...] = (
    ("bar", {"red"}, 1),
    ("barrier", {"red"}, 1),
    ("mbarrier", {"phase_type::primary"}, 2),
    ("spcompress", set(), 2),
    ("tcgen05", {"ld", "red", "spcompress"}, 3),
    ("tcgen05", {"ld", "spcompress"}, 2),
    ("tcgen05", {"ld", "red"}, 2),
    ("tcgen05", {"ld"}, 1),
    ("tensormap", {"query"}, 1),
)
OPCODE_NAMES = frozenset(_WRITTEN_OPERANDS)

_PLAIN_SPECIAL_REGISTERS = """
    tid ntid ctaid nctaid laneid warpid nwarpid smid nsmid gridid physid
    is_explicit_cluster clusterid nclusterid cluster_ctaid cluster_nctaid cluster_ctarank
    cluster_nctarank lanemask_eq lanemask_le lanemask_lt lanemask_ge lanemask_gt
    clock clock_hi clock64 globaltimer globaltimer_lo globaltimer_hi
    reserved_smem_offset_begin reserved_smem_offset_end reserved_smem_offset_cap
    reserved_smem_offset_0 reserved_smem_offset_1 total_smem_size aggr_smem_size dynamic_smem_size
    current_graph_exec stackend stackinit_entry perctamemoryoffset perctamemorysize
    locality_domain_id locality_domain_supplemental_sm
"""
SPECIAL_REGISTERS = frozenset(
    [f"%{name}" for name in _PLAIN_SPECIAL_REGISTERS.split()]
    + [f"%pm{number}{width}" for number in range(8) for width in ("", "_64")]
    + [f"%envreg{number}" for number in range(32)]
)

MODIFIER = r"\w++(?:::\w++(?::\d++|))*"
"""What follows a dot of an opcode. Only a ratio has a single colon, as in `sp::2:4`."""

_WELL_FORMED = re.compile(rf"[A-Za-z_]\w*+(?:\.{MODIFIER})*", re.ASCII)


@dataclass(frozen=True, slots=True, eq=False)
class Opcode:
    """`ld.global.f32` has the name "ld" and the modifiers "global" and "f32"."""

    name: str
    modifiers: tuple[str, ...]
    known: bool
    written_operands: int
    """How many leading operands it writes. An address among them is read."""
    accumulates: bool
    """It also reads what it writes."""

    def writes(self, index: int, kind: OperandKind) -> bool:
        """Whether it writes an operand of this kind in this place."""
        if self.name == "call":
            return index == 0 and kind == "list"
        return index < self.written_operands and kind != "address"


@lru_cache(maxsize=8192)
def opcode_of(text: str) -> Opcode | None:
    if not _WELL_FORMED.fullmatch(text):
        return None
    name, *modifiers = text.split(".")
    forms = (n for family, needs, n in _EXCEPTIONS if family == name and needs.issubset(modifiers))
    written = next(forms, _WRITTEN_OPERANDS.get(name, 1))
    return Opcode(name, tuple(modifiers), name in OPCODE_NAMES, written, name == "wgmma")
