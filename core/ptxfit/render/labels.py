"""The line of figures that an editor shows beside a kernel."""

from collections.abc import Iterable, Iterator, Sequence

from ptxfit.model.change import Change
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup, current, name_among
from ptxfit.render.descriptions import (
    AT_RUN_TIME,
    bound_mark,
    has_a_run_time_block,
    limiter_names,
    memory_cells,
    register_phrase,
)
from ptxfit.wording import counted, listed, percent, percentage


def label_parts(group: KernelGroup) -> list[str]:
    """Return a group's figures, which has its worst first: its worst's, or its variants' range."""
    group, worst = current(group), group[0]
    registers, *rest = _of_variants(group) if worst.variant else _of_a_kernel(worst)
    if len(group) > 1 and worst.variant is None:
        rest.append(f"worst of {len(group)}: {name_among(worst, group)}")
    # Early, since VS Code cuts a long hint short.
    return [registers, *(["stale"] if worst.why_stale else []), *worst.marks, *rest]


def included_parts(groups: Sequence[KernelGroup]) -> list[str]:
    """Return the figures for an `#include` line, given the kernels that it brings, worst first."""
    count, worst = sum(map(len, groups)), groups[0][0]
    name = name_among(worst, groups[0])
    whose = name if count == 1 else f"worst of {count}: {name}"
    return [f"includes {counted(count, 'kernel')}", *label_parts([worst]), whose]


def outcome_range(fits: list[Fit]) -> tuple[str, str, str] | None:
    """Return the range of the fits' blocks, that of their occupancy, and their GPUs."""
    if not (known := [each.result.occupancy for each in fits if each.result.occupancy]):
        return None
    mark, counts = max(map(bound_mark, known)), [each.blocks_per_sm for each in known]
    blocks = f"{mark}{_range(counts)} {'block' if set(counts) == {1} else 'blocks'}"
    share = f"{mark}{_range([int(percentage(each.ratio)) for each in known])}%"
    return blocks, share, listed(sorted({each.gpu.name for each in fits}))


def _of_a_kernel(kernel: AnalyzedKernel) -> Iterator[str]:
    if not kernel.fits:
        yield f"{kernel.resources.declared.registers} declared regs"
        unable = kernel.gpus.unable
        subject = f"{unable[0].name} cannot" if unable else "no known GPU can"
        yield f"{subject} run {kernel.gpus.code}"
        return
    fit = kernel.worst_fit
    registers, occupancy = fit.result.registers, fit.result.occupancy
    yield register_phrase(registers) + _register_change([kernel.change_of(fit)])
    if occupancy is None:
        yield f"over the limit of {fit.gpu.architecture.registers_per_thread} on {fit.gpu.name}"
        return
    bound = bound_mark(occupancy)
    yield f"{bound}{counted(occupancy.blocks_per_sm, 'block')}/SM"
    gpu = f"{fit.gpu.name} (assumed)" if fit.gpu_source == "assumed" else fit.gpu.name
    yield f"{bound}{percent(occupancy.ratio)} on {gpu}"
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


def _of_variants(variants: KernelGroup) -> Iterator[str]:
    fits = [each.worst_fit for each in variants]
    sources = {each.result.registers.source for each in fits}
    mark = "~" if "estimated" in sources else ""
    noun = "declared regs" if "declared" in sources else "regs"
    change = _register_change(each.change_of(each.worst_fit) for each in variants)
    yield f"{mark}{_range([each.result.registers.count for each in fits])} {noun}{change}"
    if outcome := outcome_range(fits):
        blocks, share, gpus = outcome
        yield from (f"{blocks}/SM", f"{share} on {gpus}")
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
