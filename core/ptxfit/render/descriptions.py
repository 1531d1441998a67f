"""A fit in words, for the command line and the editor alike."""

from collections.abc import Iterator

from ptxfit.hardware.architecture import TENSOR_COLUMNS, Architecture, warps_in
from ptxfit.hardware.limits import resident_blocks
from ptxfit.hardware.occupancy import Occupancy
from ptxfit.hardware.steps import Step
from ptxfit.model.fit import Fit
from ptxfit.model.gpu_choice import GpuChoice, GpuSource
from ptxfit.model.launch import LaunchSource
from ptxfit.model.names import bare_name
from ptxfit.model.terms import RESOURCE_NAMES, Quote, Terms
from ptxfit.registers.estimate import Registers
from ptxfit.wording import byte_size, counted, listed, percent, printable

AT_RUN_TIME = "known only at run time"

_LONGEST_NAME = 40
_SOURCES: dict[LaunchSource | GpuSource, str] = {
    "argument": "an argument",
    "picker": "the editor's picker",
    "comment": "a ptxfit comment",
    "triton": "Triton's metadata",
    "project": "the project's settings",
    "source": "its launch in the source",
    "editor": "the editor's settings",
    "build": "the build's flags",
    "guess": "a guess at the build's flags",
    "target": "the file's .target",
    "assumed": "assumed",
    "none": "the kernel uses none",
}


def source_name(source: LaunchSource | GpuSource, terms: Terms, quote: Quote = str) -> str:
    """Say where a block size, a size of shared memory or a GPU came from."""
    if source in ("reqntid", "maxntid"):
        return terms.directive(f".{source}", quote=quote)
    return terms.why_shared_is_unknown if source == "unknown" else _SOURCES[source]


def register_figure(registers: Registers) -> str:
    if registers.source == "estimated" or registers.low < registers.count:
        return f"~{registers.count}"
    return f"≥{registers.count}" if registers.count < registers.high else str(registers.count)


def register_phrase(registers: Registers) -> str:
    noun = "declared regs" if registers.source == "declared" else "regs"
    return f"{register_figure(registers)} {noun}"


def register_origin(fit: Fit) -> str:
    """Return the figure's source, with ptxas's version or the estimate's range."""
    registers = fit.result.registers
    if registers.source == "estimated":
        return f"estimated, {registers.low} to {registers.high}"
    if (exact := fit.exact) is None:
        return registers.source
    if exact.missing_callee is not None:
        return f"{exact.tool}, a lower bound until it is linked"
    return f"{exact.tool} and nvlink" if exact.is_linked else exact.tool


def limit_name(resource: str, occupancy: Occupancy, fit: Fit | None = None) -> str:
    """A block that is too large counts as one whose warps do not fit, which is not the cause."""
    if resource != "warps" or occupancy.limits.warps:
        return RESOURCE_NAMES[resource]
    if fit is not None and fit.demand.threads <= fit.gpu.architecture.threads_per_block:
        return fit.terms.directive(".maxntid")
    return "block size"


def limiter_names(occupancy: Occupancy, fit: Fit | None = None) -> str:
    return listed([limit_name(each, occupancy, fit) for each in occupancy.limiters])


def block_range(fit: Fit) -> tuple[int, int]:
    """Return the fewest and the most blocks per SM, over the range of the register figure."""
    registers = fit.result.registers
    fewest, most = (fit.occupancy_with(n).blocks_per_sm for n in (registers.high, registers.low))
    return fewest, most


def is_upper_bound(occupancy: Occupancy) -> bool:
    return occupancy.upper_bound and occupancy.blocks_per_sm > 0


def bound_mark(occupancy: Occupancy) -> str:
    return "≤" if is_upper_bound(occupancy) else ""


def doubt_mark(fit: Fit, occupancy: Occupancy) -> str:
    """Return what to put before a block count or a percentage that is not certain."""
    fewest, most = block_range(fit)
    return bound_mark(occupancy) or ("~" if fewest != most else "")


