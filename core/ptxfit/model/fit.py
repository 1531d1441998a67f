"""How one kernel fits one GPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ptxfit.hardware.gpus import Gpu
from ptxfit.hardware.limits import Demand
from ptxfit.hardware.occupancy import Occupancy, occupancy_of
from ptxfit.hardware.shapes import Shape
from ptxfit.model.exact import Exact
from ptxfit.model.gpu_choice import GpuChoice, GpuSource
from ptxfit.model.launch import Launch, carveout_of, launch_of
from ptxfit.model.resources import Resources
from ptxfit.model.terms import Terms
from ptxfit.registers.cap import Cap, register_cap
from ptxfit.registers.estimate import Registers, estimate, shifted
from ptxfit.settings.layers import ResolvedSettings
from ptxfit.toolchain.nvcc.host_code import KernelLaunch

DEFAULT_TARGET_OCCUPANCY = 0.5
_FIRST_WITH_TENSOR_MEMORY = 100


@dataclass(frozen=True, slots=True)
class Result:
    """A kernel's figures on one GPU."""

    gpu: str
    arch: str
    registers: Registers
    static_shared: int
    barriers: int
    stack_bytes: int | None
    """Only ptxas knows this and the spills; None without it."""
    spill_store_bytes: int | None
    spill_load_bytes: int | None
    launch: Launch
    occupancy: Occupancy | None
    """None when a declared count is over the hardware's limit."""
    callee_spill_store_bytes: int | None = None
    """The spill stores of the functions that it calls, which its own figure leaves out."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A result, with the inputs that rules and explanations need."""

    result: Result
    resources: Resources
    chosen: ResolvedSettings
    gpu: Gpu
    gpu_source: GpuSource
    cap: Cap
    demand: Demand
    """The launch, on an architecture that takes no block larger than the kernel's `.maxntid`."""
    exact: Exact | None
    terms: Terms
    written: KernelLaunch | None = None
    """The launch in the source that it is for."""
    of_all_launches: tuple["Fit", ...] = ()
    """Where the kernel has several launches, a fit for each. This one is the worst of them."""

    @property
    def per_launch(self) -> tuple["Fit", ...]:
        return self.of_all_launches or (self,)

    @property
    def launched_at(self) -> tuple[tuple[str, int], ...]:
        """The file and line to show for its launch, and then those of other calls on the way."""
        return self.written.places if self.written else ()

    @property
    def needs_its_blocks(self) -> bool:
        """Whether a launch is cooperative, and so may fail if fewer blocks are resident."""
        return any(each.written and each.written.is_cooperative for each in self.per_launch)

    @property
    def with_other_blocks(self) -> list["Fit"]:
        """The fits for the other block sizes that its launch chooses among."""
        if self.written is None or not self.written.varies:
            return []
        alike = (each for each in self.per_launch if each.launched_at[:1] == self.launched_at[:1])
        return [each for each in alike if each.demand.threads != self.demand.threads]

    @property
    def grid_blocks(self) -> int | None:
        size = self.written.grid.size if self.written else None
        counts_clusters = self.resources.bounds.blocksareclusters
        return size * self.cluster_size if size and counts_clusters and self.cluster else size

    @property
    def knows_its_block(self) -> bool:
        """Whether its block size is more than an assumption or a bound."""
        return self.result.launch.threads_source not in ("assumed", "maxntid")

    @property
    def knows_every_limit(self) -> bool:
        """Whether a number of blocks that is worked out for it can be promised."""
        occupancy = self.result.occupancy
        is_assumed = self.result.launch.threads_source == "assumed"
        return occupancy is not None and not occupancy.upper_bound and not is_assumed

    @property
    def ratio(self) -> float:
        """Its occupancy, or -1 where a declared count leaves it none."""
        return self.result.occupancy.ratio if self.result.occupancy else -1

    @property
    def block(self) -> Shape | None:
        """The axes of its block, as far as the source of its size gives any."""
        source, layer = self.result.launch.threads_source, self.chosen.layer_of("threads")
        if source == "reqntid":
            return self.resources.bounds.block
        if layer is not None and source == layer.origin:
            return layer.settings.block
        return self.written and self.written.block

    @property
    def cluster(self) -> Shape | None:
        return self.resources.bounds.cluster or (self.written and self.written.cluster)

    @property
    def cluster_size(self) -> int:
        """The blocks of a cluster, or 0 if it has none of a known size."""
        return (self.cluster and self.cluster.size) or 0

    @property
    def spilled(self) -> int:
        return self.exact.spilled if self.exact else 0

    @property
    def target_occupancy(self) -> float:
        target = self.chosen.settings.target_occupancy
        return DEFAULT_TARGET_OCCUPANCY if target is None else target

    @cached_property
    def badness(self) -> tuple[float, int, int]:
        return -self.ratio, self.spilled, self.result.registers.count

    @cached_property
    def shift(self) -> int:
        """How far its registers are above the plain estimate."""
        return self.result.registers.count - _estimate(self.resources, self.gpu, self.cap).count

    @property
    def shares_out_registers(self) -> bool:
        """Whether its warps trade registers by `setmaxnreg`, so that it takes its whole cap."""
        is_honoured = self.cap.is_fixed if self.exact is None else not self.exact.drops_setmaxnreg
        return self.resources.setmaxnreg is not None and is_honoured

    @property
    def can_take_maxnreg(self) -> bool:
        """nvcc refuses `__maxnreg__` beside `__launch_bounds__`, although PTX may have both."""
        return not self.terms.is_source or self.resources.bounds.maxntid is None

    def meets_target(self, occupancy: Occupancy) -> bool:
        return occupancy.ratio >= self.target_occupancy

    def occupancy_with(self, registers: int, threads: int | None = None) -> Occupancy:
        threads = threads or self.demand.threads
        return occupancy_of(self.demand._replace(registers=registers, threads=threads))


