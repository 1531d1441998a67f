"""Inlay hints: the figures beside each kernel, each `.reg` line's count, and the pressure."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from lsprotocol import types

from ptxfit.analysis.descriptions import bound_mark, limiter_names, memory_cells, register_phrase
from ptxfit.analysis.names import display_name, short_name
from ptxfit.baseline.change import Change
from ptxfit.registers.declared import count_declared
from ptxfit.survey import SurveyedKernel
from ptxfit.syntax.program import Definition
from ptxfit.syntax.tree import Variable
from ptxfit.wording import counted, listed, percent
from ptxfit_server.listings import Listings
from ptxfit_server.pressure_hints import pressure_hints
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.text import Text

# Neovim asks for the whole file at once, and sending more would stall the server.
_MOST_OF_ONE_KIND = 5000
# Past this column a hint is likely off the screen, as it is after most mangled names.
_LAST_VISIBLE_COLUMN = 72


def hints_in(
    snapshot: Snapshot, listings: Listings, lines: range, uri: str
) -> list[types.InlayHint]:
    text = snapshot.text
    definitions = snapshot.survey.plan.program.definitions_in(lines)
    named = {each for each in definitions if each.name_span.line in lines}
    kernels = [each for each in snapshot.survey.kernels if each.planned.definition in named]
    declarations = (hint for each in definitions for hint in _declaration_hints(text, each, lines))
    pressure = pressure_hints(snapshot, listings, definitions, lines, uri)
    hints = [_name_hint(text, each.planned.definition, kernel_label(each)) for each in kernels]
    for hint, kernel in zip(hints, kernels, strict=True):
        hint.data = {"uri": uri, "version": snapshot.version, "kernel": kernel.planned.name}
    hints += (
        _name_hint(text, each, ())
        for each in definitions
        if not each.function.is_kernel and _is_mangled(each) and each in named
    )
    hints += islice(declarations, _MOST_OF_ONE_KIND)
    hints += islice(pressure, _MOST_OF_ONE_KIND)
    return sorted(hints, key=lambda hint: (hint.position.line, hint.position.character))


def _name_hint(text: Text, definition: Definition, figures: Iterable[str]) -> types.InlayHint:
    name = definition.name_span
    plain = [short_name(definition.function.name)] if _is_mangled(definition) else []
    end = len(text.line(name.line).rstrip()) + 1
    is_visible = end <= _LAST_VISIBLE_COLUMN
    return types.InlayHint(
        text.position(name.line, end if is_visible else name.column),
        " · ".join([*figures, *plain]),
        padding_left=is_visible,
        padding_right=not is_visible,
    )


def _is_mangled(definition: Definition) -> bool:
    return display_name(definition.function.name) != definition.function.name


def kernel_label(kernel: SurveyedKernel) -> Iterator[str]:
    if not kernel.fits:
        yield f"{kernel.planned.resources.declared.registers} declared regs"
        unable = kernel.planned.gpus.unable
        subject = f"{unable[0].name} cannot" if unable else "no known GPU can"
        yield f"{subject} run {kernel.planned.gpus.code}"
        return
    fit = kernel.fits_worst_first[0]
    registers, launch, occupancy = fit.result.registers, fit.result.launch, fit.result.occupancy
    yield register_phrase(registers) + register_change([kernel.change_of(fit)])
    if occupancy is None:
        yield f"over the limit of {fit.gpu.architecture.registers_per_thread} on {fit.gpu.name}"
        return
    bound = bound_mark(occupancy)
    yield f"{bound}{counted(occupancy.blocks_per_sm, 'block')}/SM"
    yield f"{bound}{percent(occupancy.ratio)} on {fit.gpu.name}" + (
        " (assumed)" if fit.gpu_source == "assumed" else ""
    )
    if worse := [each.gpu for each in kernel.changes if each.status == "regressed"]:
        yield "regressed" if worse == [fit.gpu.name] else f"regressed on {listed(worse)}"
    spills, stack = memory_cells(fit)
    if fit.exact is not None and fit.exact.spilled:
        yield f"{spills} spilled"
    elif others := [each.gpu.name for each in kernel.fits if each.exact and each.exact.spilled]:
        yield f"spills on {listed(others)}"
    if stack not in ("-", "0 B"):
        yield f"{stack} stack"
    if occupancy.ratio < 1:
        yield f"limited by {limiter_names(occupancy)}"
    if fit.exact is not None and fit.exact.missing_callee:
        yield "before linking"
    if launch.threads_source == "assumed":
        yield f"{launch.threads} threads assumed"


def register_change(changes: Iterable[Change | None]) -> str:
    """Since the baseline, as ` (+4)`. Of several, the greatest."""
    pairs = (each.pair for each in changes if each and each.recounted is None)
    steps = (after.registers - before.registers for before, after in filter(None, pairs))
    step = max(filter(None, steps), default=0)
    return f" ({step:+})" if step else ""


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
