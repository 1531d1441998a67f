"""The registers that a block takes when ptxas orders it for speed, and registers are no object.

Going from the last step to the first, each keeps its turn, or starts earlier if its result would
not be ready otherwise. So loads rise by their latency, and independent chains overlap. Times
count backwards from the block's end.
"""

from collections import defaultdict
from itertools import accumulate

from ptxfit.registers.forms import Form, Kind
from ptxfit.registers.machine import Step

# A cycle of issue takes two ticks, which leaves a tick between steps for an expansion.
_TICKS_PER_ISSUE = 2
# ptxas starts a slow step about four times as far ahead as one warp alone would need.
_TICKS_PER_LONG_LATENCY = 8
_LONGEST_SHORT_LATENCY = 10
# It does not reuse an access's address or data until the access has surely read them.
_TICKS_TO_READ = 120
_PAST_THE_END = -(10**9)


def fastest_peak(
    steps: list[Step], live_out: set[int], sizes: list[int], with_expansions: bool = True
) -> int:
    """Words that pass through the block are left out."""
    first_reads: dict[int, int] = {}
    freed = dict.fromkeys(live_out, _PAST_THE_END)
    changes: dict[int, int] = defaultdict(int)
    memory = _MemoryOrder()
    leads = {form: _lead_of(form) for form in {step.form for step in steps}}
    turn = 0
    for step in reversed(steps):
        form, start = step.form, turn
        lead = leads[form]
        for word in step.writes:
            if word in first_reads:
                due = first_reads[word] + lead
                if due > start:
                    start = due
        done = start
        if form.space:
            start = memory.start_of_access(step, start)
            done = start - _TICKS_TO_READ
        elif form.is_routine or (form.kind > Kind.STORE and form.name != "bra"):
            done = start = turn = memory.start_of_fence(start)
        for word in step.writes:
            if word in freed:
                changes[start] += sizes[word]
                changes[freed.pop(word)] -= sizes[word]
        if step.scratch and with_expansions:
            changes[start + 1] += step.scratch
            changes[start] -= step.scratch
        for word in step.reads:
            if word not in freed:
                first_reads[word], freed[word] = start, done
                continue
            if word not in first_reads or start > first_reads[word]:
                first_reads[word] = start
            if done < freed[word]:
                freed[word] = done
        turn += _TICKS_PER_ISSUE * form.issue
    on_entry = 0
    for word, done in freed.items():
        on_entry += sizes[word]
        changes[done] -= sizes[word]
    in_order = map(changes.__getitem__, sorted(changes, reverse=True))
    return max(accumulate(in_order, initial=on_entry))


def is_slow(form: Form) -> bool:
    """Whether ptxas goes out of its way to start such a step early."""
    return form.latency > _LONGEST_SHORT_LATENCY


def _lead_of(form: Form) -> int:
    """Return the ticks by which a step starts ahead of the first that reads its result."""
    return form.latency * (_TICKS_PER_LONG_LATENCY if is_slow(form) else _TICKS_PER_ISSUE)


class _MemoryOrder:
    """Keeps an access ahead of those later in the text that may touch the same memory."""

    def __init__(self) -> None:
        self._first_loads: dict[str, int] = {}
        self._first_stores: dict[str, tuple[int, int]] = {}
        """By space: its start, and its base."""
        self._first_ordered = 0
        """Of stores and fences, which keep their order."""

    def start_of_access(self, step: Step, start: int) -> int:
        space, ticks = step.form.space, _TICKS_PER_ISSUE * step.form.issue
        stored, base = self._first_stores.get(space, (0, step.base))
        loaded = self._first_loads.get(space, 0)
        # With the same base, it is at another offset.
        may_overlap = base != step.base or space not in self._first_stores
        if step.form.kind == Kind.LOAD:
            if base != step.base and start <= stored:
                start = stored + ticks
            if start > loaded:
                self._first_loads[space] = start
            return start
        start = max(start, self._first_ordered + ticks, loaded + ticks if may_overlap else 0)
        self._first_stores[space] = start, step.base
        self._first_ordered = start
        return start

    def start_of_fence(self, start: int) -> int:
        first_access = max([self._first_ordered, *self._first_loads.values()])
        self._first_ordered = max(start, first_access + _TICKS_PER_ISSUE)
        return self._first_ordered
