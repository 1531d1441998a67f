"""Says where a comparison with a baseline may mislead, or was not made."""

from collections import Counter
from collections.abc import Iterator

from ptxfit.cli.gate.holding import Held
from ptxfit.wording import counted, listed

_FIGURES = {"ptxas": "ptxas's", "estimated": "estimated", "declared": "declared"}


def notes_on(held: Held, is_updating: bool) -> Iterator[str]:
    sources, tools, relaunched = Counter[tuple[str, str]](), set[tuple[str, str]](), 0
    for _, change in held.changes():
        if (before := change.before) is None or (after := change.after) is None:
            continue
        relaunched += change.is_relaunched
        if before.source != after.source:
            sources[before.source, after.source] += 1
        elif before.tool != after.tool:
            tools.add((str(before.tool), str(after.tool)))
    for (was, now), count in sorted(sources.items()):
        advice = f" Check with --register-source {was}, or record the baseline again."
        yield (
            f"{counted(count, 'result')} could not be compared: the baseline has {_FIGURES[was]} "
            f"registers, and this run has {_FIGURES[now]}.{advice * (not is_updating)}"
        )
    for was, now in sorted(tools):
        yield f"The baseline's figures are from {was} and these are from {now}, which may differ."
    if relaunched:
        yield (
            f"For {counted(relaunched, 'result')}, the block size or dynamic shared memory came "
            "from elsewhere in the baseline. Its blocks are worked out for today's launch."
        )
    if gpus := sorted(_unchecked_gpus(held)):
        fate = "They are kept as they were." if is_updating else "Name them with --gpu."
        yield f"The baseline also has figures for {listed(gpus)}, which were not checked. {fate}"


def _unchecked_gpus(held: Held) -> set[str]:
    return {
        record.gpu
        for entry in held.entries
        if not entry.is_broken
        for checked in [{each.name for each in entry.compared.pairing.changes}]
        for name, record in entry.compared.pairing.unchecked
        if name in checked
    }