def outcome_cells(fit: Fit) -> tuple[str, str, str]:
    """Return blocks per SM, occupancy and limiters, for a row of a table."""
    occupancy = fit.result.occupancy
    if occupancy is None:
        return "-", "-", f"over the limit of {fit.gpu.architecture.registers_per_thread}"
    mark = doubt_mark(fit, occupancy)
    share = percent(occupancy.ratio)
    return f"{mark}{occupancy.blocks_per_sm}", mark + share, limiter_names(occupancy, fit)


def threads_origin(fit: Fit, quote: Quote = str) -> str:
    name = source_name(fit.result.launch.threads_source, fit.terms, quote)
    is_open = fit.written is not None and not fit.knows_its_block
    return f"{name}; its launch has a size that is {AT_RUN_TIME}" if is_open else name


def shared_origin(fit: Fit) -> str:
    source = fit.result.launch.dynamic_shared_source
    return AT_RUN_TIME if fit.written and source == "unknown" else source_name(source, fit.terms)


def launch_sentence(fit: Fit) -> str:
    launch = fit.result.launch
    source = source_name(launch.threads_source, fit.terms)
    origin = threads_origin(fit) if launch.threads_source == "assumed" else f"from {source}"
    return f"{counted(launch.threads, 'thread')} per block ({origin})"


def resident_grid_sentence(fit: Fit) -> str:
    """Say so if every launch's whole grid is resident already, so that room gains nothing."""
    for each in fit.per_launch:
        room = resident_blocks(each.demand) * (fit.gpu.sm_count or 1)
        if not each.knows_every_limit or not 0 < (each.grid_blocks or 0) <= room:
            return ""
    grid = counted(fit.grid_blocks or 0, "block")
    return f"But its grid of {grid} is all resident already, so only a larger grid would gain."


def unable_sentence(gpus: GpuChoice) -> str:
    """Say which GPUs have no figures and why, or nothing if all have them."""
    if gpus.unable:
        names = listed([gpu.name for gpu in gpus.unable])
        return f"No figures for {names}, which cannot run the file's target, {gpus.code}."
    return (
        "" if gpus.able else f"No figures: ptxfit knows no GPU for the file's target, {gpus.code}."
    )


def memory_cells(fit: Fit) -> tuple[str, str]:
    """Return spill stores and stack, with the callees', for a row of a table."""
    exact = fit.exact
    if exact is None or exact.figures.hides_stack:
        return "-", "-"
    stack = f"{'≥' if exact.stack_may_grow else ''}{exact.figures.whole_stack} B"
    is_untold = exact.figures.whole_stack and not exact.figures.tells_spills
    return "-" if is_untold else f"{exact.spilled} B", stack


def opt_in_call(fit: Fit, size: int) -> str:
    return attribute_call(fit, "cudaFuncAttributeMaxDynamicSharedMemorySize", size)


def attribute_call(fit: Fit, attribute: str, value: int) -> str:
    name = printable(bare_name(fit.written.kernel, True)) if fit.written else ""
    kernel = name if 0 < len(name) <= _LONGEST_NAME else "kernel"
    return f"cudaFuncSetAttribute({kernel}, {attribute}, {value})"


def register_step(step: Step) -> str:
    direction = "fewer" if step.change < 0 else "more"
    return f"{counted(step.value, 'register')} ({abs(step.change)} {direction})"


def shared_step(step: Step) -> str:
    size, direction = byte_size(step.value), "less" if step.change < 0 else "more"
    if step.change == step.value:  # It has none now.
        return f"{size} of shared memory"
    return f"{size} of shared memory ({byte_size(abs(step.change))} {direction})"


def range_sentences(fit: Fit) -> Iterator[str]:
    """Say how many blocks may fit, if the estimate leaves that open."""
    fewest, most = block_range(fit)
    if fewest != most and fit.exact is None:
        yield f"Over the estimate's range, {fewest} to {most} blocks fit."


