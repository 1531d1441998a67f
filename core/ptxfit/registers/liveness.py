"""How many 32-bit slots are live after each instruction."""

from collections.abc import Sequence
from typing import NamedTuple

from ptxfit.registers.flow import Block


class Access(NamedTuple):
    """What an instruction does to values, which are numbered from 0."""

    reads: Sequence[int]
    kills: Sequence[int]
    """Overwritten whole. After a guarded write the old value may live on, so that is no kill."""


def live_slots(blocks: list[Block], accesses: list[Access], slots: list[int]) -> list[int]:
    """`slots[value]` is the value's width. An instruction outside `blocks` gets 0."""
    masks, live_outs = _live_out_sets(blocks, accesses, slots)
    counts = [0] * len(accesses)
    for block, live_out in zip(blocks, live_outs, strict=True):
        count = live_out.bit_count()
        live: dict[int, bool] = {}
        for index in range(block.end - 1, block.start - 1, -1):
            counts[index] = count
            reads, kills = accesses[index]
            for value in kills:
                if live[value] if value in live else live_out & masks.get(value, 0):
                    count -= slots[value]
                live[value] = False
            for value in reads:
                if not (live[value] if value in live else live_out & masks.get(value, 0)):
                    count += slots[value]
                live[value] = True
    return counts


def _live_out_sets(
    blocks: list[Block], accesses: list[Access], slots: list[int]
) -> tuple[dict[int, int], list[int]]:
    """Least solution of in = reads_first | (out & ~kills), out = the union of successors' in.

    A set has one bit per slot, so its bit count is its size in registers. Only values that cross
    a block's edge get bits, which keeps the sets short.
    """
    masks: dict[int, int] = {}
    next_bit = 0
    reads_first: list[int] = []
    killed_values: list[set[int]] = []
    for block in blocks:
        exposed = 0
        killed: set[int] = set()
        for reads, kills in accesses[block.start : block.end]:
            for value in reads:
                if value not in killed:
                    if value not in masks:
                        masks[value] = ((1 << slots[value]) - 1) << next_bit
                        next_bit += slots[value]
                    exposed |= masks[value]
            killed.update(kills)
        reads_first.append(exposed)
        killed_values.append(killed)
    survivors = [~sum(masks.get(value, 0) for value in killed) for killed in killed_values]

    predecessors: list[list[int]] = [[] for _ in blocks]
    for index, block in enumerate(blocks):
        for successor in block.successors:
            predecessors[successor].append(index)
    live_outs = [0] * len(blocks)
    pending = set(range(len(blocks)))
    while pending:
        # Last block first, as liveness flows backwards. Sets only grow, so this settles.
        for index in range(max(pending), -1, -1):
            if index in pending:
                pending.remove(index)
                live_in = reads_first[index] | (live_outs[index] & survivors[index])
                for earlier in predecessors[index]:
                    if (merged := live_outs[earlier] | live_in) != live_outs[earlier]:
                        live_outs[earlier] = merged
                        pending.add(earlier)
    return masks, live_outs
