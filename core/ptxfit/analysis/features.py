"""What a function's instructions ask of the SM besides registers: barriers, clusters and so on."""

from dataclasses import dataclass

from ptxfit.registers.constants import Constants
from ptxfit.registers.flow import Block
from ptxfit.syntax.tree import Body, Function, Instruction

_BARRIERS_PER_BLOCK = 16
_MOST_SETMAXNREG = 256
_OF_INTEREST = frozenset(("bar", "barrier", "mapa", "getctarank", "setmaxnreg", "tcgen05", "cp"))


@dataclass(slots=True)
class Features:
    barriers: int = 0
    clusters: bool = False
    waits_for_cluster: bool = False
    tensor_memory: bool = False
    setmaxnreg: int | None = None
    """None without the instruction; else the highest count that it raises a warp to."""


def features_of(function: Function, body: Body, blocks: list[Block]) -> Features:
    features = Features(clusters=function.bounds.clustered)
    features.clusters |= any("cluster" in name for name in function.special_registers)
    constants = Constants(body, blocks)
    resizes: list[Instruction] = []
    for index in (index for block in blocks for index in range(block.start, block.end)):
        instruction = body.instructions[index]
        name, modifiers = instruction.opcode.name, instruction.opcode.modifiers
        if name not in _OF_INTEREST:
            continue
        if name == "setmaxnreg":
            resizes.append(instruction)
        elif name == "tcgen05":
            features.tensor_memory |= "alloc" in modifiers
        elif name == "cp":
            features.clusters |= "multicast::cluster" in modifiers
        elif name in ("mapa", "getctarank") or "cluster" in modifiers:
            features.clusters = True
            features.waits_for_cluster |= "wait" in modifiers
        elif "warp" not in modifiers:
            features.barriers = max(features.barriers, _barriers(instruction, index, constants))
    if resizes:
        increases = (each.operands for each in resizes if "inc" in each.opcode.modifiers)
        counts = [operands[0].value or 0 for operands in increases if operands]
        features.setmaxnreg = max([0, *counts]) or _MOST_SETMAXNREG
    return features


def _barriers(instruction: Instruction, index: int, constants: Constants) -> int:
    """A block gets every barrier up to the highest that it names."""
    operands = instruction.operands[instruction.opcode.written_operands :]
    number = constants.value(operands[0], index) if operands else 0
    if number is None or not 0 <= number < _BARRIERS_PER_BLOCK:
        return _BARRIERS_PER_BLOCK
    return number + 1
