"""A change in words."""

from collections.abc import Callable, Sequence

from ptxfit.baseline.gate.outcome import FileChange, Outcome, label_of
from ptxfit.model.change import Change
from ptxfit.model.records import Record
from ptxfit.wording import byte_size, printable

HEADINGS = ("Registers", "Blocks/SM", "Spills", "Threads", "Shared")


def _registers(record: Record) -> str:
    count = f"{record.mark}{record.registers}"
    count = f"{count} declared" if record.source == "declared" else count
    return f"{count} (debug)" if record.is_debug else count


def _blocks(record: Record) -> str:
    if record.blocks_per_sm is None:
        return "-"
    mark = "≤" if record.dynamic_shared is None else record.mark
    return f"{mark}{record.blocks_per_sm}"


def spills(record: Record) -> bool:
    return bool(record.spill_store_bytes or record.spill_load_bytes)


def _spills(record: Record) -> str:
    if record.spill_store_bytes is None:
        return "-"
    return f"{record.spill_store_bytes}/{record.spill_load_bytes} B" if spills(record) else "0 B"


_CELLS: tuple[Callable[[Record], str], ...] = (
    _registers,
    _blocks,
    _spills,
    lambda record: str(record.threads),
    lambda record: byte_size(record.shared) + (" + ?" if record.dynamic_shared is None else ""),
)


def records_of(change: Change) -> Sequence[Record]:
    return change.pair or [each for each in (change.before, change.after) if each]


def cells_of(change: Change, arrow: str) -> list[str]:
    """Return the cells under HEADINGS: each figure before and after, where the two differ."""
    return [arrow.join(dict.fromkeys(map(cell, records_of(change)))) for cell in _CELLS]


def change_lines(outcome: Outcome) -> list[str]:
    """Return a line for each change. A note speaks for those that could not be compared."""
    quiet = ("incomparable", "changed")
    return [_line(each) for each in outcome.differences if each.change.status not in quiet]


def _line(listed: FileChange) -> str:
    path, change = listed
    former = f" (was {label_of(change.former_name)})" if change.former_name else ""
    subject = f"{label_of(change.name)}{former} on {change.gpu}"
    return printable(f"{change.status}: {path}: {subject}: {figures_in_words(change)}")


def figures_in_words(change: Change) -> str:
    registers, blocks, spilled, threads, shared = cells_of(change, " -> ")
    first, last = records_of(change)[0], records_of(change)[-1]
    figures = [f"registers {registers}", f"blocks per SM {blocks}"]
    if spills(first) or spills(last) or first.spill_store_bytes != last.spill_store_bytes:
        figures.append(f"spills {spilled}")
    if first.threads != last.threads:
        figures.append(f"threads {threads}")
    if (first.shared, first.dynamic_shared is None) != (last.shared, last.dynamic_shared is None):
        figures.append(f"shared {shared}")
    return ", ".join(figures)
