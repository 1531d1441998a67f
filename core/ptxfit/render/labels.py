"""The figures that an editor shows beside a kernel, in its hint and its code lens."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ptxfit.hardware.occupancy import Occupancy
from ptxfit.model.change import Change
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup, current, name_among
from ptxfit.model.names import display_name, short_name
from ptxfit.render.descriptions import (
    AT_RUN_TIME,
    bound_mark,
    has_a_run_time_block,
    limiter_names,
    memory_cells,
    register_phrase,
)
from ptxfit.wording import counted, listed, percent, percentage


class Label(NamedTuple):
    """What there is to say of a kernel, in phrases of a few words."""

    registers: str
    outcome: tuple[str, ...] = ()
    """Its blocks per SM and its occupancy, if it has any."""
    gpu: str = ""
    doubts: tuple[str, ...] = ()
    """Whether it is stale, and its kernel's marks."""
    rest: tuple[str, ...] = ()
    assumption: str | None = None
    """The gravest of the assumptions that `gpu` and `rest` spell out."""

    @property
    def whole(self) -> list[str]:
        """All of it, for an editor that shows no code lens. Such an editor may cut the end."""
        outcome = [self.outcome[0], f"{self.outcome[1]} on {self.gpu}"] if self.outcome else []
        return [self.registers, *self.doubts, *outcome, *self.rest]

    @property
    def for_a_hint(self) -> list[str]:
        """The three figures, and the first reason not to trust them."""
        cautions = filter(None, (*self.doubts, self.assumption))
        return [self.registers, *self.outcome, *islice(cautions, 1)]

    @property
    def for_a_lens(self) -> list[str]:
        return [*([f"on {self.gpu}"] if self.gpu else []), *self.doubts, *self.rest]


def label_of(group: KernelGroup) -> Label:
    """Return a group's figures, which has its worst first: its worst's, or its variants' range."""
    group, worst = current(group), group[0]
    label = _of_variants(group) if worst.variant else _of_a_kernel(worst)
    if len(group) > 1 and worst.variant is None:
        whose = f"worst of {len(group)}: {name_among(worst, group)}"
        label = label._replace(rest=(*label.rest, whose))
    return label._replace(doubts=(*(["stale"] if worst.why_stale else []), *worst.marks))


def included_parts(groups: Sequence[KernelGroup], *, is_short: bool) -> list[str]:
    """Return the figures for an `#include` line, given the kernels that it brings, worst first."""
    count, worst = sum(map(len, groups)), groups[0][0]
    name = name_among(worst, groups[0])
    whose = name if count == 1 else f"worst of {count}: {name}"
    if is_short:
        return [*label_of([worst]).for_a_hint, whose]
    return [f"includes {counted(count, 'kernel')}", *label_of([worst]).whole, whose]


def demangled(name: str) -> list[str]:
    """Return the short form of a name in PTX, if it is mangled."""
    return [short_name(name)] if display_name(name) != name else []


def outcome_range(fits: list[Fit]) -> tuple[str, str, str] | None:
    """Return the range of the fits' blocks, that of their occupancy, and their GPUs."""
    if not (known := [each.result.occupancy for each in fits if each.result.occupancy]):
        return None
    mark, counts = max(map(bound_mark, known)), [each.blocks_per_sm for each in known]
    blocks = f"{mark}{_range(counts)} {'block' if set(counts) == {1} else 'blocks'}"
    share = f"{mark}{_range([int(percentage(each.ratio)) for each in known])}%"
    return blocks, share, listed(sorted({each.gpu.name for each in fits}))


