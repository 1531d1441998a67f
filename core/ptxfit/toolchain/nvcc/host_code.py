"""What a file's host code does with its kernels, by its text or by the host compiler."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ptxfit.hardware.shapes import Shape


class Place(NamedTuple):
    file: str
    line: int


class KernelLaunch(NamedTuple):
    """One launch. A size is None where it is known only at run time."""

    kernel: str
    """The host's symbol for it, or its name as it is written."""
    places: tuple[Place, ...]
    """The launch itself, and then each call that leads to it."""
    grid: Shape
    block: Shape
    dynamic_shared: int | None
    cluster: Shape | None = None
    is_cooperative: bool = False
    carveout: int | None = None
    varies: bool = False
    """Whether it is one of several that the same code may make, as a loop or an `if` decides."""
    is_conditional: bool = False
    """Whether the code can succeed without making it."""
    only_through: str | None = None
    """The symbol of a function that makes this launch only if another file calls it."""

    def moved(self, now: Callable[[str, int], int]) -> "KernelLaunch":
        """Return the launch with each place at its present line."""
        return self._replace(places=tuple(Place(e.file, now(*e)) for e in self.places))

    @classmethod
    def from_json(cls, fields: list[object]) -> "KernelLaunch":
        stored = cls._make(fields)
        return stored._replace(
            places=tuple(Place(*each) for each in stored.places),
            grid=Shape(*stored.grid),
            block=Shape(*stored.block),
            cluster=stored.cluster and Shape(*stored.cluster),
        )


class SetAttribute(NamedTuple):
    """A call of `cudaFuncSetAttribute`."""

    kernel: str
    attribute: int | None
    value: int | None


class HostCode(NamedTuple):
    """The host compiler's answer."""

    launches: tuple[KernelLaunch, ...] = ()
    attributes: tuple[SetAttribute, ...] = ()
    handed_on: tuple[str, ...] = ()
    """The launched kernels whose address goes where it cannot be followed."""
    has_main: bool = False
    asks_the_device: bool = False
    """Whether it reads any of the GPU's properties."""
    trouble: str | None = None
    """Why there is no answer."""

    def moved(self, now: Callable[[str, int], int]) -> "HostCode":
        return self._replace(launches=tuple(each.moved(now) for each in self.launches))

    @classmethod
    def from_json(cls, fields: list[Any]) -> "HostCode":
        launches, attributes, handed_on, *rest = fields
        return cls(
            tuple(map(KernelLaunch.from_json, launches)),
            tuple(SetAttribute(*each) for each in attributes),
            tuple(handed_on),
            *rest,
        )