@lru_cache(maxsize=512)
def fit_of(
    resources: Resources,
    chosen: ResolvedSettings,
    gpu: Gpu,
    choice: GpuChoice,
    terms: Terms,
    exact: Exact | None,
    shift: int = 0,
) -> Fit:
    """Fit a kernel's worst launch to a GPU. With no `exact` figures, `shift` moves its estimate."""
    sm, settings = gpu.architecture, chosen.settings
    cap = register_cap(sm, resources.bounds, settings.maxrregcount)
    static_shared, barriers, frame = resources.static_shared, resources.barriers, None
    if exact is not None:
        count, frame = exact.figures.registers, exact.figures.frame
        static_shared = static_shared if exact.figures.shared is None else exact.figures.shared
        barriers = barriers if exact.figures.barriers is None else exact.figures.barriers
        is_open = exact.is_doubted or exact.missing_callee is not None
        most = max(cap.registers, count) if is_open else count
        registers = Registers(count, "ptxas", 1 if exact.is_doubted else count, most)
    elif settings.register_source == "declared":
        count = resources.declared.registers
        registers = Registers(count, "declared", count, count)
    else:
        registers = shifted(_estimate(resources, gpu, cap), shift, cap)
    built_as = (exact and exact.target) or gpu.builds_as(choice.code)
    # Only an `a` target may declare more than a block gets without opting in.
    is_specific = built_as is not None and built_as.suffix == "a"
    maxntid = None if resources.bounds.reqntid else resources.bounds.maxntid
    if maxntid is not None and maxntid < sm.threads_per_block:
        sm = replace(sm, threads_per_block=maxntid)
    columns = settings.tensor_columns or resources.tensor_columns
    has_tensor_memory = gpu.target is None or gpu.target.number >= _FIRST_WITH_TENSOR_MEMORY
    is_possible = registers.count <= sm.registers_per_thread
    spills = None if exact is not None and exact.figures.hides_spills else frame
    hides_stack = exact is not None and exact.figures.hides_stack

    def fit_for(written: KernelLaunch | None) -> Fit:
        launch = launch_of(resources, chosen, gpu.architecture, written)
        demand = Demand(
            sm,
            launch.threads,
            registers.count,
            static_shared + (launch.dynamic_shared or 0),
            barriers,
            carveout_of(resources, chosen, written)[0],
            shared_opt_in=is_specific or static_shared <= sm.shared_per_block,
            tensor_columns=columns if has_tensor_memory else 0,
        )
        upper_bound = launch.dynamic_shared is None or resources.clusters or resources.tensor_memory
        upper_bound |= demand.tensor_columns > 0 or bool(written and written.cluster)
        upper_bound |= exact is not None and exact.missing_callee is not None
        result = Result(
            gpu=gpu.name,
            arch=sm.name if built_as is None else str(built_as),
            registers=registers,
            static_shared=static_shared,
            barriers=barriers,
            stack_bytes=None if frame is None or hides_stack else frame.stack,
            spill_store_bytes=None if spills is None else spills.spill_stores,
            spill_load_bytes=None if spills is None else spills.spill_loads,
            launch=launch,
            occupancy=occupancy_of(demand, upper_bound) if is_possible else None,
            callee_spill_store_bytes=None if exact is None else exact.spilled_by_callees,
        )
        return Fit(
            result, resources, chosen, gpu, choice.source, cap, demand, exact, terms, written
        )

    return _worst_of(tuple(map(fit_for, _launches_under(resources))) or (fit_for(None),))


def _worst_of(fits: tuple[Fit, ...]) -> Fit:
    if len(fits) == 1:
        return fits[0]
    # A launch of an unknown block size can be the worst only by its shared memory.
    sized = [each for each in fits if each.written and each.written.block.size]
    most_shared = max((each.demand.shared for each in sized), default=-1)
    candidates = [*sized, *(each for each in fits if each.demand.shared > most_shared)]
    worst = max(
        candidates, key=lambda e: (e.badness, e in sized, e.demand.threads, e.demand.shared)
    )
    result = worst.result
    if result.occupancy and any(each.result.launch.dynamic_shared is None for each in fits):
        result = replace(result, occupancy=replace(result.occupancy, upper_bound=True))
    return replace(worst, result=result, of_all_launches=fits)


def _launches_under(resources: Resources) -> Sequence[KernelLaunch]:
    """Leave out the launches that the host evidently keeps for a GPU with another bound."""
    host, most = resources.host, resources.bounds.maxntid
    if not (host.bounds_may_vary and most and any(e.block.size == most for e in host.launches)):
        return host.launches
    if host.is_tuned_by_gpu:
        return [each for each in host.launches if each.block.size == most]
    return [e for e in host.launches if not e.is_conditional or (e.block.size or 0) <= most]


def _estimate(resources: Resources, gpu: Gpu, cap: Cap) -> Registers:
    assert resources.usage is not None, "A kernel without PTX has exact figures."
    return estimate(resources.usage, gpu, resources.bounds, cap, resources.setmaxnreg)
