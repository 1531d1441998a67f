"""A register peak in words, for the command line and the editor alike."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ptxfit.model.fit import Fit
from ptxfit.model.ptx import SourceLine
from ptxfit.model.terms import Quote
from ptxfit.queries.lines import LineFigures
from ptxfit.queries.peak import ExplainedPeak, Holders, Peak
from ptxfit.registers.holders import Role
from ptxfit.registers.traits import Peaks
from ptxfit.wording import clipped, listed, listed_up_to, shortened

MOST_SINGLE_LINES = 6

# For one PTX register, and for several.
_ROLES: dict[Role, tuple[str, str]] = {
    "accumulator": ("for an accumulator, written", "accumulators, written"),
    "global-load": ("loaded from global memory",) * 2,
    "shared-load": ("loaded from shared memory",) * 2,
    "local-load": ("loaded from local memory",) * 2,
    "constant-load": ("loaded from constant memory",) * 2,
    "tensor-load": ("loaded from tensor memory",) * 2,
    "texture-load": ("read from a texture or a surface", "read from textures or surfaces"),
    "generic-load": ("loaded through a generic pointer", "loaded through generic pointers"),
    "carried": ("carried around a loop, written",) * 2,
    "address": ("for an address or its index, computed", "for addresses and indices, computed"),
    "counter": ("for a loop counter, written", "for loop counters, written"),
    "index": ("for a thread or block index, read", "thread and block indices, read"),
    "argument": ("for an argument or a call's result", "for arguments and calls' results"),
    "exchanged": ("taken from other threads",) * 2,
    "computed": ("computed",) * 2,
    "unnamed": ("with no name here, such as the stack pointer and ptxas's own values",) * 2,
}
_ADVICE: dict[Role, str] = {
    "accumulator": "Give each thread a smaller tile, so that it keeps fewer sums.",
    "global-load": "Load fewer values at a time: unroll less, or stage them in shared memory.",
    "shared-load": "Load each value from shared memory just before its use, or unroll less.",
    "local-load": "Load each value from local memory just before its use.",
    "tensor-load": "Load from tensor memory in narrower pieces.",
    "address": "Use one base with constant offsets, and 32-bit indices where they are enough.",
    "carried": "Keep less state per thread, or keep some of it in shared memory.",
    "computed": "Compute each value closer to its use, or fewer of them at a time.",
}
_WHERE_IT_IS_FROM = re.compile(r", (?:written|computed|read)\Z")
_MOST_RANGES = 3
_GAP_BETWEEN_RANGES = 12
_MOST_SOURCES = 3
_MOST_NAMES = 3
_MOST_OPCODES = 3
_LONGEST_NAME = 40
# Every GPU is at full occupancy with a peak below this.
_FEWEST_WORTH_ADVICE = 24
_WORTH_TELLING = 0.8
_A_FEW = 10


def estimate_phrase(live: int, fit: Fit | None, noun: str = "") -> str:
    """Write an estimate of live registers. One above what the kernel has never stands bare."""
    if fit is None or live <= _room_of(fit):
        return f"~{live}{noun}"
    return f"≤{_room_of(fit)}{noun}" if fit.exact else f"~{live}{noun} before ptxas reorders"


def _room_of(fit: Fit) -> int:
    raised = fit.resources.setmaxnreg if fit.shares_out_registers else None
    return max(fit.result.registers.count, raised or 0)


def peak_sentence(explained: ExplainedPeak, quote: Quote, in_source: bool = False) -> str:
    """Say how many registers are live where. A reader of source has no use for PTX's lines."""
    peak, fit = explained.peak, explained.fit
    assert peak is not None
    source = peak.source and source_text(peak.source, quote)
    place = f" at line {peak.line}" + (f" ({source})" if source else "")
    place = (f" at {source}" if source else "") if in_source else place
    subject = "register is" if peak.live == 1 else "registers are"
    if explained.code is not None:
        return f"{peak.live} {subject} live{place}"
    if fit is None or peak.live <= _room_of(fit):
        return f"~{peak.live} {subject} live{place}"
    room = _room_of(fit) if fit.exact else f"~{_room_of(fit)}"
    return f"the text has ~{peak.live} values live{place}, which ptxas fits into {room} registers"


def holders_phrase(holders: Holders, quote: Quote, in_source: bool = False, home: str = "") -> str:
    """Say what these values are, in words that follow their count. `home` need not be named."""
    phrase = _ROLES[holders.role][len(holders.names) > 1]
    if holders.role == "computed" and holders.opcodes:
        shown = [quote(shortened(each, _LONGEST_NAME)) for each in holders.opcodes[:_MOST_OPCODES]]
        phrase += f" by {'/'.join(shown)}" + ("/..." if len(holders.opcodes) > len(shown) else "")
    if in_source:
        if not holders.sources:
            return _WHERE_IT_IS_FROM.sub("", phrase)
        return f"{phrase} at {_sources_text(holders.sources, quote, home)}"
    if holders.lines:
        phrase += f" at {line_ranges(holders.lines)}"
    if holders.sources:
        phrase += f" ({_sources_text(holders.sources, quote)})"
    names = [quote(shortened(each, _LONGEST_NAME)) for each in holders.names]
    return f"{phrase}: {listed_up_to(_MOST_NAMES, names)}" if names else phrase


