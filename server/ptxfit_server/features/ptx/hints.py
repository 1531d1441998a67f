"""Inlay hints in PTX: each kernel's figures, each `.reg` line's count, live registers and spills.

The live registers are the machine code's where that is at hand.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, islice

from lsprotocol import types

from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup
from ptxfit.model.machine_code import Fullest, MachineCode, code_at_hand
from ptxfit.model.names import short_name
from ptxfit.queries.peak import live_by_line, loops_in
from ptxfit.registers.declared import count_declared
from ptxfit.registers.profile import Profile
from ptxfit.render.labels import demangled, label_of
from ptxfit.render.machine_code import spill_phrase
from ptxfit.render.peak import estimate_phrase
from ptxfit.syntax.program import Definition, Placed
from ptxfit.syntax.tree import Variable
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import counted
from ptxfit_server.features.accesses import access_labels
from ptxfit_server.features.common import line_hint, shows_spills
from ptxfit_server.lsp.text import Text
from ptxfit_server.session.snapshot import Snapshot

# Neovim asks for the whole file at once, and sending more would stall it.
_MOST_OF_ONE_KIND = 5000


def ptx_hints(
    snapshot: Snapshot,
    groups: list[KernelGroup],
    lines: range,
    results: JobResults,
    has_lenses: bool,
) -> list[types.InlayHint]:
    """Return the hints at these lines. `groups` are the kernels that have any of them."""
    text, definitions = snapshot.text, snapshot.ptx.program.definitions_in(lines)
    resolvable = {"uri": snapshot.uri, "version": snapshot.version}
    hints = []
    for group in (each for each in groups if each[0].location.name_span.line in lines):
        label, name, line = label_of(group), group[0].name, group[0].location.name_span.line
        parts = label.for_a_hint if has_lenses else [*label.whole, *demangled(name)]
        about = " · ".join(parts), resolvable | {"kernel": name}
        hints.append(line_hint(text, line, *about, is_of_a_kernel=True))
    hints += (
        line_hint(text, each.name_span.line, plain, None, is_of_a_kernel=True)
        for each in definitions
        if not each.function.is_kernel and each.name_span.line in lines
        for plain in demangled(each.function.name)
    )
    declarations = (hint for each in definitions for hint in _declaration_hints(text, each, lines))
    hints += islice(declarations, _MOST_OF_ONE_KIND)

    kernels = {each.definition: each for each, *_ in groups if each.fits}
    labels, peak_lines = dict[int, str](), set()
    for definition in definitions:
        own, peak_line = _labels(snapshot, definition, kernels.get(definition), lines, results)
        labels |= own
        peak_lines.add(peak_line)
    costly = list(access_labels(snapshot, lines))
    for line, words in (*costly, *_spill_labels(snapshot, lines, results)):
        labels[line] = f"{labels[line]} · {words}" if line in labels else words
    with_tooltips = peak_lines | {line for line, _ in costly}
    for line in sorted(line for line in labels if line in lines)[:_MOST_OF_ONE_KIND]:
        data = resolvable if line in with_tooltips else None
        hints.append(line_hint(text, line, labels[line], data))
    return sorted(hints, key=lambda hint: (hint.position.line, hint.position.character))


def _spill_labels(
    snapshot: Snapshot, lines: range, results: JobResults
) -> Iterator[tuple[int, str]]:
    """A callee's line names the kernel, as each kernel gets a copy of its own."""
    for kernel in filter(shows_spills, snapshot.analysis.kernels):
        if (code := code_at_hand(kernel, results)) is not None:
            own = kernel.definition.lines
            for at, line in code.lines(lines, keep=lambda line: any(line.spill)).items():
                whose = "" if at in own else f" for {short_name(kernel.name)}"
                yield at, spill_phrase(line.spill) + whose


def _labels(
    snapshot: Snapshot,
    definition: Definition,
    kernel: AnalyzedKernel | None,
    lines: range,
    results: JobResults,
) -> tuple[dict[int, str], int | None]:
    """Return a function's labels by line, and its peak's line."""
    if snapshot.pressure_hints == "off":
        return {}, None
    profile = snapshot.ptx.pressures[definition.function].profile
    own = definition.lines
    every = range(max(lines.start, own.start), min(lines.stop, own.stop))
    every = every if snapshot.pressure_hints == "all" else range(0)
    code = kernel and code_at_hand(kernel, results)
    if code is not None and (peak := code.peak_in(own)) is not None:
        return _true_labels(definition.placed, profile, code, every, peak), peak.line
    return _estimated_labels(definition.placed, profile, every, kernel and kernel.worst_fit)


def _true_labels(
    placed: Placed, profile: Profile, code: MachineCode, every: range, peak: Fullest
) -> dict[int, str]:
    labels = {at: f"{live} live" for at, live in code.live_by_line(every).items()}
    for loop in loops_in(placed, profile):
        # ptxas moves code across a loop's head, so there is no count on entry.
        if most := code.peak_in(range(loop.first_line, loop.last_line + 1)):
            labels[loop.line] = f"loop: up to {most.live} live (nvdisasm)"
    labels[peak.line] = f"peak: {peak.live} live (nvdisasm)"
    if code.peak is not None and code.peak.live != peak.live:
        labels[peak.line] += f" · {code.peak.live} in a callee"
    return labels


def _estimated_labels(
    placed: Placed, profile: Profile, every: range, fit: Fit | None
) -> tuple[dict[int, str], int | None]:
    ends = (placed.offset(line, 1) for line in (every.start, every.stop))
    part = slice(*(bisect_left(profile.starts, end) for end in ends))
    counts, peak = live_by_line(placed, profile, part), estimate_phrase(profile.peak, fit, " live")
    labels = {at: estimate_phrase(live, fit, " live") for at, live in counts.items()}
    peak_line = None if (start := profile.peak_start) is None else placed.line_of(start)
    if peak_line is not None:
        labels[peak_line] = f"peak: {peak}"
    for loop in profile.loops:
        line = placed.line_of(loop.start)
        on_entry, most = (estimate_phrase(each, fit) for each in (loop.on_entry, loop.peak))
        rise = f", up to {most.removeprefix('≤')}" if most != on_entry else ""
        ending = f" · peak: {peak}" if line == peak_line else rise
        labels[line] = f"loop: {estimate_phrase(loop.on_entry, fit, ' live')}{ending}"
    return labels, peak_line


def _declaration_hints(
    text: Text, definition: Definition, lines: range
) -> Iterator[types.InlayHint]:
    def end_of(register: Variable) -> tuple[int, int]:
        return definition.placed.position(register.statement_end)

    def line_of(register: Variable) -> int:
        return end_of(register)[0]

    every = definition.function.registers
    first, end = (bisect_left(every, line, key=line_of) for line in (lines.start, lines.stop))
    for _, group in groupby(every[first:end], key=line_of):
        registers = list(group)
        declared = count_declared(registers)
        parts = [f"{declared.registers} virtual"] if declared.registers else []
        if declared.predicates:
            parts.append(counted(declared.predicates, "predicate"))
        position = text.position(*end_of(registers[-1]))
        yield types.InlayHint(position, ", ".join(parts) or "0 virtual", padding_left=True)
