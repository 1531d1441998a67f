"""The most registers that a function keeps live, in each order that ptxas may give its steps."""

from functools import cached_property
from typing import NamedTuple

from ptxfit.registers.forms import Form, Kind
from ptxfit.registers.frugality import frugal_order
from ptxfit.registers.latency import fastest_peak, is_slow
from ptxfit.registers.liveness import Liveness
from ptxfit.registers.machine import Machine, Step
from ptxfit.registers.scheduling import live_after, live_counts, peak_of
from ptxfit.registers.uniformity import uniform_words
from ptxfit.registers.unrolling import unroll_factor, unrolled
from ptxfit.syntax.tree import Body

# A thread has seven. Of the rest, ptxas packs some into registers and computes others again.
_PREDICATES = 7
_PREDICATES_PER_REGISTER = 2


class Schedule(NamedTuple):
    """One block's steps in the order of the text."""

    block: int
    steps: list[Step]
    live_out: set[int]
    passing: int
    """The registers that are live all through, and that no step names."""
    counts: list[int]
    """Live besides: on entry, then after each step."""
    peak: int
    forms: set[Form]
    """Those of its steps, for finding a kind of step without going through them all."""

    @property
    def most_live(self) -> int:
        """The peak without what a step's expansion takes."""
        return self.passing + max(self.counts)


class Leanest(NamedTuple):
    peak: int
    reordered: dict[int, list[Step]]
    """By block, the orders that take fewer registers than the text's."""

    def steps_of(self, block: Schedule) -> list[Step]:
        return self.reordered.get(block.block, block.steps)


class Schedules:
    """Ordering is slow, so blocks that cannot hold the peak are left alone."""

    def __init__(self, machine: Machine, liveness: Liveness) -> None:
        self._machine = machine
        self._liveness = liveness
        self._predicates = machine.sizes.count(0)
        sized = liveness.sized(machine.sizes)
        self.as_written = []
        for index, steps in enumerate(machine.steps):
            members, live_out = liveness.at_end(index)
            passing, counts = (
                (members & sized).bit_count(),
                live_counts(steps, live_out, machine.sizes),
            )
            peak, forms = passing + peak_of(steps, counts), {step.form for step in steps}
            self.as_written.append(Schedule(index, steps, live_out, passing, counts, peak, forms))

    @cached_property
    def uniform(self) -> set[int]:
        """The words that can stay in a warp's uniform registers."""
        return uniform_words(self._machine)

    def leanest(self) -> Leanest:
        """Order each block to save registers. Uniform values take none."""
        sizes, reordered = self._machine.sizes.copy(), {}
        for word in self.uniform:
            sizes[word] = 0
        sized, peak = self._liveness.sized(sizes), 0
        for block in sorted(self.as_written, key=lambda each: -each.peak):
            if block.peak <= peak:
                break
            passing = (self._liveness.at_end(block.block)[0] & sized).bit_count()
            passing += self._for_predicates(block)
            counts = live_counts(block.steps, block.live_out, sizes)
            own = peak_of(block.steps, counts)
            # No order does with less than the block starts or ends with.
            if own > max(counts[0], counts[-1], peak - passing):
                steps = frugal_order(block.steps, block.live_out, sizes)
                if (frugal := peak_of(steps, live_counts(steps, block.live_out, sizes))) < own:
                    own, reordered[block.block] = frugal, steps
            peak = max(peak, passing + own)
        return Leanest(peak, reordered)

    def fastest(self, body: Body, leanest: Leanest) -> int:
        """The peak if each block is unrolled and ordered to save time.

        ptxas starts from the leanest order, wherever the text has its loads.
        """
        machine, peak = self._machine, 0
        for block in sorted(self.as_written, key=lambda each: -each.peak):
            steps, live_out, sizes = block.steps, block.live_out, machine.sizes
            if (factor := unroll_factor(machine, block.block, body)) > 1:
                steps, live_out, sizes = unrolled(machine, block.block, live_out, factor)
            else:
                steps = leanest.steps_of(block)
            if factor == 1 and not any(map(is_slow, block.forms)):
                # With nothing to wait for, ptxas has no reason to change the order.
                peak = max(peak, block.peak)
            elif block.peak + sum([len(step.writes) for step in steps]) > peak:
                peak = max(peak, block.passing + fastest_peak(steps, live_out, sizes))
        return peak

    def settled(self, leanest: Leanest) -> int:
        """The most that live past a block's end or a barrier, and that cannot be computed again."""
        sizes = _sizes_without_recomputable(self._machine)
        sized, peak = self._liveness.sized(sizes), 0
        fullest = max(self.as_written, key=lambda each: each.peak)
        for block in self.as_written:
            passing = (self._liveness.at_end(block.block)[0] & sized).bit_count()
            held = [sum([sizes[word] for word in block.live_out])]
            if block is fullest and any(map(_is_barrier, block.forms)):
                steps = leanest.steps_of(block)
                before = zip(steps, live_counts(steps, block.live_out, sizes), strict=False)
                held += [count for step, count in before if _is_barrier(step.form)]
            peak = max(peak, passing + max(held))
        return peak

    def live_words(self, schedule: Schedule, done: int) -> set[int]:
        """Once that many of its steps have run."""
        passing, _ = self._liveness.at_end(schedule.block)
        named = live_after(schedule.steps, done, schedule.live_out)
        return named.union(self._liveness.words_of(passing))

    def _for_predicates(self, block: Schedule) -> int:
        """The registers that hold those of its predicates for which there is no room."""
        if self._predicates <= _PREDICATES:
            return 0
        live = max(live_counts(block.steps, block.live_out, self._predicate_sizes))
        return max(0, live - _PREDICATES) // _PREDICATES_PER_REGISTER

    @cached_property
    def _predicate_sizes(self) -> list[int]:
        return [1 - size for size in self._machine.sizes]


def _sizes_without_recomputable(machine: Machine) -> list[int]:
    """Leave out integer arithmetic, unless its result is carried round a loop or to a join."""
    sizes = machine.sizes.copy()
    for steps in machine.steps:
        for step in steps:
            if step.form.kind == Kind.INTEGER:
                for word in step.writes:
                    sizes[word] = 0
    for copies in machine.copies:
        for copy in copies:
            for word in copy.words:
                sizes[word] = machine.sizes[word]
    return sizes


def _is_barrier(form: Form) -> bool:
    """A volatile or an acquiring load counts as one."""
    is_ordered_load = form.kind == Kind.STORE and form.name == "ld"
    return is_ordered_load or (form.kind == Kind.FENCE and form.name != "bra")
