"""Which words are live at the edges of each block.

A word is live where some path leads on to a read of it with no write between, and some path from
the entry has written it. Without the second half, a value that only one branch sets would be
live from the entry.
"""

from collections.abc import Callable, Iterable
from heapq import heapify, heappop, heappush
from itertools import chain
from operator import attrgetter

from ptxfit.registers.machine import Machine, Step, Words

_READS, _WRITES = attrgetter("reads"), attrgetter("writes")


class Liveness:
    """Sets are integers. Only words that cross a block's edge get a bit, to keep them short."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._places: dict[int, int] = {}
        self._at_ends: dict[int, tuple[int, set[int]]] = {}
        self._read = [set(_all(_READS, steps)) for steps in machine.steps]
        self._written = [set(_all(_WRITES, steps)) for steps in machine.steps]
        exposed = [self._read_first(index) for index in range(len(machine.blocks))]
        written = [
            self.set_of(self._places.keys() & words)
            | self.set_of([word for copy in copies for word in copy.home])
            for words, copies in zip(self._written, machine.copies, strict=True)
        ]
        successors = [block.successors for block in machine.blocks]
        # out = the union of the successors' (exposed | (out & ~written))
        wanted = _least_solution(exposed, [~each for each in written], machine.predecessors, -1)
        # in = the union of the predecessors' (written | in)
        defined = _least_solution(written, [-1] * len(written), successors, 1)
        for index, (first, before) in enumerate(zip(exposed, defined, strict=True)):
            if first & ~before:
                self._drop_reads(index, set(self.words_of(first & ~before)))
        self._on_exit = [
            out & (before | kills)
            for out, kills, before in zip(wanted, written, defined, strict=True)
        ]

    def set_of(self, words: Iterable[int]) -> int:
        places, members = self._places, 0
        for word in filter(places.__contains__, words):
            members |= 1 << places[word]
        return members

    def words_of(self, members: int) -> list[int]:
        bits = bin(members)[:1:-1]
        return [word for word, bit in zip(self._places, bits, strict=False) if bit == "1"]

    def sized(self, sizes: list[int]) -> int:
        """The set of the words that take a register."""
        return self.set_of([word for word in self._places if sizes[word]])

    def at_end(self, index: int) -> tuple[int, set[int]]:
        """After the block's last step and before its copies.

        Gives the live words that the block leaves alone as a set, and those that it names.
        """
        if index not in self._at_ends:
            self._at_ends[index] = self._find_at_end(index)
        return self._at_ends[index]

    def _find_at_end(self, index: int) -> tuple[int, set[int]]:
        machine, places = self._machine, self._places
        members = self._on_exit[index]
        named = (places.keys() & self._read[index]) | (places.keys() & self._written[index])
        copied: set[int] = set()
        homes = 0
        for home, words, _ in machine.copies[index]:
            if members & (filled := self.set_of(home)):
                homes |= filled
                copied.update(words)
        members &= ~homes
        named |= copied
        live = {word for word in named if word in places and members >> places[word] & 1}
        return members & ~self.set_of(named), live | copied

    def _drop_reads(self, index: int, undefined: set[int]) -> None:
        """Any register will do for a value that nothing has set."""

        def defined(words: Words) -> Words:
            return tuple([word for word in words if word not in undefined])

        machine = self._machine
        self._read[index] -= undefined
        for step in machine.steps[index]:
            step.reads = defined(step.reads)
        copies = machine.copies[index]
        copies[:] = [copy._replace(words=defined(copy.words)) for copy in copies]

    def _read_first(self, index: int) -> int:
        machine, places = self._machine, self._places
        copied = {word for copy in machine.copies[index] for word in copy.words}
        read = (self._read[index] - self._written[index]) | (copied - self._written[index])
        members = 0
        for word in sorted(read):
            members |= 1 << places.setdefault(word, len(places))
        return members


def _all(words_of: Callable[[Step], Words], steps: list[Step]) -> Iterable[int]:
    return chain.from_iterable(map(words_of, steps))


def _least_solution(
    gains: list[int], keeps: list[int], onward: list[list[int]] | list[tuple[int, ...]], way: int
) -> list[int]:
    """Each block hands on gains | (its set & keeps). `way` is 1 forwards and -1 backwards."""
    sets = [0] * len(gains)
    queue = [index * way for index in range(len(gains))]
    heapify(queue)
    is_queued = [True] * len(gains)
    while queue:  # Sets only grow, so this settles.
        index = heappop(queue) * way
        is_queued[index] = False
        handed_on = gains[index] | (sets[index] & keeps[index])
        for other in onward[index]:
            if (merged := sets[other] | handed_on) != sets[other]:
                sets[other] = merged
                if not is_queued[other]:
                    is_queued[other] = True
                    heappush(queue, other * way)
    return sets
