"""The registers that an order of a block's steps keeps live."""

from ptxfit.registers.machine import Step


def live_counts(steps: list[Step], live_out: set[int], sizes: list[int]) -> list[int]:
    """The registers live on entry, then after each step. Words that pass through are left out."""
    live = set(live_out)
    count = sum([sizes[word] for word in live])
    counts = [count]
    for step in reversed(steps):
        for word in step.writes:
            if word in live:
                live.remove(word)
                count -= sizes[word]
        for word in step.reads:
            if word not in live:
                live.add(word)
                count += sizes[word]
        counts.append(count)
    counts.reverse()
    return counts


def live_after(steps: list[Step], done: int, live_out: set[int]) -> set[int]:
    """The words that are live once the first `done` steps have run."""
    live = set(live_out)
    for step in reversed(steps[done:]):
        live.difference_update(step.writes)
        live.update(step.reads)
    return live


def peak_of(steps: list[Step], counts: list[int]) -> int:
    """With what a step's expansion takes while its sources are live."""
    busy = [
        count + step.scratch for step, count in zip(steps, counts, strict=False) if step.scratch
    ]
    return max(counts + busy)
