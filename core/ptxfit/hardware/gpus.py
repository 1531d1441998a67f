"""From the names that people type to GPUs, and which targets a GPU runs."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ptxfit.hardware.architecture import Architecture
from ptxfit.hardware.card_names import capability_of, model_of
from ptxfit.hardware.devices import ARCHITECTURES, PRODUCTS
from ptxfit.wording import did_you_mean, quoted

NATIVE = "native"
"""On the command line, this name stands for the machine's own GPUs."""

_TARGET = re.compile(r"(?:sm|compute)?([0-9]{1,2})\.?([0-9])([af]?)")
_FIRST_WITH_SUFFIX = {"": 0, "a": 90, "f": 100}
_RENAMED = {101: 110}


class Target(NamedTuple):
    """`sm_90a` is (90, "a")."""

    number: int
    suffix: str = ""

    def __str__(self) -> str:
        return f"sm_{self.number}{self.suffix}"

    @property
    def names(self) -> tuple[str, ...]:
        """Its own, then the one that other versions of ptxas know it by."""
        other = (_RENAMED | {new: old for old, new in _RENAMED.items()}).get(self.number)
        return (str(self),) if other is None else (str(self), str(Target(other, self.suffix)))


@dataclass(frozen=True, slots=True)
class Gpu:
    name: str
    architecture: Architecture
    target: Target | None
    """None for a caller's own architecture that states no compute capability."""
    sm_count: int | None = None
    """None for an architecture, which many products share, and for a card of a known series."""

    def runs(self, code: Target) -> bool:
        if self.target is None:
            return True
        own, wanted = (_RENAMED.get(number, number) for number in (self.target.number, code.number))
        if code.suffix == "a":
            return own == wanted
        if code.suffix == "f":
            return own >= wanted and own // 10 == wanted // 10
        # ptxas orders sm_101 by its old number.
        return own >= code.number or own == wanted

    def builds_as(self, code: Target | None) -> Target | None:
        """The target that `code` is assembled for on this GPU."""
        if self.target is None or self.target.suffix or code is None:
            return self.target
        return Target(self.target.number, code.suffix)


def parse_target(text: str) -> Target | None:
    """Read `sm_90a`, `compute_90` or `9.0`, whether or not the table has it."""
    found = _TARGET.fullmatch(_fold(text))
    return Target(int(found[1] + found[2]), found[3]) if found else None


def gpu_of_target(target: Target) -> Gpu | None:
    architecture = ARCHITECTURES.get(f"sm_{target.number}")
    if architecture is None or target.number < _FIRST_WITH_SUFFIX[target.suffix]:
        return None
    return Gpu(str(target), architecture, target)


def find_gpu(gpu: object) -> Gpu:
    if isinstance(gpu, str):
        return _find_by_name(gpu)
    if isinstance(gpu, Architecture):
        return Gpu(gpu.name, gpu, parse_target(str(gpu.compute_capability)))
    raise ValueError(f"gpu must be a name such as 'H100' or an Architecture, not {gpu!r}")


@lru_cache(maxsize=256)
def _find_by_name(name: str) -> Gpu:
    target = parse_target(name)
    if target is not None and (gpu := gpu_of_target(target)) is not None:
        return gpu
    products = {known: each for each in PRODUCTS for known in (each.name, *each.short_names)}
    wanted = _fold(name).removeprefix("nvidia").removeprefix("geforce").removeprefix("tesla")
    by_folded_name, model = {_fold(each): each for each in products}, model_of(name)
    if known := by_folded_name.get(wanted) or by_folded_name.get(_fold(model)):
        arch, sm_count = products[known].arch, products[known].sm_count
        return Gpu(known, ARCHITECTURES[arch], parse_target(arch), sm_count)
    if (number := capability_of(model)) is not None:
        return Gpu(model, ARCHITECTURES[f"sm_{number}"], Target(number))
    if _fold(name) == NATIVE:
        raise ValueError(
            f"{NATIVE} works only on the command line, as --gpu {NATIVE}. Name the GPU."
        )
    # A near name can be another chip altogether, so say how to name any chip.
    advice = did_you_mean(name, [*products, *ARCHITECTURES], "")
    raise ValueError(
        f"unknown gpu {quoted(name)}. {advice}".rstrip()
        + " `ptxfit gpus` lists the names; for another card give its architecture, such as sm_86."
    )


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()
