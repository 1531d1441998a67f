"""Finds the words that ptxas can keep in a warp's uniform registers."""

from ptxfit.registers.forms import Kind
from ptxfit.registers.machine import Copy, Machine, Step

_MOST_ROUNDS = 4
_DIFFERENT_IN_EACH_THREAD = frozenset(("special", "parameter", "atom", "call", "elect", "tcgen05"))


def uniform_words(machine: Machine) -> set[int]:
    """Integer arithmetic on parameters and block indices, where the warp's threads run together."""
    spread = _Spread(machine)
    for _ in range(_MOST_ROUNDS if machine.loops else 1):
        if not spread.once():
            break
    return set(range(len(machine.owners))) - spread.varying - spread.in_threads


class _Spread:
    """Follows what is not uniform from the words that steps read to those that they write."""

    def __init__(self, machine: Machine) -> None:
        self.varying: set[int] = set()
        """The words that may differ between a warp's threads."""
        self.in_threads: set[int] = set()
        """Others, which the uniform datapath cannot compute."""
        self._machine = machine
        self._diverged = [False] * len(machine.blocks)
        self._not_varying = list(machine.steps)

    def once(self) -> bool:
        """Go through the blocks. Return whether anything changed that an earlier one may read."""
        machine, diverged = self._machine, self._diverged
        has_changed = False
        diverged_until = 0
        for index, steps in enumerate(machine.steps):
            is_diverged = diverged[index] or index < diverged_until
            rest = self._through_steps(self._not_varying[index], is_diverged)
            self._not_varying[index] = rest
            has_changed |= self._through_copies(machine.copies[index], is_diverged)
            successors = machine.blocks[index].successors
            ends_varying = bool(steps) and steps[-1] not in rest[-1:]
            if ends_varying and len(successors) > 1 and not _is_early_exit(machine, successors):
                diverged_until = max(diverged_until, *successors)
                if (head := min(successors)) <= index and not diverged[head]:
                    diverged[head : index + 1] = [True] * (index + 1 - head)
                    has_changed = True
        return has_changed

    def _through_steps(self, steps: list[Step], is_diverged: bool) -> list[Step]:
        """Return those that do not vary yet."""
        varying, in_threads, rest = self.varying, self.in_threads, []
        for step in steps:
            form = step.form
            if not varying.isdisjoint(step.reads) or (
                form.name in _DIFFERENT_IN_EACH_THREAD and form.kind != Kind.INTEGER
            ):
                varying.update(step.writes)
                continue
            rest.append(step)
            if form.kind == Kind.INTEGER:
                can_be_uniform = not is_diverged
            else:
                can_be_uniform = form.kind == Kind.LOAD and form.space in ("const", "param")
            if not can_be_uniform or not in_threads.isdisjoint(step.reads):
                in_threads.update(step.writes)
        return rest

    def _through_copies(self, copies: list[Copy], is_diverged: bool) -> bool:
        varying, in_threads = self.varying, self.in_threads
        known = len(varying) + len(in_threads)
        for home, words, _ in copies:
            if is_diverged or not varying.isdisjoint(words):
                varying.update(home)
            elif home[0] not in varying and not in_threads.isdisjoint(words):
                in_threads.update(home)
        return len(varying) + len(in_threads) > known


def _is_early_exit(machine: Machine, successors: tuple[int, ...]) -> bool:
    """Threads that leave at once do not split the warp."""
    ends = (machine.steps[at] for at in successors if not machine.blocks[at].successors)
    return any(len(steps) <= 1 for steps in ends)
