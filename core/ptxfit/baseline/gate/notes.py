"""Says where a comparison with a baseline may mislead, or was not made."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ptxfit.baseline.gate.holding import BaselineComparison
from ptxfit.baseline.gate.outcome import FileChange
from ptxfit.wording import counted, listed


def notes_on(held: BaselineComparison, is_updating: bool) -> Iterator[str]:
    sources, tools, relaunched = Counter[tuple[str, str]](), set[tuple[str, str]](), 0
    for _, change in held.changes():
        if (before := change.before) is None or (after := change.after) is None:
            continue
        relaunched += change.is_relaunched
        if before.kind != after.kind:
            sources[before.kind, after.kind] += 1
        elif before.tool != after.tool and change.recounted is None:
            tools.add((before.tool or "an unknown ptxas", str(after.tool)))
    for (was, now), count in sorted(sources.items()):
        advice = "" if is_updating else " Check it as it was recorded, or record it again."
        yield (
            f"{counted(count, 'result')} could not be compared: the source of the baseline's "
            f"registers is {was}, and that of this run's is {now}.{advice}"
        )
    for was, now in sorted(tools):
        yield f"The baseline's figures are from {was} and these are from {now}, which may differ."
    if relaunched:
        yield (
            f"For {counted(relaunched, 'result')}, the block size or dynamic shared memory came "
            "from elsewhere in the baseline. Its blocks are worked out for today's launch."
        )
    sound = (each for each in held.entries if not each.is_broken)
    if gpus := sorted({gpu for each in sound for gpu in each.gpus_left_out}):
        fate = "They are kept as they were." if is_updating else "Name them with --gpu."
        yield f"The baseline also has figures for {listed(gpus)}, which were not checked. {fate}"


def notes_on_the_estimator(changes: Iterable[FileChange], is_updating: bool) -> Iterator[str]:
    """Yield at most one note, for all the baselines of a run."""
    if count := sum(each.change.recounted is not None for each in changes):
        advice = "" if is_updating else " --update-baseline records them afresh."
        yield (
            f"The registers of {counted(count, 'result')} were not compared, as the baseline's "
            f"estimates are from another version of ptxfit. All else was.{advice}"
        )
