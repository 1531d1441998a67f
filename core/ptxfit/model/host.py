"""What a program's host code does with one kernel."""

from typing import NamedTuple

from ptxfit.toolchain.nvcc.host_code import KernelLaunch


class HostUse(NamedTuple):
    launches: tuple[KernelLaunch, ...] = ()
    """The first place of each is the line to show for it."""
    is_certain: bool = True
    """Whether the launches are surely this kernel's, and those of the present text."""
    is_pending: bool = False
    """Whether the host compiler has yet to answer."""
    opt_ins: tuple[int | None, ...] = ()
    """The dynamic shared memory that the host allows it. None stands for a run-time size."""
    allows_large_clusters: bool = False
    carveout: int | None = None
    sees_all_attributes: bool = False
    """Whether no other code can call `cudaFuncSetAttribute` on it."""
    is_a_program: bool = False
    """Whether the file has `main`, so that no other file decides what it launches."""
    asks_the_device: bool = False
    has_alternatives: bool = False
    """Whether the kernel or its template has other launches to choose from."""
    bounds_may_vary: bool = False
    """Whether its `__launch_bounds__` may depend on the GPU."""
    is_tuned_by_gpu: bool = False
    """Whether it is a library's, as CUB's are, which has a launch to match each GPU's bound."""


NO_HOST = HostUse()
