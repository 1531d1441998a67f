"""Inlay hints of live registers: at each function's peak and loop heads, or on every line.

The counts are the machine code's where that is at hand, and its spills join them.
"""

from bisect import bisect_left
from collections.abc import Iterator

from lsprotocol import types

from ptxfit.analysis.explanation import live_by_line, loops_in
from ptxfit.analysis.machine_code import MachineCode
from ptxfit.registers.profile import Profile
from ptxfit.syntax.program import Definition, Placed
from ptxfit_server.listings import Listings
from ptxfit_server.machine_hints import follow_those_in_need, spill_labels
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.text import Text

# An `mma` with its operands is longer than any screen is wide.
_LAST_VISIBLE_COLUMN = 100


def pressure_hints(
    snapshot: Snapshot, listings: Listings, definitions: list[Definition], lines: range, uri: str
) -> Iterator[types.InlayHint]:
    """A peak's carries what `inlayHint/resolve` needs to give it a tooltip."""
    shown = set(definitions)
    kernels = {
        each.planned.definition: each
        for each in snapshot.survey.kernels
        if each.planned.definition in shown
    }
    follow_those_in_need(kernels.values(), snapshot.pressure_hints, listings)
    labels: dict[int, str] = {}
    peak_lines = set()
    for definition in definitions:
        code = listings.at_hand(kernels[definition]) if definition in kernels else None
        own, peak_line = _labels(snapshot, definition, code, lines)
        labels |= own
        peak_lines.add(peak_line)
    for line, label in spill_labels(snapshot, listings, lines):
        labels[line] = f"{labels[line]} · {label}" if line in labels else label
    for line in sorted(line for line in labels if line in lines):
        data = {"uri": uri, "version": snapshot.version} if line in peak_lines else None
        yield line_hint(snapshot.text, line, labels[line], data)


def _labels(
    snapshot: Snapshot, definition: Definition, code: MachineCode | None, lines: range
) -> tuple[dict[int, str], int | None]:
    """By line, and the peak's line. `code` is that of the definition, if it is a kernel."""
    if snapshot.pressure_hints == "off":
        return {}, None
    profile = snapshot.survey.plan.pressures[definition.function].profile
    own = definition.lines
    every = range(max(lines.start, own.start), min(lines.stop, own.stop))
    every = every if snapshot.pressure_hints == "all" else range(0)
    if code is not None and (peak := code.peak_in(own)) is not None:
        return _true_labels(definition.placed, profile, code, every, *peak), peak[0]
    return _estimated_labels(definition.placed, profile, every)


def _true_labels(
    placed: Placed, profile: Profile, code: MachineCode, every: range, peak_line: int, peak: int
) -> dict[int, str]:
    labels = {at: f"{live} live" for at, live in code.live_by_line(every).items()}
    for loop in loops_in(placed, profile):
        # ptxas moves code across a loop's head, so there is no count on entry.
        if most := code.peak_in(range(loop.first_line, loop.last_line + 1)):
            labels[loop.line] = f"loop: up to {most[1]} live (nvdisasm)"
    labels[peak_line] = f"peak: {peak} live (nvdisasm)"
    if code.peak is not None and code.peak.live != peak:
        labels[peak_line] += f" · {code.peak.live} in a callee"
    return labels


def _estimated_labels(
    placed: Placed, profile: Profile, every: range
) -> tuple[dict[int, str], int | None]:
    ends = (placed.offset(line, 1) for line in (every.start, every.stop))
    part = slice(*(bisect_left(profile.starts, end) for end in ends))
    labels = {at: f"~{live} live" for at, live in live_by_line(placed, profile, part).items()}
    peak_line = None if (start := profile.peak_start) is None else placed.line_of(start)
    if peak_line is not None:
        labels[peak_line] = f"peak: ~{profile.peak} live"
    for loop in profile.loops:
        line = placed.line_of(loop.start)
        rise = f", up to ~{loop.peak}" if loop.peak > loop.on_entry else ""
        ending = f" · peak: ~{profile.peak} live" if line == peak_line else rise
        labels[line] = f"loop: ~{loop.on_entry} live{ending}"
    return labels, peak_line


def line_hint(text: Text, line: int, label: str, data: object) -> types.InlayHint:
    """After the line, or before it if it is long."""
    code = text.line(line).rstrip()
    is_visible = len(code) < _LAST_VISIBLE_COLUMN
    column = len(code) if is_visible else len(code) - len(code.lstrip())
    return types.InlayHint(
        text.position(line, column + 1),
        label,
        padding_left=is_visible,
        padding_right=not is_visible,
        data=data,
    )
