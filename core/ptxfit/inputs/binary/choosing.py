"""Which code of each module a GPU gets, as the driver would choose it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.hardware.gpus import Gpu, gpu_of_target
from ptxfit.inputs.built import shipped_for
from ptxfit.toolchain.binaries.fatbin import Image, Module
from ptxfit.toolchain.binaries.jobs import Code

_OLDEST_AFTER_KEPLER = 50


class Choice(NamedTuple):
    served: list[tuple[Gpu, Code]]
    unserved: dict[Gpu, list[Module]]
    """The modules that have nothing for a GPU that was named."""


def choose_code(modules: Sequence[Module], named: Sequence[Gpu], takes_own: bool) -> Choice:
    """Choose for the named GPUs and, with `takes_own`, for those that each module was built for."""
    choice = Choice([], {})
    for module in modules:
        images = {each.shipped: each for each in reversed(module) if each.kind != "link-time"}
        for gpu in dict.fromkeys([*named, *(_own_gpus(module) if takes_own else ())]):
            if (shipped := shipped_for(gpu, list(images))) is not None:
                target = gpu.builds_as(shipped.target) if shipped.is_ptx else shipped.target
                choice.served.append((gpu, Code(images[shipped], target or shipped.target)))
            elif images:
                choice.unserved.setdefault(gpu, []).append(module)
    return choice


def smallest_cubin(module: Module) -> Image | None:
    cubins = (each for each in module if each.kind == "cubin")
    return min(cubins, key=lambda each: (is_of_kepler(each), each.size), default=None)


def is_of_kepler(image: Image) -> bool:
    """Return whether it is code that cuobjdump no longer unpacks, since CUDA 12."""
    return image.target.number < _OLDEST_AFTER_KEPLER


def _own_gpus(module: Module) -> Iterator[Gpu]:
    """PTX beside cubins is for GPUs to come, and slow to assemble, so it counts only alone."""
    kind = "ptx" if smallest_cubin(module) is None else "cubin"
    targets = sorted({each.target for each in module if each.kind == kind})
    return filter(None, map(gpu_of_target, targets))
