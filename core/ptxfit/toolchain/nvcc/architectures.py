"""The code that a build's flags put in its binary, and which of it a GPU would run."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ptxfit.hardware.gpus import Gpu, Target, parse_target
from ptxfit.toolchain.nvcc.flag_table import Reason

_NAME = re.compile(r"\b(sm|compute|lto)_([0-9]{2,3}[af]?)\b", re.IGNORECASE)
# These run only their own cubins, and no other GPU runs those.
_OF_TEGRA = (32, 53, 62, 72, 87, 101)


class Shipped(NamedTuple):
    target: Target
    written_for: Target
    """The target of the PTX that it is, or was assembled from."""
    is_ptx: bool
    """Whether the driver assembles it, when the program loads."""


class ArchitectureFlags:
    """Gathers `-arch`, `-code` and `-gencode`."""

    def __init__(self) -> None:
        self._generated: list[Shipped] = []
        self._arch: list[tuple[str, Target]] = []
        self._codes: list[tuple[str, Target]] = []

    @property
    def shipped(self) -> tuple[Shipped, ...]:
        alone = _shipped([*self._arch, *self._codes]) if self._arch else []
        return tuple(dict.fromkeys([*self._generated, *alone]))

    def take(self, name: str, value: str) -> Reason | None:
        """Keep a flag, or return why it is not followed."""
        pairs = ((kind.lower(), parse_target(number)) for kind, number in _NAME.findall(value))
        if not (named := [(kind, target) for kind, target in pairs if target]):
            return Reason.NO_ARCHITECTURE
        if name == "-arch":
            self._arch = named[:1]
        elif name == "-code":
            self._codes += named
        else:
            self._generated += _shipped(named)
        return Reason.LINK_TIME if any(kind == "lto" for kind, _ in named) else None


def code_for(gpu: Gpu, shipped: Sequence[Shipped]) -> Shipped | None:
    """Return what the driver would load: the newest cubin that runs there, or else the newest PTX.

    A GPU that is named by a target, such as sm_90 beside sm_90a, gets the code for just that.
    """
    if (own := gpu.target) is None:
        return None

    def runs(code: Shipped) -> bool:
        numbers = {code.target.number, own.number}
        is_of_its_family = len({each // 10 for each in numbers}) == 1
        is_of_its_family &= len(numbers) == 1 or numbers.isdisjoint(_OF_TEGRA)
        is_new_enough = gpu.runs(code.target) and (code.is_ptx or is_of_its_family)
        return is_new_enough and own.suffix in ("", code.target.suffix)

    def rank(code: Shipped) -> tuple[bool, bool, int, bool, bool, Target]:
        number, suffix = code.target
        is_named = gpu.name == str(code.target)
        return is_named, not code.is_ptx, number, suffix == "a", suffix == "f", code.written_for

    return max(filter(runs, shipped), key=rank, default=None)


def _shipped(named: list[tuple[str, Target]]) -> list[Shipped]:
    """The first is the architecture, and the others its codes. `sm_80` alone means both kinds."""
    (kind, first), *codes = named
    codes = codes or [(kind, first), ("compute", first)]
    return [Shipped(target, first, kind == "compute") for kind, target in codes]
