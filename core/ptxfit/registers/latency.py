"""The order that ptxas gives a block when registers are no object.

It schedules from the last step to the first, and starts each step just early enough for its
result to be ready. So a load is hoisted by its latency, and independent chains interleave.
"""

from heapq import heappop, heappush

from ptxfit.registers.forms import Kind
from ptxfit.registers.machine import Step

_SPACES = ("global", "shared", "local", "fixed", "param")


def eager_order(steps: list[Step]) -> list[Step]:
    """Ties keep the order of `steps`."""
    waits_for, follows, later = _dependences(steps)
    due = [0] * len(steps)
    ready = [-place for place in range(len(steps) - 1, -1, -1) if not later[place]]
    waiting: list[tuple[int, int]] = []
    order: list[Step] = []
    clock = 0
    while ready or waiting:
        if not ready and waiting[0][0] > clock:
            clock = waiting[0][0]
        while waiting and waiting[0][0] <= clock:
            heappush(ready, heappop(waiting)[1])
        place = -heappop(ready)
        step = steps[place]
        order.append(step)
        for earlier in waits_for[place]:
            time = clock + steps[earlier].form.latency
            if time > due[earlier]:
                due[earlier] = time
            later[earlier] -= 1
            if not later[earlier]:
                heappush(waiting, (due[earlier], -earlier))
        for earlier in follows.get(place, ()):
            later[earlier] -= 1
            if not later[earlier]:
                heappush(waiting, (due[earlier], -earlier))
        clock += step.form.issue
    order.reverse()
    return order


def cycles_in_order(steps: list[Step]) -> int:
    ready: dict[int, int] = {}
    clock = 0
    for step in steps:
        for word in step.reads:
            if word in ready and ready[word] > clock:
                clock = ready[word]
        for word in step.writes:
            ready[word] = clock + step.form.latency
        clock += step.form.issue
    return clock


def _dependences(steps: list[Step]) -> tuple[list[list[int]], dict[int, list[int]], list[int]]:
    """By place: whose results a step reads, what else it must follow, and how many follow it."""
    writer: dict[int, int] = {}
    waits_for: list[list[int]] = []
    follows: dict[int, list[int]] = {}
    later = [0] * len(steps)
    last_ordered: list[int] = []
    stores: dict[str, list[int]] = {space: [] for space in _SPACES}
    loads: dict[str, list[int]] = {space: [] for space in _SPACES}
    for place, step in enumerate(steps):
        sources = []
        for word in step.reads:
            if word in writer:
                sources.append(writer[word])
                later[writer[word]] += 1
        waits_for.append(sources)
        for word in step.writes:
            writer[word] = place
        form = step.form
        if form.kind == Kind.LOAD and form.space in loads:
            # The last store, or else the last one to an address that is not plainly another.
            before = stores[form.space]
            is_beside = bool(before) and steps[before[-1]].base == step.base
            follows[place] = before[:-1] if is_beside else before[-1:]
            loads[form.space].append(place)
        elif form.kind > Kind.LOAD or form.is_routine:
            follows[place], last_ordered = last_ordered, [place]
            for space in [form.space] if form.kind == Kind.STORE else _SPACES:
                if space in loads:
                    before = stores[space]
                    is_beside = bool(before) and 0 != step.base == steps[before[-1]].base
                    stores[space] = [*(before[:-1] if is_beside else before[-1:]), place]
                    follows[place] = follows[place] + loads[space]
                    loads[space] = []
        else:
            continue
        for earlier in follows[place]:
            later[earlier] += 1
    return waits_for, follows, later
