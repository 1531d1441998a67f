"""The block size and dynamic shared memory, which PTX mostly does not hold, with their sources."""

from dataclasses import dataclass
from typing import Literal

from ptxfit.hardware.architecture import Architecture
from ptxfit.model.resources import Resources
from ptxfit.settings.layers import Layer, Origin, ResolvedSettings
from ptxfit.syntax.tree import Bounds
from ptxfit.toolchain.nvcc.host_code import KernelLaunch

LaunchSource = Origin | Literal["reqntid", "maxntid", "assumed", "unknown", "none"]

_ASSUMED_THREADS = 256


@dataclass(frozen=True, slots=True)
class Launch:
    threads: int
    threads_source: LaunchSource
    dynamic_shared: int | None
    """None where the kernel uses some and nothing says how much."""
    dynamic_shared_source: LaunchSource


def launch_of(
    resources: Resources, chosen: ResolvedSettings, sm: Architecture, written: KernelLaunch | None
) -> Launch:
    """`written` is one of the kernel's launches in the source, if it has any."""
    threads = _threads(resources.bounds, chosen, sm, written and written.block.size)
    layer, shared = chosen.layer_of("dynamic_shared"), written and written.dynamic_shared
    is_written = shared is not None and (shared > 0 or resources.uses_dynamic_shared)
    if is_written and not _overrules_a_launch(layer):
        return Launch(*threads, shared, "source")
    if layer is not None:
        return Launch(*threads, layer.settings.dynamic_shared, layer.origin)
    if resources.uses_dynamic_shared:
        return Launch(*threads, None, "unknown")
    return Launch(*threads, 0, "none")


def carveout_of(
    resources: Resources, chosen: ResolvedSettings, written: KernelLaunch | None
) -> tuple[int | None, Origin | None]:
    """Return the percentage of shared memory that the kernel prefers, and who says so."""
    if (layer := chosen.layer_of("carveout")) is not None:
        return layer.settings.carveout, layer.origin
    own = written.carveout if written else None
    own = resources.host.carveout if own is None else own
    return own, None if own is None else "source"


def _overrules_a_launch(layer: Layer | None) -> bool:
    """A setting for all kernels is a wish; one for this kernel is how it is launched."""
    return layer is not None and layer.is_for_one_kernel


def _threads(
    bounds: Bounds, chosen: ResolvedSettings, sm: Architecture, written: int | None
) -> tuple[int, LaunchSource]:
    if bounds.reqntid is not None:
        return bounds.reqntid, "reqntid"
    layer = chosen.layer_of("threads")
    if written and not _overrules_a_launch(layer):
        return written, "source"
    if layer is not None and (threads := layer.settings.threads) is not None:
        is_capped = not layer.is_for_one_kernel and threads > (bounds.maxntid or threads)
        if not is_capped:
            return threads, layer.origin
    if bounds.maxntid is not None:
        return min(bounds.maxntid, sm.threads_per_block), "maxntid"
    return min(_ASSUMED_THREADS, sm.threads_per_block), "assumed"
