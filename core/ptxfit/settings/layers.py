"""Settings from one place, and the order in which places override each other."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from ptxfit.settings.declaration import SETTINGS, Settings

Origin = Literal[
    "argument", "picker", "comment", "triton", "project", "source", "editor", "build", "guess"
]
"""The strongest first."""

_OF_ONE_LAUNCH = ("threads", "dynamic_shared")
_ADDED_UP = ("ignore", "enable")
_OVERRIDDEN = (*(e.attribute for e in SETTINGS if e.key not in _ADDED_UP), "tensor_columns")


class Layer(NamedTuple):
    origin: Origin
    settings: Settings
    is_for_one_kernel: bool = False
    match: str | None = None
    """The name or glob of the kernels that it is for."""


class Layers(NamedTuple):
    """What one file holds. Of layers with one origin, the earlier is the stronger."""

    layers: tuple[Layer, ...] = ()
    complaints: tuple[str, ...] = ()
    path: str | None = None


class ResolvedSettings(NamedTuple):
    """The settings in force for a kernel."""

    settings: Settings
    origins: tuple[tuple[str, Layer], ...]

    def layer_of(self, attribute: str) -> Layer | None:
        return next((layer for name, layer in self.origins if name == attribute), None)


def choose_for_the_file(layers: Iterable[Layer]) -> ResolvedSettings:
    return choose(tuple(layer for layer in layers if layer.match is None))


@lru_cache(maxsize=1024)
def choose(layers: tuple[Layer, ...]) -> ResolvedSettings:
    ranked = sorted(layers, key=lambda layer: get_args(Origin).index(layer.origin))
    # How one kernel is launched says more than a flag that covers them all.
    specific_first = sorted(ranked, key=lambda layer: not layer.is_for_one_kernel)
    origins: dict[str, Layer] = {}
    for attribute in _OVERRIDDEN:
        for layer in specific_first if attribute in _OF_ONE_LAUNCH else ranked:
            if getattr(layer.settings, attribute) is not None:
                origins[attribute] = layer
                break
    chosen = {name: getattr(layer.settings, name) for name, layer in origins.items()}
    ignore = enable = frozenset[str]()
    for layer in reversed(ranked):
        ignore = (ignore - layer.settings.enable) | layer.settings.ignore
        enable |= layer.settings.enable
    return ResolvedSettings(
        Settings(**chosen, ignore=ignore, enable=enable - ignore), tuple(origins.items())
    )
