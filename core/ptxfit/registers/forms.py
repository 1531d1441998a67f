"""What ptxas makes of each opcode, as far as registers go."""

from dataclasses import dataclass
from functools import lru_cache

from ptxfit.syntax.opcodes import Opcode


class Kind:
    """Up to LOAD, a step is dropped when nothing reads its result. Past it, steps keep order.

    Plain numbers, as an enum's members are slow to look up.
    """

    INTEGER = 0
    """Arithmetic that the uniform datapath can do too."""
    ARITHMETIC = 1
    EXCHANGE = 2
    """Between the threads of a warp."""
    MATRIX = 3
    LOAD = 4
    STORE = 5
    FENCE = 6
    """No load crosses it."""
    CALL = 7


@dataclass(frozen=True, slots=True, eq=False)
class Form:
    name: str
    kind: int
    fold: str | None = None
    """Which rule of `folding.py` may do away with the instruction."""
    space: str = ""
    """Of a load or a store. `fixed` is memory that no store of the kernel changes."""
    scratch: int = 0
    """Registers that the instruction's expansion takes while it runs."""
    is_routine: bool = False
    """It expands into branches or a call, which nothing is moved across."""
    latency: int = 5
    """Cycles until its result is ready, as the scheduler reckons them."""
    issue: int = 2
    """Cycles for which it keeps the next step waiting."""
    is_pairable: bool = False
    """Arithmetic on one 16-bit float, of which the hardware does two at once."""
    is_long_product: bool = False
    """The low half of a 64-bit product, which the hardware builds from three of 32 bits."""
    is_plain: bool = False
    """Arithmetic that is one step, whatever its sources are: no rule folds or expands it."""

    @property
    def is_texture(self) -> bool:
        """It reads a texture or a surface."""
        return self.name in ("tex", "tld4", "suld")


_KINDS = {
    name: kind
    for kind, names in {
        Kind.INTEGER: """abs add addc and bfe bfi bfind bmsk brev clz cnot cvt cvta lop3 mad madc
            mapa max min mov mul neg not or popc prmt selp setp shf shl shr sub subc szext xor
            createpolicy""",
        Kind.EXCHANGE: "activemask elect match movmatrix redux shfl vote",
        Kind.MATRIX: "mma wmma",
        Kind.LOAD: "ld ldmatrix ldu suld tex tld4",
        Kind.STORE: "atom cp fabric multimem prefetch prefetchu red st stmatrix sured sust",
        Kind.FENCE: "alloca clusterlaunchcontrol mbarrier stacksave tcgen05 tensormap wgmma",
        Kind.CALL: "call",
    }.items()
    for name in names.split()
}
_INTEGERS = frozenset(f"{letter}{bits}" for letter in "bsu" for bits in (8, 16, 32, 64, 128))
_FLOATS = frozenset(("f16", "f16x2", "bf16", "bf16x2", "tf32", "f32", "f32x2", "f64"))
# No carry crosses their four parts, so they are not the arithmetic of addresses.
_FOUR_IN_A_WORD = frozenset(("u8x4", "s8x4", "e4m3x4", "e5m2x4"))
_SPACES = {"shared": "shared", "local": "local", "param": "param", "const": "const", "nc": "fixed"}
_ORDERED = frozenset(("volatile", "acquire", "relaxed", "mmio"))
# Measured: ptxas's count for a kernel of that one instruction, less its count for an `add`.
_ROUTINES = {
    ("div", "f32"): 8, ("div", "f64"): 15, ("rcp", "f32"): 8, ("rcp", "f64"): 8,
    ("sqrt", "f32"): 4, ("sqrt", "f64"): 13, ("rsqrt", "f64"): 8,
    ("div", "s64"): 14, ("rem", "s64"): 12, ("div", "u64"): 10, ("rem", "u64"): 10,
}  # fmt: skip
_SPECIAL_FUNCTIONS = frozenset(("cos", "ex2", "lg2", "rcp", "rsqrt", "sin", "sqrt", "tanh"))
_FAR_LATENCY = 300
_INLINE_DIVISION = 2
_HIGH_PRODUCT = 5


