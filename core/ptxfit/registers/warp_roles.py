"""What each warp of a block asks for: registers by `setmaxnreg`, and columns of tensor memory.

Every figure is the least that the code allows, so that an error can rest on it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.hardware.architecture import TENSOR_COLUMNS, WARP_SIZE
from ptxfit.registers.constants import Constants
from ptxfit.registers.flow import Block
from ptxfit.registers.thread_paths import ThreadPaths
from ptxfit.syntax.tree import Body, Instruction

WARPGROUP_SIZE = 4 * WARP_SIZE

_MOST_THREADS = 1024
_LEAST_COLUMNS = 32
_MOST_STATES = 100_000


class RegisterRequests(NamedTuple):
    """The lowest counts that one warpgroup's `setmaxnreg` may go to."""

    lowered_to: int | None
    raised_to: int | None
    must_raise: bool


def register_requests(body: Body, blocks: Sequence[Block]) -> tuple[RegisterRequests, ...]:
    """Return the requests of each warpgroup of the largest block, if it has one axis."""
    paths, resizes = ThreadPaths(body, blocks), _by_block(body, blocks, "setmaxnreg")
    threads = range(0, _MOST_THREADS, WARPGROUP_SIZE)
    return tuple(_requests_of(each, paths, blocks, resizes) for each in threads)


def tensor_columns(body: Body, blocks: list[Block]) -> int:
    """Return the most columns that some warp holds at once, on the path where that is least."""
    paths, constants = ThreadPaths(body, blocks), Constants(body, blocks)
    changes = {
        block: [
            (each, _columns_of(each, at, constants))
            for at, each in own
            if {"alloc", "dealloc"} & set(each.opcode.modifiers) and len(each.operands) > 1
        ]
        for block, own in _by_block(body, blocks, "tcgen05").items()
    }
    peaks = (_least_peak(each, paths, changes) for each in range(0, _MOST_THREADS, WARP_SIZE))
    single = (count for own in changes.values() for _, count in own if count > 0)
    return max(min(single, default=0), *peaks)


def _by_block(
    body: Body, blocks: Sequence[Block], name: str
) -> dict[int, list[tuple[int, Instruction]]]:
    instructions = body.instructions
    places = (
        (index, at) for index, each in enumerate(blocks) for at in range(each.start, each.end)
    )
    own = ((index, at) for index, at in places if instructions[at].opcode.name == name)
    return grouped((index, (at, instructions[at])) for index, at in own)


def _requests_of(
    thread: int,
    paths: ThreadPaths,
    blocks: Sequence[Block],
    resizes: Mapping[int, Sequence[tuple[int, Instruction]]],
) -> RegisterRequests:
    """A return before the warpgroups part ways is taken by all of them, and so spares none."""
    lowered, raised = set[int](), set[int]()
    raises_before_parting = False
    returns_unraised: set[bool] = set()
    # A state is a block, whether the thread's index has decided a branch, and whether it raised.
    pending, seen = [(0, False, False)], set[tuple[int, bool, bool]]()
    while pending:
        if (state := pending.pop()) in seen:
            continue
        seen.add(state)
        index, has_parted, has_raised = state
        for _, each in resizes.get(index, ()):
            if (runs := paths.runs(each, thread)) is not False and each.operands:
                is_a_raise = "inc" in each.opcode.modifiers
                (raised if is_a_raise else lowered).add(each.operands[0].value or 0)
                raises_before_parting |= is_a_raise and not has_parted
                has_raised |= is_a_raise and bool(runs)
        following = paths.successors(index, thread)
        if None in following and not has_raised:
            returns_unraised.add(has_parted)
        has_parted |= len(following) < len(blocks[index].successors)
        pending += ((each, has_parted, has_raised) for each in following if each is not None)
    can_skip = True in returns_unraised or (bool(returns_unraised) and raises_before_parting)
    must_raise = bool(raised) and not can_skip
    return RegisterRequests(min(lowered, default=None), min(raised, default=None), must_raise)


def _columns_of(instruction: Instruction, at: int, constants: Constants) -> int:
    """Return the columns that it takes, or as a negative number those that it may give back."""
    count = constants.value(instruction.operands[1], at)
    if count and "exclusive" in instruction.opcode.modifiers:
        # It may reach the columns that sm_107 has beyond those that blocks can share.
        count = min(count, TENSOR_COLUMNS)
    if "alloc" in instruction.opcode.modifiers:
        return max(count or 0, _LEAST_COLUMNS)
    return -(count or 2 * TENSOR_COLUMNS)


def _least_peak(
    thread: int, paths: ThreadPaths, changes: Mapping[int, Sequence[tuple[Instruction, int]]]
) -> int:
    """Return the least peak over the thread's paths that take any columns.

    That is 0 if another warp may give them back, as then this one's do not add up.
    """
    releases = {id(each) for own in changes.values() for each, change in own if change < 0}
    peaks, pending, seen = set[int](), [(0, 0, 0)], set[tuple[int, int, int]]()
    while pending and len(seen) < _MOST_STATES:
        if (state := pending.pop()) in seen:
            continue
        seen.add(state)
        index, *counts = state
        outcomes = {(counts[0], counts[1])}
        for each, change in changes.get(index, ()):
            if (runs := paths.runs(each, thread)) is not False:
                releases.discard(id(each))
                changed = {_after(held, peak, change) for held, peak in outcomes}
                outcomes = changed if runs else outcomes | changed
        for following in paths.successors(index, thread):
            if following is None:
                peaks.update(peak for _, peak in outcomes if peak)
            else:
                pending += ((following, *each) for each in outcomes)
    return 0 if pending or releases else min(peaks, default=0)


def _after(held: int, peak: int, change: int) -> tuple[int, int]:
    """Once it holds more than there is, it goes no further."""
    held = held if held > TENSOR_COLUMNS else max(held + change, 0)
    return held, max(held, peak)