def _of_a_kernel(kernel: AnalyzedKernel) -> Label:
    if not kernel.fits:
        unable = kernel.gpus.unable
        subject = f"{unable[0].name} cannot" if unable else "no known GPU can"
        declared = f"{kernel.resources.declared.registers} declared regs"
        return Label(declared, rest=(f"{subject} run {kernel.gpus.code}",))
    fit = kernel.worst_fit
    registers = register_phrase(fit.result.registers) + _register_change([kernel.change_of(fit)])
    if (occupancy := fit.result.occupancy) is None:
        limit = fit.gpu.architecture.registers_per_thread
        return Label(registers, rest=(f"over the limit of {limit} on {fit.gpu.name}",))
    bound, gpu, assumption = bound_mark(occupancy), fit.gpu.name, None
    blocks = f"{bound}{counted(occupancy.blocks_per_sm, 'block')}/SM"
    if fit.gpu_source == "assumed":
        gpu, assumption = f"{gpu} (assumed)", "GPU assumed"
    if fit.result.launch.threads_source == "assumed":
        assumption = "threads assumed"
    outcome, rest = (blocks, bound + percent(occupancy.ratio)), _remarks(kernel, fit, occupancy)
    return Label(registers, outcome, gpu, rest=tuple(rest), assumption=assumption)


def _remarks(kernel: AnalyzedKernel, fit: Fit, occupancy: Occupancy) -> Iterator[str]:
    if worse := [each.gpu for each in kernel.changes if each.status == "regressed"]:
        yield "regressed" if worse == [fit.gpu.name] else f"regressed on {listed(worse)}"
    spills, stack = memory_cells(fit)
    if fit.spilled:
        yield f"{spills} spilled"
    elif others := [each.gpu.name for each in kernel.fits if each.spilled]:
        yield f"spills on {listed(others)}"
    if fit.exact is not None and fit.exact.has_stack:
        yield f"{stack} stack"
    if occupancy.ratio < 1:
        yield f"limited by {limiter_names(occupancy, fit)}"
    if fit.exact is not None and fit.exact.missing_callee:
        yield "before linking"
    yield from _of_its_launches(fit)
    if fit.resources.host.is_pending and kernel.why_stale is None:
        yield "reading launches"


def _of_its_launches(fit: Fit) -> Iterator[str]:
    launch = fit.result.launch
    if launch.threads_source == "assumed":
        yield f"{launch.threads} threads assumed"
    if len({(e.demand.threads, e.demand.shared) for e in fit.per_launch}) > 1:
        yield f"worst of {len(fit.per_launch)} launches"
    if has_a_run_time_block(fit):
        whose = "a launch's " if launch.threads_source == "source" else ""
        yield f"{whose}block size {AT_RUN_TIME}"


def _of_variants(variants: KernelGroup) -> Label:
    fits = [each.worst_fit for each in variants]
    sources = {each.result.registers.source for each in fits}
    mark = "~" if "estimated" in sources else ""
    noun = "declared regs" if "declared" in sources else "regs"
    change = _register_change(each.change_of(each.worst_fit) for each in variants)
    registers = f"{mark}{_range([each.result.registers.count for each in fits])} {noun}{change}"
    label = Label(registers, rest=tuple(_remarks_on_variants(variants, fits)))
    if (outcome := outcome_range(fits)) is None:
        return label
    blocks, share, gpus = outcome
    return label._replace(outcome=(f"{blocks}/SM", share), gpu=gpus)


def _remarks_on_variants(variants: KernelGroup, fits: Sequence[Fit]) -> Iterator[str]:
    if len(fits) > 1:
        yield counted(len(fits), "variant")
    if spilling := [each.spilled for each in fits if each.spilled]:
        yield f"{spilling[0]} B spilled" if len(fits) == 1 else f"spills in {len(spilling)}"


def _register_change(changes: Iterable[Change | None]) -> str:
    """Return the greatest change in registers since the baseline, as ` (+4)`."""
    pairs = (each.pair for each in changes if each and each.recounted is None)
    steps = (after.registers - before.registers for before, after in filter(None, pairs))
    step = max(filter(None, steps), default=0)
    return f" ({step:+})" if step else ""


def _range(values: list[int]) -> str:
    least, most = min(values), max(values)
    return str(least) if least == most else f"{least}-{most}"
