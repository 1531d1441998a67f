"""The registers in use at each machine instruction.

These are nvdisasm's counts, except in code that has calls. nvdisasm takes every callee to follow
the ABI and so to overwrite about half of the registers, whereas ptxas keeps values in them across
its own routines, such as the slow path of a division. Nor does it see a call's arguments. Such code
is solved again here, from nvdisasm's marks of what each instruction reads and writes.
"""

import re
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from ptxfit.sass.operands import Marks, Operation
from ptxfit.sass.printout import Row, Section

_STACK_POINTER = 1 << 1
# By the ABI, arguments fill R4 to R15 from the bottom, and R20 and R21 hold where to return to.
_ARGUMENTS, _RETURN_ADDRESS = 0xFFF << 4, 0b11 << 20
_DIRECT_CALL = re.compile(r"(?:CALL?\S*+|P[0-9T],) `\(([^()]++)\)")
_LOCAL_LABEL = re.compile(r"\.L_\w++")
# A branch may depend on a predicate among its operands, on the flags, or on the warp's divergence.
_CONDITION = re.compile(r"\bU?P[0-9]\b|\bCC\.|\.DIV|\.CONV")
_JUMPS = ("BRA", "BRX", "BRXU", "JMP", "JMX", "JMXU", "SYNC", "BRK", "CONT")
CALLS = ("CALL", "CAL", "JCAL")
NO_MARKS = Marks(0, 0, 0)


class _Step(NamedTuple):
    reads: int
    writes: int
    kills: int
    successors: list[int]
    returns: bool


class _Summary(NamedTuple):
    reads_first: int
    overwrites: int


# Of a function that calls itself, while it is worked out.
_UNKNOWN = _Summary(0, -1)


def registers_in_use(
    section: Section, operations: Sequence[Operation], marks: Sequence[Marks | None]
) -> list[int]:
    """Return a bit for each register, and none for code that cannot be reached."""
    if any(each.name in CALLS for each in operations):
        in_use = _Solver(section, operations, marks).in_use()
    else:
        in_use = [each.in_use if each else 0 for each in marks]
    return [each if marked else 0 for marked, each in zip(marks, in_use, strict=True)]


def successors_of(section: Section, at: int, operation: Operation) -> list[int]:
    """Return the rows that can follow this one in its function."""
    row = section.rows[at]
    is_jump = operation.name in (*_JUMPS, *CALLS) and _callee_of(row, operation) is None
    if not is_jump and operation.name not in ("EXIT", "RET"):
        return [at + 1]
    labels = _LOCAL_LABEL.findall(f"{row.text} {row.notes}") if is_jump else []
    targets = [section.labels[each] for each in labels if each in section.labels]
    is_conditional = operation.is_guarded or _CONDITION.search(row.text.partition("`")[0])
    return [*targets, at + 1] if is_conditional or (is_jump and not targets) else targets


def _callee_of(row: Row, operation: Operation) -> str | None:
    """Return the function that it calls, which has no name if it is called through a register."""
    if operation.name not in CALLS and "INDIRECT_CALL" not in row.notes:
        return None
    # After a register, the name is only where its offset counts from.
    if (target := _DIRECT_CALL.search(row.text)) is None:
        return ""
    return None if target[1].startswith(".") else target[1]


