"""A module's machine instructions, each with its PTX line, live registers, reads and spill."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ptxfit.hardware.banks import BankRule, Collector, Trace
from ptxfit.sass.liveness import CALLS, NO_MARKS, registers_in_use, successors_of
from ptxfit.sass.operands import Marks, Operation, operation_of
from ptxfit.sass.printout import Section, SourceFiles, read_code, read_marks
from ptxfit.sass.spills import NO_SPILL, Spill, spills_in

_SEPARATORS = str.maketrans('`(),"+-@', " " * 8)


class Instruction(NamedTuple):
    offset: int
    """In its section."""
    text: str
    opcode: str
    section: str
    function: str
    labels: tuple[str, ...]
    """Those that stand before it."""
    line: int | None
    """Of the text that ptxas got, or in a binary a number of `SourceFiles`."""
    live: int | None
    is_recounted: bool
    """Whether that differs from nvdisasm's own count, because of a call."""
    trace: Trace | None
    """None for an architecture with no bank rule."""
    spill: Spill
    marks: Marks
    jumps: tuple[int, ...] | None
    """How far away the instructions are that can follow it, unless that is just the next."""

    @property
    def lost_cycles(self) -> int:
        return (self.trace and self.trace.lost_cycles) or 0


@dataclass(frozen=True, slots=True, eq=False)
class Listing:
    sections: Mapping[str, tuple[Instruction, ...]]
    rule: BankRule | None
    tool: str
    why_no_counts: str | None = None
    files: SourceFiles = field(default_factory=SourceFiles)


def read_sections(
    code: str,
    life_ranges: str,
    rule: BankRule | None,
    spills: Mapping[str, Mapping[str, Spill]],
    files: SourceFiles | None = None,
) -> dict[str, tuple[Instruction, ...]]:
    """From nvdisasm's two printouts, of which the second may be empty. Raises Unreadable.

    `spills` has ptxas's figures by section and function.
    """
    marks = read_marks(life_ranges)
    return {
        each.name: tuple(_read(each, marks.get(each.name, {}), rule, spills.get(each.name, {})))
        for each in read_code(code, files)
    }


def traces_of(
    operations: Iterable[Operation], rule: BankRule, branch_targets: Iterable[int] = ()
) -> Iterator[Trace]:
    collector, targets = Collector(rule), set(branch_targets)
    for at, operation in enumerate(operations):
        if at in targets:
            collector.forget()
        yield collector.read(operation.sources, operation.is_arithmetic)
        collector.overwrite(operation.result)


def _read(
    section: Section,
    by_offset: Mapping[int, Marks],
    rule: BankRule | None,
    spills: Mapping[str, Spill],
) -> Iterator[Instruction]:
    rows = section.rows
    marks = [by_offset.get(row.offset) for row in rows]
    operations = [operation_of(row.text, each) for row, each in zip(rows, marks, strict=True)]
    in_use = registers_in_use(section, operations, marks)
    labels = _labels_in_use(section)
    traces: Sequence[Trace | None] = (
        [None] * len(rows) if rule is None else list(traces_of(operations, rule, labels))
    )
    for label, own in section.functions.items():
        # ptxas calls a kernel's own copy of a function `$kernel$function`.
        name = label.removeprefix(f"${section.name}$")
        part = slice(own.start, own.stop)
        spilled = spills_in(rows[part], operations[part], spills.get(name, NO_SPILL))
        for at, spill in zip(own, spilled, strict=True):
            offset, text, line, _ = rows[at]
            before = tuple(labels.get(at, ()))
            opcode = operations[at].opcode
            live, marked = in_use[at].bit_count() or None, marks[at]
            differs = marked is not None and marked.in_use.bit_count() != live
            following = successors_of(section, at, operations[at])
            jumps = None if following == [at + 1] else tuple(e - at for e in following)
            place = offset, text, opcode, section.name, name, before, line
            # nvdisasm has a call overwrite all that the ABI lets it, which ptxas's own never do.
            is_a_call = operations[at].name in CALLS
            used = (NO_MARKS if is_a_call else marked or NO_MARKS)._replace(in_use=in_use[at])
            yield Instruction(*place, live, differs, traces[at], spill, used, jumps)


def _labels_in_use(section: Section) -> dict[int, list[str]]:
    """nvdisasm also labels the instructions that the cubin's metadata points at."""
    named = {
        word
        for row in section.rows
        if row.notes or "`" in row.text
        for word in f"{row.text} {row.notes}".translate(_SEPARATORS).split()
    }
    labels: dict[int, list[str]] = {}
    for label, at in section.labels.items():
        if label in named or not label.startswith("."):
            labels.setdefault(at, []).append(label)
    return labels
