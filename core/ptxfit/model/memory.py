"""A kernel's accesses to memory under one block shape, and where the user wrote them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ptxfit.hardware.shapes import LARGEST_BLOCK, Shape
from ptxfit.memory.accesses import Access, Cost, Form, Remedies, Trace
from ptxfit.memory.kernel_code import KernelCode, code_of_kernel
from ptxfit.model.fit import Fit
from ptxfit.model.places import Mention, Places
from ptxfit.model.ptx import PtxFunction
from ptxfit.toolchain.jobs import FollowAddresses, JobResults

_MOST_SHAPES = 4
# In times the ideal cost.
_LEAST_CONFLICT, _LEAST_WASTE, _LEAST_WASTE_OF_A_STRIDE = 2, 4, 2


class KernelMemory(NamedTuple):
    fit: Fit
    block: Shape
    trace: Trace
    place_of: Callable[[Access], Mention | None]
    """Gives where the user wrote an access."""
    parameter_name: Callable[[int], str | None]
    """Gives what the user calls a parameter, by its index in the PTX."""
    layout_advice: str = ""
    """What to do about a conflict where the compiler, and not the user, lays shared memory out."""

    @property
    def axis_left_out(self) -> str | None:
        """An axis of the thread's index that the kernel reads, but a setting's block lacks."""
        if self.fit.result.launch.threads_source in ("reqntid", "source", "triton"):
            return None
        is_one_number = self.block[1:] == (1, 1)
        return min(self.trace.axes_read - {"x"}, default=None) if is_one_number else None


class CostlyAccess(NamedTuple):
    """What a finding on an access keeps for its hint, its hover and its fix."""

    label: str
    form: Form
    cost: Cost
    block: Shape
    remedies: Remedies | None


def badness_of_conflict(access: Access) -> float:
    """Return how bad its conflict is, or 0 if that is not worth telling."""
    return access.conflict if access.conflict >= _LEAST_CONFLICT else 0


def badness_of_waste(access: Access) -> float:
    """Lanes that each have a row of their own are told of even if they take half a sector."""
    shown, stride = access.shown, access.stride
    are_all_apart = shown and stride and stride.lanes_together == 1 and shown.least >= _LEAST_WASTE
    least = _LEAST_WASTE_OF_A_STRIDE if are_all_apart else _LEAST_WASTE
    return access.waste if access.waste >= least else 0


def shapes_of(fit: Fit) -> dict[Shape, Fit]:
    """Return the block shapes of a fit's launches. An axis is None where it is only assumed."""
    shapes: dict[Shape, Fit] = {}
    for each in (fit, *fit.of_all_launches):
        size = each.demand.threads if each.knows_its_block else None
        block = each.block or (Shape.of(size) if size else Shape())
        is_possible = 0 < (block.size or block.x or 1) <= LARGEST_BLOCK[0] and 0 not in block
        shapes.setdefault(block if is_possible else Shape(), each)
    known = {block: each for block, each in shapes.items() if block.shows_its_warps}
    return dict([*(known or shapes).items()][:_MOST_SHAPES])


def memory_of_ptx(
    kernel: PtxFunction, shapes: dict[Shape, Fit], places: Places, results: JobResults
) -> list[KernelMemory]:
    """Return what has been traced so far under these shapes. Raises NotYet if the caller waits."""
    callees = next(iter(shapes.values())).resources.callees
    definition, (code, owners) = kernel.definition, code_of_kernel(*kernel[:2], callees)
    jobs = [FollowAddresses(sum(map(len, code.pieces)), _traced, code, each) for each in shapes]
    results.want(jobs)

    def place_of(access: Access) -> Mention | None:
        return places.of_statement(owners[access.function], access.start, access.end)

    name_of = partial(places.parameter_name, definition)
    traces = zip(shapes.items(), map(results.peek, jobs), strict=True)
    return [KernelMemory(fit, block, own, place_of, name_of) for (block, fit), own in traces if own]


def _traced(code: KernelCode, block: Shape) -> Trace:
    from ptxfit.memory.tracing import trace  # Most kernels have no known block, and need none.

    return trace(code, block)
