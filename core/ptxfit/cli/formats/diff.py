"""`ptxfit diff` in each of its formats. A change reads as it does in `ptxfit check`."""

from collections import Counter
from typing import get_args

from ptxfit.baseline.differences import Differences
from ptxfit.baseline.gate.outcome import FileChange, worst_kind_first
from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.cli.formats.gate.as_json import change_fields
from ptxfit.cli.formats.gate.as_markdown import code_span, plain_text, table_of_changes
from ptxfit.cli.formats.gate.change_text import change_line
from ptxfit.cli.terminal import print_lines
from ptxfit.model.change import Status
from ptxfit.wording import counted, printable


def print_differences(found: Differences, old: str, new: str, format_name: str) -> None:
    changes = worst_kind_first(found.changes)
    if format_name == "json":
        print_json(
            {
                "schema": SCHEMA,
                "old": old,
                "new": new,
                "changes": list(map(change_fields, changes)),
                "unchanged": len(found.changes) - len(changes),
                "lost_gpus": found.lost_gpus,
                "notes": found.notes,
            }
        )
    elif format_name == "markdown":
        paragraphs = (
            f"## ptxfit: {code_span(old)} → {code_span(new)}",
            _summary(found.changes),
            "\n".join(f"- **Worse:** {plain_text(each)}" for each in found.lost_gpus),
            "\n".join(f"- **Note:** {plain_text(each)}" for each in found.notes),
            table_of_changes(changes, has_status=True),
        )
        print_lines("\n\n".join(filter(None, paragraphs)))
    else:
        lost = (f"worse: {printable(each)}" for each in found.lost_gpus)
        notes = (f"note: {printable(each)}" for each in found.notes)
        print_lines(*map(change_line, changes), *lost, *notes, _summary(found.changes))


def _summary(changes: list[FileChange]) -> str:
    counts = Counter(each.change.status for each in changes)
    parts = [f"{counts[each]} {each}" for each in get_args(Status) if counts[each]]
    return counted(len(changes), "result") + (f": {', '.join(parts)}." if parts else ".")
