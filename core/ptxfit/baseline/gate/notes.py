"""Says where a comparison with a baseline may mislead, or was not made."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptxfit.baseline.gate.gaps import lacks_exact_figures
from ptxfit.baseline.gate.holding import BaselineComparison
from ptxfit.baseline.gate.outcome import FileChange
from ptxfit.model.change import Change
from ptxfit.wording import counted, listed


class SideNames(NamedTuple):
    """What a note calls the two sides of a comparison."""

    old: str
    new: str
    new_figures: str
    new_launch: str


_OF_THE_GATE = SideNames("the baseline", "this run", "these", "today's launch")


def notes_on_changes(
    changes: Iterable[Change], names: SideNames, advice: str = ""
) -> Iterator[str]:
    """`advice` is for figures of unlike kinds."""
    old, new, new_figures, new_launch = names
    sources, tools, relaunched = Counter[tuple[str, str]](), set[tuple[str, str]](), 0
    for change in changes:
        if (before := change.before) is None or (after := change.after) is None:
            continue
        relaunched += change.is_relaunched
        if before.kind != after.kind:
            sources[before.kind, after.kind] += 1
        elif before.tool != after.tool and change.recounted is None:
            tools.add((_named(before.tool), _named(after.tool)))
    for (was, now), count in sorted(sources.items()):
        yield (
            f"{counted(count, 'result')} could not be compared: the source of {old}'s "
            f"registers is {was}, and that of {new}'s is {now}.{advice}"
        )
    for was, now in sorted(tools):
        yield (
            f"{old[0].upper()}{old[1:]}'s figures are from {was} and {new_figures} are from {now}, "
            "which may differ."
        )
    if relaunched:
        yield (
            f"For {counted(relaunched, 'result')}, the block size or dynamic shared memory came "
            f"from elsewhere in {old}. Its blocks are worked out for {new_launch}."
        )


def _named(tool: str | None) -> str:
    return "an unknown ptxas" if tool in (None, "ptxas") else str(tool)


def notes_on(held: BaselineComparison, is_updating: bool) -> Iterator[str]:
    advice = "" if is_updating else " Check it as it was recorded, or record it again."
    # An error says why the others were not compared.
    sound = [each for each in held.entries if not (each.is_broken or lacks_exact_figures(each))]
    changes = (change for each in sound for change in each.compared.pairing.changes)
    yield from notes_on_changes(changes, _OF_THE_GATE, advice)
    if gpus := sorted({gpu for each in sound for gpu in each.gpus_left_out}):
        fate = "Their records are unchanged." if is_updating else "Name them with --gpu."
        yield f"The baseline also has figures for {listed(gpus)}, which were not checked. {fate}"


def notes_on_the_estimator(changes: Iterable[FileChange], is_updating: bool) -> Iterator[str]:
    """Yield at most one note, for all the baselines of a run."""
    if count := sum(each.change.recounted is not None for each in changes):
        advice = "" if is_updating else " --update-baseline records them afresh."
        yield (
            f"The registers of {counted(count, 'result')} were not compared, as the baseline's "
            f"estimates are from another version of ptxfit. All else was.{advice}"
        )
