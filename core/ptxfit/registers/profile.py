"""The registers that are live at each instruction, in the order of the text."""

from array import array
from typing import NamedTuple

from ptxfit.registers.machine import Machine
from ptxfit.registers.peaks import Schedule
from ptxfit.registers.predication import instructions_in
from ptxfit.registers.structure import blocks_in, within_loops
from ptxfit.syntax.tree import Body

# Loops inside these get no figures of their own, which keeps the work linear.
_DEEPEST_LOOP = 16


class LoopHead(NamedTuple):
    start: int
    """The offset of its label."""
    extent: tuple[int, int]
    """The offsets of its first and last instructions in the text."""
    on_entry: int
    peak: int
    """Of the whole loop."""


class Profile(NamedTuple):
    """Of the instructions that can run."""

    starts: "array[int]"
    live: "array[int]"
    """As an instruction starts or as it ends, whichever is more."""
    loops: tuple[LoopHead, ...] = ()
    peak: int = 0
    peak_start: int | None = None
    """None if no register is ever live."""


def profile_of(body: Body, machine: Machine, as_written: list[Schedule]) -> Profile:
    live: dict[int, int] = {}
    by_block = [_live_in_block(machine, block) for block in as_written]
    for own in by_block:
        # A loop's test can be in two blocks.
        in_both = {at: max(live[at], own[at]) for at in own.keys() & live.keys()}
        live.update(own)
        live.update(in_both)
    order = sorted(live)
    labels = {label.instruction: label.start for label in body.labels}
    block_peaks = [block.most_live for block in as_written]
    loops = []
    around: list[int] = []
    for loop in machine.loops:
        around = [last for last in around if last >= loop.head]
        if len(around) == _DEEPEST_LOOP:
            continue
        around.append(loop.last)
        head, inside = as_written[loop.head], blocks_in(loop, machine.predecessors)
        runs = [run for each in inside for run in instructions_in(machine.blocks[each].stretch)]
        ends = min(run.start for run in runs), max(run.stop - 1 for run in runs)
        top = machine.blocks[loop.head]
        first = ends[0] if top.is_rotated else instructions_in(top.stretch)[0].start
        loops.append(
            LoopHead(
                labels.get(first, body.instructions[first].start),
                (body.instructions[ends[0]].start, body.instructions[ends[1]].start),
                head.passing + head.counts[0],
                max(block_peaks[each] for each in inside),
            )
        )
    at, _ = _first_peak(machine, as_written, by_block) or (None, None)
    return Profile(
        array("I", [body.instructions[at].start for at in order]),
        array("I", map(live.__getitem__, order)),
        tuple(sorted(loops)),
        0 if at is None else live[at],
        None if at is None else body.instructions[at].start,
    )


def peak_place(machine: Machine, as_written: list[Schedule]) -> tuple[int, Schedule] | None:
    """The first instruction with the most live, in a loop if there is one, and its block."""
    return _first_peak(machine, as_written, [_live_in_block(machine, each) for each in as_written])


def _first_peak(
    machine: Machine, as_written: list[Schedule], by_block: list[dict[int, int]]
) -> tuple[int, Schedule] | None:
    peaks = [block.most_live for block in as_written]
    if not (peak := max(peaks, default=0)):
        return None
    places = []
    looped = within_loops(machine.loops, len(by_block))
    for index, own in enumerate(by_block):
        if peaks[index] == peak:
            first = min(at for at, live in own.items() if live == peak)
            places.append((not looped[index], first, index))
    _, at, index = min(places)
    return at, as_written[index]


def _live_in_block(machine: Machine, block: Schedule) -> dict[int, int]:
    """By instruction. The block's steps must be in the order of the text."""
    live: dict[int, int] = {}
    steps, counts, passing = block.steps, block.counts, block.passing
    done, total = 0, len(steps)
    for indexes in instructions_in(machine.blocks[block.block].stretch):
        for at in indexes:
            most = counts[done]
            while done < total and steps[done].at == at:
                done += 1
                if counts[done] > most:
                    most = counts[done]
            live[at] = passing + most
    return live
