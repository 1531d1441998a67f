"""The block size and dynamic shared memory, which PTX mostly does not hold, with their sources."""

from dataclasses import dataclass
from typing import Literal

from ptxfit.hardware.architecture import Architecture
from ptxfit.model.resources import Resources
from ptxfit.settings.layers import Origin, ResolvedSettings
from ptxfit.syntax.tree import Bounds

LaunchSource = Origin | Literal["reqntid", "maxntid", "assumed", "unknown", "none"]

_ASSUMED_THREADS = 256


@dataclass(frozen=True, slots=True)
class Launch:
    threads: int
    threads_source: LaunchSource
    dynamic_shared: int | None
    """None where the kernel uses some and nothing says how much."""
    dynamic_shared_source: LaunchSource


def launch_of(resources: Resources, chosen: ResolvedSettings, sm: Architecture) -> Launch:
    threads = _threads(resources.bounds, chosen, sm)
    if (layer := chosen.layer_of("dynamic_shared")) is not None:
        return Launch(*threads, layer.settings.dynamic_shared, layer.origin)
    if resources.uses_dynamic_shared:
        return Launch(*threads, None, "unknown")
    return Launch(*threads, 0, "none")


def _threads(
    bounds: Bounds, chosen: ResolvedSettings, sm: Architecture
) -> tuple[int, LaunchSource]:
    if bounds.reqntid is not None:
        return bounds.reqntid, "reqntid"
    layer = chosen.layer_of("threads")
    if layer is not None and (threads := layer.settings.threads) is not None:
        # A size for all kernels is a wish; one for this kernel is how it is launched.
        is_capped = not layer.is_for_one_kernel and threads > (bounds.maxntid or threads)
        if not is_capped:
            return threads, layer.origin
    if bounds.maxntid is not None:
        return min(bounds.maxntid, sm.threads_per_block), "maxntid"
    return min(_ASSUMED_THREADS, sm.threads_per_block), "assumed"
