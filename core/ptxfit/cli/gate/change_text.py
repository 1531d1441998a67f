"""A change in words."""

from collections.abc import Callable

from ptxfit.baseline.change import Change
from ptxfit.baseline.records import Record
from ptxfit.cli.gate.outcome import Listed, Outcome, label_of
from ptxfit.wording import byte_size, printable

HEADINGS = ("Registers", "Blocks/SM", "Spills", "Threads", "Shared")


def _registers(record: Record) -> str:
    count = f"{record.mark}{record.registers}"
    return count + " declared" * (record.source == "declared") + " (debug)" * record.is_debug


def _blocks(record: Record) -> str:
    if record.blocks_per_sm is None:
        return "-"
    mark = "≤" if record.dynamic_shared is None else record.mark
    return f"{mark}{record.blocks_per_sm}"


def _spills(record: Record) -> str:
    stores, loads = record.spill_store_bytes, record.spill_load_bytes
    return "-" if stores is None else f"{stores}/{loads} B" if stores or loads else "0 B"


_CELLS: tuple[Callable[[Record], str], ...] = (
    _registers,
    _blocks,
    _spills,
    lambda record: str(record.threads),
    lambda record: byte_size(record.shared) + " + ?" * (record.dynamic_shared is None),
)


def cells_of(change: Change, arrow: str) -> list[str]:
    """Under HEADINGS: before and after, where they differ."""
    records = change.pair or [each for each in (change.before, change.after) if each]
    return [arrow.join(dict.fromkeys(map(cell, records))) for cell in _CELLS]


def change_lines(outcome: Outcome) -> list[str]:
    """A note speaks for those that could not be compared."""
    quiet = ("incomparable", "changed")
    return [_line(each) for each in outcome.differences if each.change.status not in quiet]


def _line(listed: Listed) -> str:
    path, change = listed
    registers, blocks, spills, threads, shared = cells_of(change, " -> ")
    figures = [f"registers {registers}", f"blocks per SM {blocks}"]
    figures += [f"spills {spills}"] * (spills not in ("-", "0 B"))
    figures += (each for each in (f"threads {threads}", f"shared {shared}") if "->" in each)
    former = f" (was {label_of(change.former_name)})" if change.former_name else ""
    subject = f"{label_of(change.name)}{former} on {change.gpu}"
    return printable(f"{change.status}: {path}: {subject}: {', '.join(figures)}")
