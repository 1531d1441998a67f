"""`ptxfit diff` in each of its formats."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from ptxfit.baseline.differences import Differences
from ptxfit.baseline.gate.outcome import FileChange, worst_kind_first
from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.cli.formats.gate.as_json import change_fields
from ptxfit.cli.formats.gate.as_markdown import code_span, plain_text, table_of_changes
from ptxfit.cli.formats.gate.change_text import figures_in_words
from ptxfit.cli.terminal import print_lines
from ptxfit.grouping import grouped
from ptxfit.model.change import Change, Status
from ptxfit.model.instance_names import short_names
from ptxfit.wording import counted, printable

_NAME_LENGTH = 72
_LONGEST_NAME = 200
_MOST_LISTED_ON_A_LONE_GPU = 10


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
        print_lines(*_sections(changes, found.changes), *lost, *notes, _summary(found.changes))


def _sections(changes: Sequence[FileChange], all_results: Sequence[FileChange]) -> Iterator[str]:
    """A GPU that only one side has code for gets one line, in place of a long list."""
    statuses = grouped((each.change.gpu, each.change.status) for each in all_results)
    lone = {gpu for gpu, own in statuses.items() if set(own) in ({"new"}, {"removed"})}
    groups = grouped(((change.status, path), change) for path, change in changes)
    for (status, path), own in groups.items():
        yield printable(f"{status.capitalize()} in {path}:")
        counts = Counter(each.gpu for each in own if each.gpu in lone and lone != set(statuses))
        many = {gpu: n for gpu, n in counts.items() if n > _MOST_LISTED_ON_A_LONE_GPU}
        other = "OLD" if status == "new" else "NEW"
        yield from (f"  {n} kernels on {gpu}, where {other} has none" for gpu, n in many.items())
        yield from map(printable, _lines([each for each in own if each.gpu not in many]))
        yield ""


def _lines(changes: Sequence[Change]) -> Iterator[str]:
    names = (name for each in changes for name in (each.name, each.former_name) if name)
    shown = short_names(names, _NAME_LENGTH, _LONGEST_NAME)
    for each in changes:
        name = shown[each.name]
        if each.former_name:
            former = shown[each.former_name]
            name += " (with other parameters)" if former == name else f" (was {former})"
        yield f"  {name} on {each.gpu}: {figures_in_words(each)}"


def _summary(changes: list[FileChange]) -> str:
    counts = Counter(each.change.status for each in changes)
    parts = [f"{counts[each]} {each}" for each in get_args(Status) if counts[each]]
    return counted(len(changes), "result") + (f": {', '.join(parts)}." if parts else ".")
