"""One of the builds that a JIT compiler has made of a kernel."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from ptxfit.findings import Finding, Span
from ptxfit.model.ptx import SourceLine
from ptxfit.wording import counted

Constant = int | str


@dataclass(frozen=True, slots=True)
class Compilation:
    """What Triton records of a variant. The JSON has these fields."""

    source: SourceLine | None
    num_warps: int | None
    num_stages: int | None
    is_stale: bool
    constants: dict[str, Constant] = field(default_factory=dict, hash=False)
    """The values of those `tl.constexpr` arguments that are known."""


_CONFIGURATION = "(num_warps="


class Trait(NamedTuple):
    """Something that tells a variant from the others, such as a tile's size. Both can be shown."""

    heading: str
    value: str


class Variant(NamedTuple):
    """One of the builds that a JIT compiler has made of a kernel."""

    path: str
    """The path of its PTX in the compiler's cache, or of its cubin if it has no PTX."""
    name_span: Span
    written: int
    """When it was compiled, in nanoseconds."""
    compilation: Compilation
    findings: tuple[Finding, ...]
    definition: SourceLine | None = None
    """The kernel's `def`, in the source file as that is named now."""
    older_left_out: int = 0
    traits: tuple[Trait, ...] = ()
    """A kernel's variants all have the same headings."""
    is_of_a_copy: bool = False
    """Whether it was compiled from Inductor's copy of the user's function."""

    @property
    def name(self) -> str:
        """Such as `TILE=128, 8 warps, 3 stages`."""
        own = self.compilation
        counts = (own.num_warps, "warp"), (own.num_stages, "stage")
        words = (counted(number, noun) for number, noun in counts if number is not None)
        return ", ".join([*(f"{heading}={value}" for heading, value in self.traits), *words])

    def line_now(self, compiled: SourceLine) -> SourceLine:
        """Return where a line that its code records is now, as its file may be a copy or moved."""
        then, now = self.compilation.source, self.definition
        if then is None or now is None or compiled.file != then.file:
            return compiled
        return SourceLine(now.file, compiled.line + now.line - then.line)

    @property
    def entry(self) -> str:
        """The name of its folder."""
        return os.path.basename(os.path.dirname(self.path))

    @property
    def cache(self) -> str:
        return os.path.dirname(os.path.dirname(self.path))

    @property
    def is_in_inductors_cache(self) -> bool:
        above, device = os.path.split(self.cache)
        return os.path.basename(above) == "triton" and device.isdigit()

    @property
    def configuration(self) -> str:
        """What follows the kernel's name in a baseline."""
        own = self.compilation
        return f"{_CONFIGURATION}{own.num_warps}, num_stages={own.num_stages})"


def is_of_a_variant(recorded_name: str) -> bool:
    """Return whether a name in a baseline ends in a variant's `configuration`."""
    return _CONFIGURATION in recorded_name