class _Solver:
    def __init__(
        self, section: Section, operations: Sequence[Operation], marks: Sequence[Marks | None]
    ) -> None:
        self._section = section
        self._operations = operations
        self._marks = [each or NO_MARKS for each in marks]
        self._functions = section.functions
        self._summaries: dict[str, _Summary] = {}
        self._callees: dict[int, str] = {}
        for at, operation in enumerate(operations):
            if (callee := _callee_of(section.rows[at], operation)) is not None:
                self._callees[at] = callee
            elif operation.name in CALLS:  # A call of a label is ptxas's long branch.
                self._marks[at] = self._marks[at]._replace(read=0, written=0)

    def in_use(self) -> list[int]:
        """In a callee, that includes what any of its callers keeps across the call."""
        self._summarise()
        in_use = [0] * len(self._operations)
        called = {
            self._callees[at]
            for name, rows in self._functions.items()
            for at in rows
            if self._callees.get(at, name) != name
        } - {self._section.name}
        on_return = {name: self._kept_by_the_abi(name) for name in self._functions.keys() - called}
        pending = dict.fromkeys(on_return)
        while pending:
            name, _ = pending.popitem()
            rows, steps = self._functions[name], self._steps(name)
            _, live_out = _solve(steps, on_return[name])
            for at, step, after in zip(rows, steps, live_out, strict=True):
                in_use[at] = after | step.reads | step.writes | _STACK_POINTER
                callee = self._callees.get(at)
                if callee in self._functions:
                    known = on_return.get(callee)
                    if known is None or after & ~known:
                        on_return[callee], pending[callee] = after | (known or 0), None
        return in_use

    def _kept_by_the_abi(self, function: str) -> int:
        """For a function whose callers are not known."""
        returns = (at for at in self._functions[function] if self._operations[at].name == "RET")
        return reduce(or_, (self._marks[at].in_use for at in returns), 0)

    def _steps(self, function: str) -> list[_Step]:
        rows = self._functions[function]
        return [self._step(at, rows) for at in rows]

    def _step(self, at: int, rows: range) -> _Step:
        operation, marks = self._operations[at], self._marks[at]
        reads, writes, kills = marks.read, marks.written, marks.written
        if at in self._callees:
            (reads, kills), writes = self._effect_of_call(at), 0
        if operation.is_guarded:
            # The old value may outlast the write. nvdisasm, which follows predicates, knows if so.
            kills &= ~self._marks[at - 1].in_use if at else -1
        following = successors_of(self._section, at, operation)
        successors = [each - rows.start for each in following if each in rows]
        return _Step(reads, writes, kills, successors, operation.name == "RET")

    def _effect_of_call(self, at: int) -> _Summary:
        callee, by_the_abi = self._callees[at], self._marks[at].written
        if callee not in self._functions:
            named = {1 << r for each in self._operations[at].sources for r in each.registers}
            return _Summary(sum(named) | self._arguments(at), by_the_abi)
        summary = self._summaries.get(callee, _UNKNOWN)
        # One with a frame saves and restores registers, and those are no arguments of it.
        if summary.overwrites & _STACK_POINTER:
            return _Summary(summary.reads_first & by_the_abi, summary.overwrites & by_the_abi)
        return summary

    def _arguments(self, call: int) -> int:
        """For a callee that is not in the section. A write that nothing else reads is for it."""
        read = written = unread = 0
        first = max(rows.start for rows in self._functions.values() if rows.start <= call)
        for at in reversed(range(first, call)):
            if at in self._callees:
                break
            marks = self._marks[at]
            unread |= marks.written & ~read & ~written
            read, written = read | marks.read, written | marks.written
        up_to_the_last = (1 << (unread & _ARGUMENTS).bit_length()) - 1
        return written & up_to_the_last & _ARGUMENTS | unread & _RETURN_ADDRESS

    def _summarise(self) -> None:
        """Callees first, and with no recursion of our own, as calls can nest to any depth."""
        pending = [(name, False) for name in self._functions if name != self._section.name]
        while pending:
            name, has_callees_done = pending.pop()
            if has_callees_done:
                steps = self._steps(name)
                live_in, _ = _solve(steps, 0)
                overwrites = reduce(or_, (step.writes | step.kills for step in steps), 0)
                self._summaries[name] = _Summary(live_in[0] if steps else 0, overwrites)
            elif name in self._functions and name not in self._summaries:
                self._summaries[name] = _UNKNOWN
                pending.append((name, True))
                pending += ((self._callees.get(at, ""), False) for at in self._functions[name])


def _solve(steps: Sequence[_Step], on_return: int) -> tuple[list[int], list[int]]:
    """Least solution of in = reads | (out & ~kills), where out is the union of successors' in."""
    live_in, live_out = [0] * len(steps), [0] * len(steps)
    has_changed = True
    while has_changed:
        has_changed = False
        for at in reversed(range(len(steps))):
            step = steps[at]
            after = on_return if step.returns else 0
            for successor in step.successors:
                after |= live_in[successor]
            before = step.reads | (after & ~step.kills)
            has_changed |= before != live_in[at]
            live_in[at], live_out[at] = before, after
    return live_in, live_out
