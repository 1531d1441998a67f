"""The ways in which one launch can fail on one GPU, each with its limit and what would work.

An estimate, a declared count, an assumed or guessed GPU, or a block size that is assumed or only a
`.maxntid` proves nothing; `low-occupancy` covers those.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ptxfit.hardware.architecture import TENSOR_COLUMNS, round_up
from ptxfit.hardware.limits import register_budget, resident_blocks
from ptxfit.hardware.shapes import LARGEST_BLOCK, LARGEST_GRID, Shape
from ptxfit.model.fit import Fit
from ptxfit.render.descriptions import opt_in_call, source_name
from ptxfit.wording import byte_size, counted

_UNKNOWN_GPU = ("assumed", "guess")


class Fault(NamedTuple):
    cause: str
    scope: Literal["any GPU", "this code", "this GPU"]
    """Where it fails. With "this code", that is wherever the kernel is compiled as it is here."""
    is_of_the_source: bool
    """Whether it rests on a launch in the source, and not on a setting or on the kernel alone."""


def faults_of(fit: Fit) -> Iterator[Fault]:
    checks = (
        _too_many_threads,
        _block_axis,
        _grid_axis,
        _too_much_shared_memory,
        _no_opt_in,
        _refused_opt_in,
        _too_many_registers,
        _too_much_tensor_memory,
        _partial_cluster,
        _grid_not_resident,
    )
    return filter(None, (check(fit) for check in checks))


def _too_many_threads(fit: Fit) -> Fault | None:
    launch = fit.result.launch
    limit = fit.demand.architecture.threads_per_block
    if launch.threads <= limit:
        return None
    origin, maxntid = source_name(launch.threads_source, fit.terms), fit.terms.directive(".maxntid")
    asked = f"{launch.threads} threads per block (from {origin})"
    is_written = launch.threads_source == "source"
    if limit == fit.gpu.architecture.threads_per_block:
        cause = f"{asked} is over the limit of {limit}. Use {limit} threads or fewer."
        return Fault(cause, "any GPU", is_written)
    cause = f"{asked} is over its {maxntid} of {limit}. Launch fewer threads, or raise {maxntid}."
    return Fault(
        cause, "this code" if fit.resources.host.bounds_may_vary else "any GPU", is_written
    )


def _block_axis(fit: Fit) -> Fault | None:
    source = fit.result.launch.threads_source
    is_written = fit.written is not None and fit.block is fit.written.block
    origin = "" if is_written else f" (from {source_name(source, fit.terms)})"
    cause = fit.block and _axis_out_of_range("block", fit.block, origin, LARGEST_BLOCK)
    return Fault(cause, "any GPU", is_written) if cause else None


def _grid_axis(fit: Fit) -> Fault | None:
    cause = fit.written and _axis_out_of_range("grid", fit.written.grid, "", LARGEST_GRID)
    return Fault(cause, "any GPU", True) if cause else None


def _axis_out_of_range(noun: str, shape: Shape, origin: str, limits: tuple[int, ...]) -> str | None:
    for axis, size, limit in zip("xyz", shape, limits, strict=True):
        subject = f"its {noun} is {shape}{origin}, and {axis}"
        if size == 0:
            return f"{subject} must be at least 1."
        if size is not None and size > limit:
            remedy = "" if axis == "x" else ", or put the long axis in x"
            return f"{subject} is over the limit of {limit}. Use {limit} or fewer{remedy}."
    return None


def _too_much_shared_memory(fit: Fit) -> Fault | None:
    if fit.gpu_source in _UNKNOWN_GPU:
        return None
    sm, static = fit.gpu.architecture, fit.result.static_shared
    if not fit.demand.shared_opt_in:
        can_opt_in = static <= sm.shared_per_block_optin
        other_way = f", or make it dynamic ({fit.terms.dynamic_shared}) and opt in"
        cause = (
            f"{byte_size(static)} of static shared memory is over the limit of "
            f"{byte_size(sm.shared_per_block)}. Declare {byte_size(static - sm.shared_per_block)} "
            f"less{other_way if can_opt_in else ''}."
        )
        return Fault(cause, "this GPU", False)
    total, limit = fit.demand.shared, sm.shared_per_block_optin
    if total <= limit:
        return None
    cause = (
        f"{_shared_memory_of(fit)} is over the limit of {byte_size(limit)} "
        f"per block. Use {byte_size(total - limit)} less, or name a GPU that has more."
    )
    return Fault(cause, "this GPU", static <= limit and _written_shared(fit) > 0)


def _shared_memory_of(fit: Fit) -> str:
    total, static = fit.demand.shared, fit.result.static_shared
    parts = f"{byte_size(static)} static, {byte_size(total - static)} dynamic"
    return f"{byte_size(total)} of shared memory ({parts})"


def _written_shared(fit: Fit) -> int:
    launch = fit.result.launch
    return (launch.dynamic_shared or 0) if launch.dynamic_shared_source == "source" else 0


def _known_opt_ins(fit: Fit) -> list[int] | None:
    """Return all that the host opts in to, if the launch needs that and nothing is left open."""
    host, usual = fit.resources.host, fit.gpu.architecture.shared_per_block
    is_needed = fit.result.static_shared <= usual < fit.result.static_shared + _written_shared(fit)
    if not is_needed or not host.sees_all_attributes or None in host.opt_ins:
        return None
    return [each for each in host.opt_ins if each is not None]


def _no_opt_in(fit: Fit) -> Fault | None:
    opt_ins, dynamic = _known_opt_ins(fit), _written_shared(fit)
    if opt_ins is None or any(each >= dynamic for each in opt_ins):
        return None
    if opt_ins:
        fault = (
            f"it asks for {dynamic} B of dynamic shared memory, and the host opts in to only "
            f"{max(opt_ins)} B."
        )
    else:
        fault = (
            f"{_shared_memory_of(fit)} is over the "
            f"{byte_size(fit.gpu.architecture.shared_per_block)} that a block gets, and the host "
            "does not opt in to more."
        )
    return Fault(f"{fault} Before the launch, call {opt_in_call(fit, dynamic)}.", "any GPU", True)


def _refused_opt_in(fit: Fit) -> Fault | None:
    """A call that asks for more than the GPU has fails, and leaves the usual limit."""
    most = fit.gpu.architecture.shared_per_block_optin - fit.result.static_shared
    opt_ins = _known_opt_ins(fit)
    if not opt_ins or min(opt_ins) <= most or fit.gpu_source in _UNKNOWN_GPU:
        return None
    cause = (
        f"the host opts in to {min(opt_ins)} B of dynamic shared memory, which is refused, as it "
        f"is over the limit of {most} B. Opt in to the {_written_shared(fit)} B that it uses."
    )
    return Fault(cause, "this GPU", True)


def _too_many_registers(fit: Fit) -> Fault | None:
    launch, occupancy = fit.result.launch, fit.result.occupancy
    if fit.gpu_source in _UNKNOWN_GPU or not fit.knows_its_block:
        return None
    if fit.exact is None or occupancy is None or occupancy.limits.registers != 0:
        return None
    budget = register_budget(fit.gpu.architecture, launch.threads, 1)
    fewer = None if fit.resources.bounds.reqntid else occupancy.gain.threads
    cap = fit.terms.directive(".maxnreg", budget)
    cap = cap if fit.can_take_maxnreg else f"a bound of {launch.threads} threads"
    cause = (
        f"it takes {fit.result.registers.count} registers, and a block of {launch.threads} threads "
        f"(from {source_name(launch.threads_source, fit.terms)}) has room for {budget} each. "
        f"Cap it with {cap}, which may cause spills"
        + ("." if fewer is None else f", or launch at most {fewer.value} threads.")
    )
    return Fault(cause, "this code", launch.threads_source == "source")


def _too_much_tensor_memory(fit: Fit) -> Fault | None:
    if (columns := fit.demand.tensor_columns) <= TENSOR_COLUMNS:
        return None
    cause = (
        f"a block takes {columns} columns of tensor memory, and an SM has {TENSOR_COLUMNS}. "
        f"Hold {columns - TENSOR_COLUMNS} fewer at once, as with a smaller tile."
    )
    return Fault(cause, "this GPU", False)


def _partial_cluster(fit: Fit) -> Fault | None:
    if fit.written is None or fit.cluster is None or fit.resources.bounds.blocksareclusters:
        return None
    for axis, blocks, unit in zip("xyz", fit.written.grid, fit.cluster, strict=True):
        if blocks and unit and blocks % unit:
            cause = (
                f"its grid is {fit.written.grid}, which is not whole clusters of {fit.cluster}. "
                f"Make {axis} a multiple of {unit}, such as {round_up(blocks, unit)}."
            )
            return Fault(cause, "any GPU", True)
    return None


def _grid_not_resident(fit: Fit) -> Fault | None:
    written, sm_count = fit.written, fit.gpu.sm_count
    if written is None or not written.is_cooperative or not sm_count or not fit.knows_its_block:
        return None
    # The most that could be resident. The carve-out is a wish, and blocks can wait for columns.
    registers = fit.result.registers.low if fit.exact else 0
    most = resident_blocks(
        fit.demand._replace(registers=registers, carveout=None, tensor_columns=0)
    )
    if not 0 < most * sm_count < (grid := fit.grid_blocks or 0):
        return None
    cause = (
        f"a cooperative launch needs all its {grid} blocks resident, and at most {most * sm_count} "
        f"are ({most} on each of {counted(sm_count, 'SM')}). Launch {most * sm_count} or fewer."
    )
    return Fault(cause, "this GPU", True)