@lru_cache(maxsize=8192)
def form_of(opcode: Opcode) -> Form:
    name = opcode.name
    modifiers = [each.partition("::")[0] for each in opcode.modifiers]
    types = [each for each in modifiers if each in _INTEGERS or each in _FLOATS]
    last_type = types[-1] if types else ""
    is_integer = _FLOATS.isdisjoint(types) and _FOUR_IN_A_WORD.isdisjoint(modifiers)
    kind = _kind_of(opcode, modifiers, is_integer)
    is_quick = "full" in modifiers or ("approx" in modifiers and last_type == "f32")
    is_quick |= "approx" in modifiers and "ftz" in modifiers
    scratch = routine = 0 if is_quick else _ROUTINES.get((name, last_type), 0)
    if name in ("div", "rem") and is_integer:
        scratch = routine or _INLINE_DIVISION
    elif "hi" in modifiers and last_type.endswith("64"):
        scratch = _HIGH_PRODUCT
    space = ""
    if kind in (Kind.LOAD, Kind.STORE):
        spaces = (_SPACES[each] for each in modifiers if each in _SPACES)
        space = next(spaces, "shared" if name.endswith("matrix") else "global")
    space = "fixed" if name in ("tex", "tld4", "ldu") else space
    latency, issue = _timing_of(name, kind, space, types)
    fold = _fold_of(name, modifiers, is_integer)
    is_pairable = kind == Kind.ARITHMETIC and types in (["f16"], ["bf16"])
    return Form(
        name,
        kind,
        fold,
        space,
        scratch,
        is_routine=routine > 0,
        latency=latency,
        issue=issue,
        is_pairable=is_pairable,
        is_long_product=fold in ("mul", "mad") and last_type in ("u64", "s64"),
        is_plain=kind <= Kind.ARITHMETIC and fold is None and not scratch and not is_pairable,
    )


def _kind_of(opcode: Opcode, modifiers: list[str], is_integer: bool) -> int:
    name = opcode.name
    if name == "wmma" and "mma" not in modifiers:
        return Kind.LOAD if "load" in modifiers else Kind.STORE
    if name == "cp" and any(each.startswith(("wait", "commit")) for each in modifiers):
        return Kind.FENCE
    if name == "ld" and not _ORDERED.isdisjoint(modifiers):
        return Kind.STORE
    is_pure = opcode.known and opcode.written_operands > 0 and name not in ("bar", "barrier")
    kind = _KINDS.get(name, Kind.ARITHMETIC if is_pure else Kind.FENCE)
    return Kind.ARITHMETIC if kind == Kind.INTEGER and not is_integer else kind


def _timing_of(name: str, kind: int, space: str, types: list[str]) -> tuple[int, int]:
    if space:
        return (_FAR_LATENCY if space in ("global", "fixed", "local") else 30), 4
    if kind in (Kind.EXCHANGE, Kind.MATRIX):
        return 26, 8 if kind == Kind.MATRIX else 4
    if name in ("div", "rem"):
        return 35, 14
    is_conversion = name == "cvt" and not all("f" in each and each != "f64" for each in types)
    if name in _SPECIAL_FUNCTIONS or (is_conversion and kind != Kind.INTEGER):
        return 20, 4
    if "f64" in types:
        return 10, 4
    return 5, 1 if types == ["f32"] else 2


def _fold_of(name: str, modifiers: list[str], is_integer: bool) -> str | None:
    if name == "mov" or (name == "cvta" and "global" in modifiers):
        return "copy"
    if name == "cvta":
        return "resize"
    if name in ("ld", "st"):
        return name if "param" in modifiers or (name == "ld" and "const" in modifiers) else None
    if not is_integer:
        return "modifier" if name in ("neg", "abs") and "s8x4" not in modifiers else None
    if name == "cvt":
        return "resize" if _INTEGERS.issuperset(modifiers) else None
    if name == "setp" and len(modifiers) == 2 and modifiers[0] in ("eq", "ne"):
        return modifiers[0]
    if name == "not":
        return "modifier"
    if "cc" in modifiers or "hi" in modifiers or "sat" in modifiers or "pred" in modifiers:
        return None
    return name if name in ("add", "sub", "mul", "mad", "shl", "shr", "and", "or", "xor") else None
