"""What a function's instructions ask of the SM besides registers: barriers, clusters and so on."""

from dataclasses import dataclass
from functools import reduce
from operator import or_

from ptxfit.registers.constants import Constants
from ptxfit.registers.flow import Block
from ptxfit.registers.structure import blocks_in, in_flow_order, loops_of, predecessors_of
from ptxfit.registers.warp_roles import RegisterRequests, register_requests, tensor_columns
from ptxfit.syntax.opcodes import Opcode
from ptxfit.syntax.tree import Body, Function, Instruction, Operand

_BARRIERS_PER_BLOCK = 16
_MOST_SETMAXNREG = 256
_OF_INTEREST = frozenset(
    ("bar", "barrier", "mapa", "getctarank", "setmaxnreg", "tcgen05", "cp", "wgmma", "alloca")
)


# Only `features_of` changes one.
@dataclass(slots=True, unsafe_hash=True)
class Features:
    barriers: int = 0
    debug_barriers: int = 0
    """The barriers of a debug build, which keeps dead code and follows no constants."""
    clusters: bool = False
    waits_for_cluster: bool = False
    tensor_memory: bool = False
    warpgroup_mma: bool = False
    tensor_cores: bool = False
    is_warp_specialised: bool = False
    """Whether some of its warps produce what others consume."""
    grows_stack: bool = False
    setmaxnreg: int | None = None
    """The highest count that `setmaxnreg` raises a warp to, or None if there is none."""
    register_requests: tuple[RegisterRequests, ...] = ()
    tensor_columns: int = 0
    addresses_shared_memory: bool = False
    """Whether it reads or writes shared memory, without first asking where a pointer leads."""


def features_of(function: Function, body: Body, blocks: list[Block]) -> Features:
    features = Features(clusters=function.bounds.clustered)
    features.clusters |= any("cluster" in name for name in function.special_registers)
    constants = Constants(body, blocks)
    resizes: list[Instruction] = []
    reachable = {index for block in blocks for index in range(block.start, block.end)}
    for index, instruction in enumerate(body.instructions):
        name, modifiers = instruction.opcode.name, instruction.opcode.modifiers
        if name not in _OF_INTEREST:
            continue
        barrier = _barrier_operand(instruction)
        if barrier is not None:
            features.debug_barriers = max(features.debug_barriers, _up_to(barrier.value))
        if index not in reachable:
            continue
        if name == "setmaxnreg":
            resizes.append(instruction)
        elif name == "tcgen05":
            features.tensor_memory |= "alloc" in modifiers
        elif name == "wgmma":
            features.warpgroup_mma = True
        elif name == "alloca":
            features.grows_stack = True
        elif name == "cp":
            features.clusters |= any(each.startswith("multicast::cluster") for each in modifiers)
        elif name in ("mapa", "getctarank") or "cluster" in modifiers:
            features.clusters = True
            features.waits_for_cluster |= "wait" in modifiers
        elif barrier is not None:
            features.barriers = max(features.barriers, _up_to(constants.value(barrier, index)))
            features.is_warp_specialised |= "arrive" in modifiers
    if resizes:
        increases = (each.operands for each in resizes if "inc" in each.opcode.modifiers)
        counts = [operands[0].value or 0 for operands in increases if operands]
        features.setmaxnreg = max([0, *counts]) or _MOST_SETMAXNREG
        features.register_requests = register_requests(body, blocks)
    if features.tensor_memory:
        features.tensor_columns = tensor_columns(body, blocks)
    opcodes = {each.opcode for each in body.instructions}
    features.tensor_cores = any(map(_multiplies_matrices, opcodes))
    features.is_warp_specialised |= bool(resizes)
    if not features.is_warp_specialised and any(map(_waits_on_an_mbarrier, opcodes)):
        features.is_warp_specialised = _waits_on_separate_paths(body, blocks)
    features.addresses_shared_memory = any(map(_accesses_shared_memory, opcodes))
    features.addresses_shared_memory &= all(each.name != "isspacep" for each in opcodes)
    return features


def _multiplies_matrices(opcode: Opcode) -> bool:
    is_of_a_family = opcode.name in ("wmma", "tcgen05") and "mma" in opcode.modifiers
    return is_of_a_family or opcode.name in ("mma", "wgmma")


def _waits_on_an_mbarrier(opcode: Opcode) -> bool:
    return opcode.name == "mbarrier" and not {"try_wait", "test_wait"}.isdisjoint(opcode.modifiers)


def _waits_on_separate_paths(body: Body, blocks: list[Block]) -> bool:
    """A producer and a consumer each wait in code that the other never comes to."""
    ordered = in_flow_order(blocks)
    waiting = sum(
        1 << index
        for index, (start, end, _) in enumerate(ordered)
        if any(_waits_on_an_mbarrier(each.opcode) for each in body.instructions[start:end])
    )
    # In flow order, a later block that an earlier one does not lead to is on another path.
    leads_to = [0] * len(ordered)
    for index in reversed(range(len(ordered))):
        leads_to[index] = reduce(or_, (leads_to[e] for e in ordered[index].successors), 1 << index)
    for loop in reversed(loops_of(predecessors := predecessors_of(ordered))):
        for index in blocks_in(loop, predecessors):
            leads_to[index] |= leads_to[loop.head]
    starts = (index for index in range(len(ordered)) if waiting >> index & 1)
    return any((waiting & ~leads_to[index]) >> index for index in starts)


def _accesses_shared_memory(opcode: Opcode) -> bool:
    is_an_access = opcode.name in ("ld", "st", "atom", "red")
    return is_an_access and ("shared" in opcode.modifiers or "shared::cta" in opcode.modifiers)


def _barrier_operand(instruction: Instruction) -> Operand | None:
    opcode = instruction.opcode
    if opcode.name not in ("bar", "barrier") or {"warp", "cluster"} & set(opcode.modifiers):
        return None
    return next(iter(instruction.operands[opcode.written_operands :]), None)


def _up_to(number: int | None) -> int:
    """A block gets every barrier up to the highest that it names."""
    if number is None or not 0 <= number < _BARRIERS_PER_BLOCK:
        return _BARRIERS_PER_BLOCK
    return number + 1
