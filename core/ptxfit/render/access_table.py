"""A kernel's accesses to memory as a table, for the command line and the editor alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.memory.accesses import Access
from ptxfit.memory.reasons import NOT_REACHED
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.memory import KernelMemory, badness_of_conflict, badness_of_waste
from ptxfit.model.ptx import SourceLine
from ptxfit.render.memory import array_name, cost_phrase, hint_label, why_no_cost
from ptxfit.wording import counted

ACCESS_HEADINGS = ("Access", "Bytes", "Copies", "Loop", "Cost", "Ideal", "")

_WHY_CLEAN = {
    "shared": "clean once ptxas joins it with its neighbours",
    "global": "the thread uses the rest",
}


class AccessRow(NamedTuple):
    place: SourceLine
    """Its line is 0 where the compiler recorded none."""
    cells: tuple[str, ...]
    is_costly: bool


def access_rows(kernel: AnalyzedKernel, memory: KernelMemory) -> list[AccessRow]:
    """The copies of an access share a row, which shows the worst. Those in loops come first."""
    firsts: dict[object, tuple[str, int]] = {}
    rows: dict[tuple[bool, bool, tuple[str, int], str, int, str], list[Access]] = {}
    for access in (each for each in memory.trace.accesses if each.reason != NOT_REACHED):
        mention = memory.place_of(access)
        place = (mention.file or kernel.file, mention.span.line) if mention else (kernel.file, 0)
        kind = _name_of(access, memory), access.form.bytes, why_no_cost(access, memory) or ""
        if not kernel.file:  # In PTX, each copy has a line of its own.
            place = firsts.setdefault((access.line or access.pattern, kind), place)
        key = not access.is_in_a_loop, place[0] != kernel.file, place, *kind
        rows.setdefault(key, []).append(access)
    return [
        AccessRow(
            SourceLine(*place),
            (name, str(size), str(len(own)), "" if is_outside else "yes", *_cells(own, memory)),
            any(badness_of_conflict(each) or badness_of_waste(each) for each in own),
        )
        for (is_outside, _, place, name, size, _), own in sorted(rows.items())
    ]


def access_notes(kernel: AnalyzedKernel, memory: KernelMemory, example: str) -> Iterator[str]:
    """Yield what there is to know about one kernel's table. `example` sets a block's shape."""
    if axis := memory.axis_left_out:
        yield (
            f"The kernel reads its threads' {axis} index, but the block has one axis. If that is "
            f"not its shape, give that, as in {example}."
        )
    if unreached := sum(each.reason == NOT_REACHED for each in memory.trace.accesses):
        yield f"Not listed: {counted(unreached, 'instruction')} that no thread of this block runs."
    if kernel.why_stale:
        yield f"This is stale: {kernel.why_stale}"


def _name_of(access: Access, memory: KernelMemory) -> str:
    array = array_name(access.array) if access.array and not memory.layout_advice else ""
    return f"{access.form.space} {access.form.kind} {array}".rstrip()


def _cells(copies: Sequence[Access], memory: KernelMemory) -> tuple[str, str, str]:
    """Return the cost, the ideal and the remark of a row."""
    prices = [each.cost.price for each in copies if each.cost]
    worst = max(copies, key=lambda e: (e.conflict, e.waste, e.cost.price if e.cost else ()))
    if (cost := worst.cost) is None:
        return "?", "", why_no_cost(worst, memory) or ""
    remark = (
        f"{cost.least} to {cost.most}, depending on alignment" if cost.least != cost.most else ""
    )
    if badness_of_conflict(worst) or badness_of_waste(worst):
        remark = hint_label(worst, memory)
    elif worst.with_neighbours and worst.with_neighbours.ratio < 2 <= cost.price.ratio:
        remark = _WHY_CLEAN[worst.form.space]
    least, most = min(prices).cost, max(prices).cost
    amount = cost_phrase(most, worst.form.space)
    return amount if least == most else f"{least} to {amount}", str(cost.price.ideal), remark
