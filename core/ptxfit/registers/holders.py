"""Sorts the values that are live at the peak by what they are for."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from ptxfit.grouping import grouped
from ptxfit.registers.forms import Kind
from ptxfit.registers.inspection import Inspection
from ptxfit.registers.lowering import SELECT
from ptxfit.registers.machine import Step
from ptxfit.registers.structure import Loop, blocks_in
from ptxfit.syntax.tree import Symbol

Role = Literal[
    "accumulator",
    "global-load",
    "shared-load",
    "local-load",
    "constant-load",
    "tensor-load",
    "texture-load",
    "generic-load",
    "carried",
    "address",
    "counter",
    "index",
    "argument",
    "exchanged",
    "computed",
    "unnamed",
]

_LOADS: dict[str, Role] = {
    "global": "global-load",
    "fixed": "global-load",
    "shared": "shared-load",
    "local": "local-load",
    "const": "constant-load",
    "param": "argument",
}
_ADDS_A_PRODUCT = ("fma", "mad", "dp2a", "dp4a")
_SUMMING = (*_ADDS_A_PRODUCT, "add", "sub", "mul", "max", "min", "mma", "wmma")
# How far back a value is followed, so that a huge kernel is still explained at once.
_MOST_ANCESTORS = 300


class Holder(NamedTuple):
    """One 32-bit register."""

    role: Role
    name: str
    writers: tuple[int, ...]
    """Instructions, by index."""
    is_idle: bool
    """The peak is in a loop that neither reads nor writes it."""


def holders_of(inspection: Inspection) -> list[Holder]:
    machine = inspection.machine
    words = sorted(word for word in inspection.live if machine.sizes[word])
    roles, busy = _Roles(inspection), _named_in_the_peaks_loop(inspection)
    return [
        Holder(
            roles.of(word),
            machine.owners[word].name,
            roles.writers_of(word),
            busy is not None and word not in busy,
        )
        for word in words
    ]


def holders_written_at(
    inspection: Inspection, results: Iterable[tuple[int | None, float, bool]]
) -> list[Holder]:
    """Return a holder for each register of the machine code.

    Each is given by the instruction that wrote it, if any did, how far into that instruction's
    results it comes, from 0 to 1, and whether it is idle.
    """
    machine, roles, holders = inspection.machine, _Roles(inspection), []
    steps = (step for own in machine.steps for step in own if step.form is not SELECT)
    words_at = grouped(
        (machine.hoisted_from.get(s, s.at), word) for s in steps for word in s.writes
    )
    for at, share, is_idle in results:
        written = () if at is None else inspection.body.instructions[at].written()
        symbols = [each for each in written if each.variable and each.variable.type != "pred"]
        if at is None or not symbols:
            holders.append(Holder("unnamed", "", (), is_idle))
            continue
        symbol = symbols[int(share * len(symbols))]
        words = [*words_at.get(at, ()), *inspection.words_of.get(symbol, ())]
        word = next((each for each in words if machine.sizes[each]), None)
        is_a_parameter = inspection.body.instructions[at].opcode.name == "ld"
        role: Role = "argument" if is_a_parameter else "computed"
        role = role if word is None else roles.of(word)
        holders.append(Holder(role, symbol.name, (at,), is_idle))
    return holders


def _named_in_the_peaks_loop(inspection: Inspection) -> set[int] | None:
    machine, peak = inspection.machine, inspection.peak_block
    around = (each for each in reversed(machine.loops) if each.head <= peak <= each.last)
    bodies = (blocks_in(loop, machine.predecessors) for loop in around)
    if (loop := next((each for each in bodies if peak in each), None)) is None:
        return None
    named = {word for at in loop for step in machine.steps[at] for word in step.reads + step.writes}
    return named.union(*(copy.home + copy.words for at in loop for copy in machine.copies[at]))


def _outermost(loops: list[Loop]) -> Iterator[Loop]:
    covered = -1
    for head, last in loops:
        if last > covered:
            yield Loop(max(head, covered + 1), last)
            covered = last


class _Roles:
    def __init__(self, inspection: Inspection) -> None:
        self._instructions = inspection.body.instructions
        self._machine = machine = inspection.machine
        steps = [step for each in machine.steps for step in each]
        # Picking between the arms of a predicated branch counts as a copy.
        self._copied_from = {
            word: [each for each in step.reads if machine.sizes[each]]
            for step in steps
            if step.form is SELECT
            for word in step.writes
        }
        self._writer = {
            word: step for step in steps if step.form is not SELECT for word in step.writes
        }
        self._in_loops = {
            word
            for loop in _outermost(machine.loops)
            for block in machine.steps[loop.head : loop.last + 1]
            for step in block
            for word in step.writes
        }
        self._counters: set[int] = set()
        for copy in (copy for copies in machine.copies for copy in copies):
            for place, word in enumerate(copy.home):
                source = copy.words[place : place + 1] or copy.words
                self._copied_from.setdefault(word, []).extend(source)
            if copy.words == copy.home and copy.offset:
                self._counters.update(copy.home)
        self._addends = {word for step in steps for word in self._addend_of(step)}
        self._in_addresses = self._sources_of_addresses(steps)

    def of(self, word: int) -> Role:
        origins = self._origins(word)
        roles = Counter(self._of_result(each) for each in origins)
        if word in self._in_addresses and roles.keys() <= {"address", "index"}:
            return "index" if set(roles) == {"index"} else "address"
        if word in self._counters:
            return "counter"
        if word in self._copied_from and "computed" in roles:
            if self._feeds_itself(word, _SUMMING):
                return "accumulator"
            if self._feeds_itself(word, None):
                return "carried"
        return roles.most_common(1)[0][0] if roles else "computed"

    def writers_of(self, word: int) -> tuple[int, ...]:
        if origins := self._origins(word):
            steps, hoisted_from = map(self._writer.__getitem__, origins), self._machine.hoisted_from
            return tuple(sorted({hoisted_from.get(step, step.at) for step in steps}))
        # Only constants and offsets go into it, and those take no step.
        return tuple(self._written_at.get(self._machine.owners[word], ()))

    @cached_property
    def _written_at(self) -> dict[Symbol, list[int]]:
        places: dict[Symbol, list[int]] = {}
        for at, instruction in enumerate(self._instructions):
            for symbol in instruction.written():
                places.setdefault(symbol, []).append(at)
        return places

    def _of_result(self, word: int) -> Role:
        step = self._writer[word]
        form = step.form
        if form.name in ("parameter", "call"):
            return "argument"
        if form.name == "special":
            return "index" if form.kind != Kind.FENCE else "computed"
        if form.name == "tcgen05":
            return "tensor-load"
        if form.is_texture:
            return "texture-load"
        if form.space:
            at = self._machine.hoisted_from.get(step, step.at)
            modifiers = self._instructions[at].opcode.modifiers
            is_generic = form.space == "global" and "global" not in modifiers
            return "generic-load" if is_generic else _LOADS[form.space]
        if form.kind == Kind.EXCHANGE:
            return "exchanged"
        if form.kind == Kind.INTEGER and word in self._in_addresses:
            return "address"
        is_a_running_sum = self._addend_of(step) and (
            word in self._addends or self._adds_to_a_sum(step)
        )
        if form.kind == Kind.MATRIX or form.name == "wgmma" or is_a_running_sum:
            return "accumulator"
        return "computed"

    def _addend_of(self, step: Step) -> tuple[int, ...]:
        """Where it adds a product of two values. With a constant, that is more likely a formula."""
        width = len(step.writes)
        is_a_sum = step.form.name in _ADDS_A_PRODUCT and len(step.reads) == 3 * width
        return step.reads[-width:] if is_a_sum else ()

    def _adds_to_a_sum(self, step: Step) -> bool:
        origins = (each for word in self._addend_of(step) for each in self._origins(word))
        return any(self._addend_of(self._writer[each]) for each in origins)

    def _origins(self, word: int) -> list[int]:
        """The results of steps that reach it through copies; of those in loops, if any are."""
        seen, pending = {word}, [word]
        while pending and len(seen) < _MOST_ANCESTORS:
            fresh = set(self._copied_from.get(pending.pop(), ())) - seen
            seen |= fresh
            pending += fresh
        results = seen & self._writer.keys()
        return sorted(results & self._in_loops or results)

    def _feeds_itself(self, home: int, through: Container[str] | None) -> bool:
        """By instructions of those names alone, or by any arithmetic."""
        pending = self._origins(home)
        seen = set(pending)
        for word in pending:
            step = self._writer.get(word)
            if step is None or through is None or step.form.name in through:
                fresh = set(self._sources_of(word, Kind.MATRIX)) - seen
                if home in fresh or len(seen) > _MOST_ANCESTORS:
                    return home in fresh
                seen |= fresh
                pending += sorted(fresh)
        return False

    def _sources_of_addresses(self, steps: list[Step]) -> set[int]:
        pending = [word for step in steps for word in step.address]
        found = set(pending)
        while pending:
            fresh = set(self._sources_of(pending.pop(), Kind.INTEGER)) - found
            found |= fresh
            pending += fresh
        return found

    def _sources_of(self, word: int, up_to: int) -> list[int]:
        """Through copies, and steps of the kinds up to that one. Predicates are left out."""
        step = self._writer.get(word)
        reads = step.reads if step is not None and step.form.kind <= up_to else ()
        sources = self._copied_from.get(word, reads)
        return [each for each in sources if self._machine.sizes[each]]
