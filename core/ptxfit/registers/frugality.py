"""The order that ptxas gives a block when registers are short."""

from ptxfit.registers.forms import Kind
from ptxfit.registers.machine import Step

_OUTSIDE = -1
"""The place of whatever writes a word ahead of the block."""


def frugal_order(steps: list[Step], live_out: set[int], sizes: list[int]) -> list[Step]:
    """Puts off what takes registers until it is needed, and brings forward what frees them."""
    order = _Order(steps, live_out, sizes)
    put_off, is_done = _PutOffLoads(), order.is_done
    for place, step in enumerate(steps):
        if is_done[place]:
            continue
        kind = step.form.kind
        if kind > Kind.LOAD or step.form.is_routine:
            for load in put_off.due_before(step):
                order.demand(load)
            order.demand(place)
        elif kind == Kind.LOAD:
            put_off.add(place, step)
        elif kind >= Kind.EXCHANGE or (order.takes[place] and order.frees_as_much(place)):
            order.demand(place)
    for place, step in enumerate(steps):
        if not is_done[place] and not live_out.isdisjoint(step.writes):
            order.demand(place)
    return order.issued


class _PutOffLoads:
    def __init__(self) -> None:
        self._places: dict[str, dict[int, list[int]]] = {}
        """By space and base."""

    def add(self, place: int, load: Step) -> None:
        self._places.setdefault(load.form.space, {}).setdefault(load.base, []).append(place)

    def due_before(self, step: Step) -> list[int]:
        """Takes out those that cannot cross it. A store to the same base is at another offset."""
        form, due = step.form, []
        is_store = form.kind == Kind.STORE
        for space, by_base in self._places.items():
            is_fenced = form.is_routine or (space != "const" and form.name != "bra")
            if space == form.space if is_store else is_fenced:
                for base in [each for each in by_base if not is_store or each != step.base]:
                    due += by_base.pop(base)
        return sorted(due)


class _Order:
    """Steps go by their places in the block."""

    def __init__(self, steps: list[Step], live_out: set[int], sizes: list[int]) -> None:
        self.issued: list[Step] = []
        self.is_done = [False] * (len(steps) + 1)
        self.is_done[_OUTSIDE] = True
        self.takes: list[int] = []
        """The registers that it writes."""
        self._steps, self._sizes = steps, sizes
        self._reads = [set(step.reads) for step in steps]
        self._unmet: list[int] = []
        readers: dict[int, list[int]] = {}
        writer: dict[int, int] = {}
        depths: list[int] = []
        for place, reads in enumerate(self._reads):
            unmet = deepest = taken = 0
            for word in reads:
                if word in readers:
                    readers[word].append(place)
                else:
                    readers[word] = [place]
                if word in writer:
                    unmet += 1
                    if depths[writer[word]] > deepest:
                        deepest = depths[writer[word]]
            for word in steps[place].writes:
                writer[word] = place
                taken += sizes[word]
            depths.append(deepest + 1)
            self._unmet.append(unmet)
            self.takes.append(taken)
        self._readers, self._writer = readers, writer
        self._ranks = [depth * len(steps) - place for place, depth in enumerate(depths)]
        self._uses = dict(zip(readers, map(len, readers.values()), strict=True))
        for word in live_out.intersection(readers):
            self._uses[word] += 1

    def frees_as_much(self, place: int) -> bool:
        """As it takes."""
        uses, change = self._uses, self.takes[place]
        for word in self._reads[place]:
            if uses[word] == 1 and self.is_done[self._writer.get(word, _OUTSIDE)]:
                change -= self._sizes[word]
        return change <= 0

    def demand(self, root: int) -> None:
        """Issues it, after what it waits for: the deepest chain first."""
        path, is_done, writer, unmet = [root], self.is_done, self._writer, self._unmet
        while path:
            place = path[-1]
            if is_done[place]:
                path.pop()
            elif unmet[place]:
                waiting = []
                for word in self._reads[place]:
                    if word in writer and not is_done[writer[word]]:
                        waiting.append(writer[word])
                if len(waiting) > 1:
                    waiting.sort(key=self._ranks.__getitem__)
                path += waiting
            else:
                self._issue(path.pop())

    def _issue(self, first: int) -> None:
        """And then the arithmetic that this makes free."""
        is_done, uses, unmet, readers = self.is_done, self._uses, self._unmet, self._readers
        pending = [first]
        while pending:
            place = pending.pop()
            if is_done[place]:
                continue
            step = self._steps[place]
            if place != first and (step.form.kind >= Kind.LOAD or not self.frees_as_much(place)):
                continue
            is_done[place] = True
            self.issued.append(step)
            for word in self._reads[place]:
                uses[word] -= 1
                if uses[word] == 1:
                    for reader in readers[word]:
                        if not unmet[reader] and not is_done[reader]:
                            pending.append(reader)
            for word in step.writes:
                for reader in readers.get(word, ()):
                    unmet[reader] -= 1
                    if not unmet[reader]:
                        pending.append(reader)
