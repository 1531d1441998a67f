"""What a baseline keeps of a file."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from ptxfit.hardware.architecture import warps_in
from ptxfit.model.fit import Fit
from ptxfit.registers.revision import ESTIMATOR

Accepted = Mapping[str, int]
"""How many findings there were of each kind."""

_NONE: Accepted = MappingProxyType({})


class Record(NamedTuple):
    """A kernel on one GPU. The names of the fields are those of the stored format."""

    gpu: str
    arch: str
    registers: int
    source: str
    tool: str | None
    """The ptxas or the estimator that gave the registers. Release 0.1.0 names no estimator."""
    blocks_per_sm: int | None
    spill_store_bytes: int | None
    """Both figures of spills include the callees'."""
    spill_load_bytes: int | None
    threads: int
    threads_source: str
    static_shared: int = 0
    dynamic_shared: int | None = 0
    dynamic_shared_source: str = "none"
    barriers: int = 0
    carveout: int | None = None
    is_debug: bool = False
    is_default_gpu: bool = False
    """Whether no setting named the GPU."""
    accepted: Accepted = _NONE

    @property
    def kind(self) -> str:
        """The source and the type of build. Only figures of one kind are compared."""
        return f"{self.source} (debug build)" if self.is_debug else self.source

    def differs_in_estimator(self, other: "Record") -> bool:
        return self.source == "estimated" and self.kind == other.kind and self.tool != other.tool

    @property
    def mark(self) -> str:
        """What to put before a figure that rests on its registers."""
        return "~" if self.source == "estimated" else ""

    @property
    def shared(self) -> int:
        return self.static_shared + (self.dynamic_shared or 0)

    @property
    def resident_warps(self) -> int:
        return (self.blocks_per_sm or 0) * warps_in(self.threads)

    @property
    def figures(self) -> tuple[int, ...]:
        spills = self.spill_store_bytes or 0, self.spill_load_bytes or 0
        return self.threads, self.shared, self.registers, *spills, self.blocks_per_sm or 0


class FileRecords(NamedTuple):
    kernels: Mapping[str, list[Record]] = MappingProxyType({})
    """The records by stable name. Namesakes, as from two builds, have one each."""
    accepted: Accepted = _NONE
    """The findings that are of no kernel."""


def record_of(fit: Fit) -> Record:
    result, launch, exact = fit.result, fit.result.launch, fit.exact
    # In a debug build ptxas counts the registers that every call saves as spills.
    spills = None if result.spill_store_bytes is None or fit.resources.is_debug else exact
    estimator = ESTIMATOR if result.registers.source == "estimated" else None
    return Record(
        gpu=result.gpu,
        arch=fit.gpu.architecture.name,
        registers=result.registers.count,
        source=result.registers.source,
        tool=estimator if exact is None else exact.tool,
        blocks_per_sm=None if result.occupancy is None else result.occupancy.blocks_per_sm,
        spill_store_bytes=None if spills is None else spills.spilled,
        spill_load_bytes=None if spills is None else spills.reloaded,
        threads=launch.threads,
        threads_source=launch.threads_source,
        static_shared=result.static_shared,
        dynamic_shared=launch.dynamic_shared,
        dynamic_shared_source=launch.dynamic_shared_source,
        barriers=result.barriers,
        carveout=fit.demand.carveout,
        is_debug=fit.resources.is_debug,
        is_default_gpu=fit.gpu_source in ("target", "assumed", "guess"),
    )