def step_sentences(occupancy: Occupancy, sm: Architecture) -> list[str]:
    sentences = []
    gain = "Another block may fit at" if occupancy.upper_bound else "Another block fits at"
    for lead, steps in ((gain, occupancy.gain), ("One block fewer fits at", occupancy.loss)):
        phrases = []
        if steps.registers is not None:
            phrases.append(register_step(steps.registers))
        if steps.shared is not None:
            phrases.append(shared_step(steps.shared))
        if (step := steps.threads) is not None:
            threads, warps = (
                counted(step.value, "thread"),
                step.blocks_per_sm * warps_in(step.value),
            )
            if lead != gain:
                phrases.append(threads)
            elif warps > occupancy.resident_warps:  # More blocks of a smaller size seldom are.
                share = bound_mark(occupancy) + percent(warps / sm.warps_per_sm)
                phrases.append(f"{threads} ({share} occupancy)")
        if phrases:
            sentences.append(f"{lead} {listed(phrases, 'or')}.")
    return sentences


def caveats(fit: Fit) -> list[str]:
    """Say why the figures may be off, and what to do about it."""
    result, resources = fit.result, fit.resources
    notes = []
    if result.occupancy is None:
        limit = fit.gpu.architecture.registers_per_thread
        notes.append(
            f"{result.registers.count} declared registers is over the hardware's limit of {limit} "
            "per thread, so there is no occupancy for that figure. Declared registers are virtual; "
            "set register-source to auto for the real count."
        )
    notes += _on_the_launch(fit)
    if resources.is_debug and fit.exact is not None:
        notes.append("This is a debug build. Compile without -G for the figures of a release.")
    elif resources.is_debug:
        notes.append(
            "This is a debug build: the estimate of its registers is rougher, and its shared "
            "memory may differ. Compile without -G for the figures of a release."
        )
    elif resources.may_be_relocatable and fit.exact is not None and not fit.exact.is_relocatable:
        notes.append(
            "The figures are for a whole-program build. The module has .visible functions, and "
            "a relocatable build (-rdc) can take half to three times the registers."
        )
    built_for = fit.exact and fit.exact.target
    if built_for and fit.gpu.target and built_for.number != fit.gpu.target.number:
        notes.append(f"{fit.gpu.name} runs the code that was built for {built_for}.")
    if resources.unread_statements and fit.exact is None:
        count = counted(resources.unread_statements, "statement")
        notes.append(f"The figures leave out {count} that could not be read.")
    if fit.gpu_source == "assumed":
        notes.append(
            f"{fit.gpu.name} is assumed, as {fit.terms.why_gpu_is_assumed}. "
            "Name your GPU with the gpus setting."
        )
    return notes


def _on_the_launch(fit: Fit) -> Iterator[str]:
    if has_a_run_time_block(fit):
        yield (
            f"A launch of it has a block size that is {AT_RUN_TIME}. Give that size as "
            "`// ptxfit: threads=N`."
        )
    if any(each.result.launch.dynamic_shared is None for each in fit.per_launch):
        size = f"whose size is {AT_RUN_TIME}" if fit.written else "of unknown size"
        yield (
            f"The kernel {fit.terms.uses_dynamic_shared} {size}, so its blocks are an upper "
            "bound. Give the size with the dynamic-shared setting."
        )
    if fit.resources.clusters or fit.cluster:
        yield (
            "The kernel uses clusters, which ptxfit does not model, so its blocks are an upper "
            "bound."
        )
    if 0 < (columns := fit.demand.tensor_columns) <= TENSOR_COLUMNS:
        yield (
            f"A block holds at least {columns} of an SM's {TENSOR_COLUMNS} columns of tensor "
            "memory. That bounds the blocks that can work at once, so they are an upper bound."
        )


def has_a_run_time_block(fit: Fit) -> bool:
    """Return whether the host compiler or the text shows a launch, but not its block size."""
    is_open = any(each.written and not each.knows_its_block for each in fit.per_launch)
    return is_open and not fit.resources.host.is_pending
