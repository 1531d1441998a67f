"""What holds the register peak of a kernel that has only machine code."""

from collections import Counter

from ptxfit.grouping import grouped
from ptxfit.model.machine_code import MachineCode
from ptxfit.queries.peak import Holders
from ptxfit.queries.true_peak import STACK_POINTER, idle_registers, numbers_in, writers_at
from ptxfit.registers.holders import Role
from ptxfit.sass.listing import Instruction

_ROLES: dict[str, Role] = {
    "LDG": "global-load",
    "LDS": "shared-load",
    "LDSM": "shared-load",
    "LDL": "local-load",
    "LDC": "constant-load",
    "LDTM": "tensor-load",
    "LD": "generic-load",
    "TEX": "texture-load",
    "TLD": "texture-load",
    "S2R": "index",
    "SHFL": "exchanged",
}


def holders_in(code: MachineCode) -> tuple[Holders, ...]:
    """Group the registers that are live at the peak by what wrote them, the largest group first."""
    if (peak := code.peak) is None:
        return ()
    writers, idle = writers_at(peak, code), idle_registers(peak, code)
    live = list(numbers_in(peak.marks.in_use))
    named = {at: writers[at][0] for at in live if at in writers and at != STACK_POINTER}
    holders = []
    for role, numbers in grouped((_role_of(named.get(at)), at) for at in live).items():
        own = [named[at] for at in numbers if at in named]
        opcodes = Counter(each.opcode.partition(".")[0] for each in own)
        sources = Counter(filter(None, map(code.source_of, own)))
        holders.append(
            Holders(
                role,
                len(numbers),
                sum(idle >> at & 1 for at in numbers),
                tuple(f"R{at}" for at in numbers),
                tuple(each for each, _ in opcodes.most_common()),
                tuple(sorted(set(filter(None, map(code.line_of, own))))),
                tuple(each for each, _ in sources.most_common()),
            )
        )
    return tuple(sorted(holders, key=lambda each: -each.registers))


def _role_of(writer: Instruction | None) -> Role:
    if writer is None:
        return "unnamed"
    name = writer.opcode.partition(".")[0]
    return "accumulator" if name.endswith("MMA") else _ROLES.get(name, "computed")
