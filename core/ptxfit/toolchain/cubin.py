"""Reads each kernel's figures and bounds from a cubin, with no tool."""

import struct
from bisect import bisect_right
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Target, gpu_of_target
from ptxfit.hardware.limits import register_budget
from ptxfit.hardware.shapes import Shape
from ptxfit.syntax.tree import Bounds
from ptxfit.toolchain import opcodes
from ptxfit.toolchain.cubin_parts import FUNCTION, CubinParts
from ptxfit.toolchain.elf import Damaged, Symbol
from ptxfit.toolchain.ptxas_log import (
    MOST_REGISTERS,
    SYSTEM_CALLS,
    Figures,
    Frame,
    without_the_reserve,
)

_FRAME, _WHOLE_STACK, _REGISTERS = 0x11, 0x12, 0x2F
_MOST_THREADS, _REQUIRED_THREADS, _REGISTER_CAP, _BARRIERS = 0x05, 0x10, 0x1B, 0x4C
_CLUSTER_SHAPE, _EXPLICIT_CLUSTER, _LARGEST_CLUSTER = 0x3D, 0x3E, 0x3F
_TENSOR_MEMORY, _RESIZES_REGISTERS, _ANNOTATIONS = (0x51, 0x52), 0x54, 0x55
_SPILL, _MOST_MARKS = 1, 2**13
_IS_IN_SHARED_MEMORY = 0x40
_UNBOUNDED = 2**32 - 1
_DYNAMIC_ALIGNMENT = 16

_Attributes = dict[int, list[bytes]]


class CubinKernel(NamedTuple):
    figures: Figures
    """Its shared memory is without what the driver reserves, and its stack has its callees'."""
    bounds: Bounds
    symbol: int
    """The index of its symbol, by which nvdisasm finds it."""
    may_use_dynamic_shared: bool = False
    has_an_unbounded_stack: bool = False
    unlinked_callee: str | None = None
    """A function that the figures leave out, as the cubin is not linked yet."""
    tensor_cores: bool = False
    tensor_memory: bool = False
    resizes_registers: bool = False
    is_debug: bool = False


class Cubin(NamedTuple):
    target: Target
    version: str | None
    """That of the ptxas that built it."""
    kernels: dict[str, CubinKernel]
    is_relocatable: bool = False


def read_cubin(data: bytes) -> Cubin:
    """Raises Damaged."""
    parts = CubinParts(data)
    try:
        reader = _KernelReader(parts)
        kernels = {each.name: reader.kernel(at, each) for at, each in parts.kernels.items()}
    except struct.error:
        raise Damaged("an attribute has the wrong size") from None
    return Cubin(parts.target, parts.version, kernels, parts.is_relocatable)


class _KernelReader:
    def __init__(self, parts: CubinParts) -> None:
        self._parts, general = parts, parts.attributes(".nv.info")
        self._frames, self._whole_stacks, self._registers = (
            dict(struct.unpack("<II", each) for each in general.get(attribute, ()))
            for attribute in (_FRAME, _WHOLE_STACK, _REGISTERS)
        )
        self._is_debug = ".nv_debug_info_reg_sass" in parts.sections
        # If a module has any dynamic shared memory, all its kernels get a section aligned for that.
        shared = (parts.sections.get(f".nv.shared.{e.name}") for e in parts.kernels.values())
        self._may_have_dynamic = all(e and e.alignment >= _DYNAMIC_ALIGNMENT for e in shared)

    def kernel(self, index: int, symbol: Symbol) -> CubinKernel:
        parts, name = self._parts, symbol.name
        if (section := parts.sections.get(f".text.{name}")) is None:
            raise Damaged("a kernel has no code")
        if not 0 < (registers := self._registers.get(index, section.info >> 24)) <= MOST_REGISTERS:
            raise Damaged(f"a kernel has {registers} registers")
        code, own = parts.content(section.name), parts.attributes(f".nv.info.{name}")
        # In older cubins, the count is among the flags of the code's section.
        barriers = _number(own, _BARRIERS) or section.flags >> 20 & 31
        whole = self._whole_stacks.get(index, 0)
        stack = max(whole % _UNBOUNDED, self._frames.get(index, 0))
        frames = self._frames_with_spills(symbol, stack, own, code)
        frame, *callees = frames or [Frame(name, stack, 0, 0)]
        named = set(parts.relocations(section.name).values() if parts.is_relocatable else ())
        figures = Figures(
            registers,
            self._shared_of(name, named),
            barriers,
            frame,
            stack,
            has_abi=True,
            callees=tuple(callees),
            hides_spills=frames is None and stack > 0,
        )
        is_decoded = parts.target.number >= opcodes.FIRST_TARGET
        operations = opcodes.operations_in(code) if is_decoded else opcodes.MAY_REACH_SHARED
        uses_shared = barriers > 0 or not opcodes.MAY_REACH_SHARED.isdisjoint(operations)
        callee = _unlinked_callee(named - {symbol})
        tensor_memory = any(each in own for each in _TENSOR_MEMORY)
        return CubinKernel(
            figures,
            _bounds_of(own, parts.target),
            index,
            self._may_use_dynamic_shared(name, named, uses_shared),
            whole == _UNBOUNDED,
            callee,
            tensor_memory or not opcodes.MATRIX.isdisjoint(operations),
            tensor_memory,
            _RESIZES_REGISTERS in own,
            self._is_debug,
        )

    def _shared_of(self, name: str, named: set[Symbol]) -> int:
        parts = self._parts
        if parts.is_relocatable:  # The linker has yet to lay it out.
            return sum(each.size for each in named if each.other & _IS_IN_SHARED_MEMORY)
        size = section.size if (section := parts.sections.get(f".nv.shared.{name}")) else 0
        return without_the_reserve(size, parts.target)

    def _may_use_dynamic_shared(self, name: str, named: set[Symbol], uses_shared: bool) -> bool:
        if self._parts.is_relocatable:
            return any(each.other & _IS_IN_SHARED_MEMORY and not each.size for each in named)
        if self._is_debug:  # There only the kernels that use it get such a section.
            section = self._parts.sections.get(f".nv.shared.{name}")
            return section is not None and section.alignment >= _DYNAMIC_ALIGNMENT
        return self._may_have_dynamic and uses_shared

    def _frames_with_spills(
        self, kernel: Symbol, stack: int, own: _Attributes, code: bytes
    ) -> list[Frame] | None:
        """Return the kernel's frame and its callees', or None if no spill is marked."""
        if not (offsets := _spill_offsets(own, code)):
            return None
        functions = [kernel, *self._parts.copies_of_callees.get(kernel.section, ())]
        starts = [0, *(each.value for each in functions[1:])]
        by_function = grouped((bisect_right(starts, at) - 1, at) for at in offsets)
        frames = []
        for number in sorted({0, *by_function}):
            if (spill := opcodes.spill_at(code, by_function.get(number, ()))) is None:
                return None
            name = functions[number].name.removeprefix(f"${kernel.name}$")
            frames.append(Frame(name, 0 if number else stack, *spill))
        return frames


