"""Which GPUs a module is fitted to."""

from typing import Literal, NamedTuple

from ptxfit.hardware.gpus import Gpu, Target, find_gpu, gpu_of_target, parse_target
from ptxfit.settings.layers import Origin, ResolvedSettings
from ptxfit.syntax.program import Unit

GpuSource = Origin | Literal["target", "assumed"]

ASSUMED_GPU = "sm_80"


class GpuChoice(NamedTuple):
    code: Target | None
    """The module's `.target`."""
    source: GpuSource
    able: tuple[Gpu, ...]
    unable: tuple[Gpu, ...] = ()
    """Named, but they cannot run the module. With no `able` either, its target is unknown."""


def choose_gpus(unit: Unit, chosen: ResolvedSettings) -> GpuChoice:
    code = parse_target(unit.target.name) if unit.target else None
    if (layer := chosen.layer_of("gpus")) is not None:
        named = layer.settings.gpus or ()
        able = tuple(gpu for gpu in named if code is None or gpu.runs(code))
        return GpuChoice(code, layer.origin, able, tuple(gpu for gpu in named if gpu not in able))
    if code is not None and (own := gpu_of_target(code)) is not None:
        return GpuChoice(code, "target", (own,))
    assumed = find_gpu(ASSUMED_GPU)
    return GpuChoice(code, "assumed", (assumed,) if code is None or assumed.runs(code) else ())