def remarks(explained: ExplainedPeak) -> list[str]:
    """Say what to do about the peak, and why the kernel's count of registers is another figure."""
    peak, peaks, fit = explained.peak, explained.function.pressure.traits.peaks, explained.fit
    if peak is None:
        return []
    sentences = []
    if peak.live >= _FEWEST_WORTH_ADVICE and (fit is None or _could_gain(fit)):
        if advice := _ADVICE.get(peak.holders[0].role):
            sentences.append(advice)
        if (idle := sum(each.idle for each in peak.holders)) > 1:
            sentences.append(
                f"{idle} of the {peak.live} are only carried through the loop around the peak. "
                "Compute or load them after it."
            )
    if explained.code is None:
        sentences.append(
            "This peak assumes that the instructions run in the order written. "
            f"{_against_count(peak, peaks, fit)}"
        )
    elif fit is not None and fit.spilled:
        sentences.append("More would be live, but ptxas spills them.")
    elif (
        fit is not None and _is_spread_out(fit) and fit.result.registers.count > peak.live + _A_FEW
    ):
        sentences.append(_against_count(peak, peaks, fit))
    return sentences


def _could_gain(fit: Fit) -> bool:
    occupancy = fit.result.occupancy
    is_at_the_cap = fit.result.registers.count >= fit.cap.registers
    return (
        occupancy is None
        or is_at_the_cap
        or ("registers" in occupancy.limiters and occupancy.ratio < 1)
    )


def _against_count(peak: Peak, peaks: Peaks, fit: Fit | None) -> str:
    if fit is None or fit.result.registers.source == "declared":
        if peaks.leanest < peak.live * _WORTH_TELLING and peak.live >= _FEWEST_WORTH_ADVICE:
            return f"By reordering and with uniform registers, about {peaks.leanest} could do."
        return "ptxas adds a few of its own, and may spend more on loading early and unrolling."
    registers = fit.result.registers
    takes = "ptxas takes" if registers.source == "ptxas" else "ptxas likely takes"
    extra = registers.count - peak.live
    if fit.shares_out_registers:
        return "With setmaxnreg, the count is the kernel's whole budget whatever the peak."
    if extra < 0 and fit.spilled:
        return f"{takes} fewer, and spills."
    if extra < 0:
        return f"{takes} fewer: it can reorder, use uniform registers, or spill."
    if extra <= _A_FEW:
        return f"{takes} {extra} more." if extra else f"{takes} as many."
    if _is_spread_out(fit):
        return (
            f"{takes} {extra} more, as it keeps values that are stored one by one in every other "
            "register. Storing them as vectors avoids that."
        )
    sentence = f"{takes} {extra} more, to load values early and to unroll loops."
    if _could_gain(fit):
        sentence += " A launch bound limits that; a sweep of the bounds shows what it would spill."
    return sentence


def _is_spread_out(fit: Fit) -> bool:
    """Return whether only the values that are kept to one bank account for the count."""
    if (usage := fit.resources.usage) is None:
        return False
    fastest, count = usage.peaks.fastest, fit.result.registers.count
    return 2 * usage.traits.one_bank.values > fastest and count > fastest + _A_FEW


def line_ranges(lines: Sequence[int]) -> str:
    """Write sorted lines as a few ranges, split at the widest gaps."""
    gaps = sorted((a - b, at) for at, (a, b) in enumerate(pairwise(lines), 1))
    if len(lines) <= MOST_SINGLE_LINES:
        cuts = sorted(at for negated, at in gaps if -negated > 1)
    else:
        widest = gaps[: _MOST_RANGES - 1]
        cuts = sorted(at for negated, at in widest if -negated >= _GAP_BETWEEN_RANGES)
    runs = (lines[start:end] for start, end in pairwise([0, *cuts, len(lines)]))
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"{'line' if len(lines) == 1 else 'lines'} {listed(ranges)}"


def source_text(source: SourceLine, quote: Quote) -> str:
    name = re.split(r"[/\\]", source.file)[-1]
    return quote(f"{clipped(name, _LONGEST_NAME)}:{source.line}")


def _sources_text(sources: Sequence[SourceLine], quote: Quote, home: str = "") -> str:
    """Name the commonest lines of the commonest file."""
    first = sources[0]
    lines = sorted([each.line for each in sources if each.file == first.file][:_MOST_SOURCES])
    start = source_text(SourceLine(first.file, lines[0]), quote)
    if first.file == home:
        start = f"{'lines' if len(sources) > 1 else 'line'} {lines[0]}"
    text = ", ".join([start, *map(str, lines[1:])])
    return f"{text}, ..." if len(sources) > len(lines) else text


def live_phrase(figures: LineFigures, line: SourceLine, fit: Fit | None, noun: str = "") -> str:
    live = figures.live[line]
    return estimate_phrase(live, fit, noun) if figures.is_estimated else f"{live}{noun}"