def _spill_offsets(own: _Attributes, code: bytes) -> list[int]:
    """Return where the spills are, or nothing unless the cubin tells all of them."""
    marks = b"".join(own.get(_ANNOTATIONS, ()))
    words = struct.unpack_from(f"<{len(marks) // 4}I", marks)
    if len(marks) % 8 or set(words[::2]) != {_SPILL}:
        return []
    if len(code) // opcodes.INSTRUCTION_BYTES > _MOST_MARKS:
        # The size of the list wraps around, so ptxas may have dropped a multiple of so many.
        accesses = opcodes.local_accesses(code)
        if (unmarked := len(accesses) - len(words) // 2) >= _MOST_MARKS:
            return [] if unmarked % _MOST_MARKS else accesses
    return list(words[1::2])


def _unlinked_callee(named: set[Symbol]) -> str | None:
    functions = (each.name.partition("$")[0] for each in named if each.kind == FUNCTION)
    return min((each for each in functions if each not in ("", *SYSTEM_CALLS)), default=None)


def _bounds_of(own: _Attributes, target: Target) -> Bounds:
    most, block, cluster = (
        _shape(own, each) for each in (_MOST_THREADS, _REQUIRED_THREADS, _CLUSTER_SHAPE)
    )
    bounds = Bounds(
        maxntid=most and most.size,
        reqntid=block and block.size,
        clustered=any(e in own for e in (_CLUSTER_SHAPE, _EXPLICIT_CLUSTER, _LARGEST_CLUSTER)),
        explicitcluster=_EXPLICIT_CLUSTER in own,
        block=block,
        cluster=cluster,
    )
    return _with_cap(bounds, _number(own, _REGISTER_CAP), target)


def _with_cap(bounds: Bounds, cap: int, target: Target) -> Bounds:
    """A cubin has the cap on registers, but not the number of blocks that it was worked out for."""
    if (gpu := gpu_of_target(Target(target.number))) is None or not 0 < cap < MOST_REGISTERS:
        return bounds
    sm, threads = gpu.architecture, bounds.reqntid or bounds.maxntid or 0
    for blocks in range(1, sm.blocks_per_sm + 1) if 0 < threads <= sm.threads_per_block else ():
        if register_budget(sm, threads, blocks) == cap:
            return bounds._replace(minnctapersm=blocks) if blocks > 1 else bounds
    return bounds._replace(maxnreg=cap)


def _number(own: _Attributes, attribute: int) -> int:
    return int.from_bytes(own[attribute][0][:1]) if attribute in own else 0


def _shape(own: _Attributes, attribute: int) -> Shape | None:
    if attribute not in own:
        return None
    if 0 in (axes := struct.unpack("<III", own[attribute][0])):
        raise Damaged("a kernel's block or cluster has no threads")
    return Shape(*axes)
