"""One of the builds that a JIT compiler has made of a kernel."""

from dataclasses import dataclass
from typing import NamedTuple

from ptxfit.findings import Finding, Span
from ptxfit.model.ptx import SourceLine


@dataclass(frozen=True, slots=True)
class Compilation:
    """What Triton records of a variant. The JSON has these fields."""

    source: SourceLine | None
    num_warps: int | None
    num_stages: int | None
    is_stale: bool


class Variant(NamedTuple):
    """One of the builds that a JIT compiler has made of a kernel."""

    path: str
    """The path of its PTX, in the compiler's cache."""
    name_span: Span
    written: int
    """When it was compiled, in nanoseconds."""
    compilation: Compilation
    findings: tuple[Finding, ...]
    definition: SourceLine | None = None
    """The kernel's `def`, in the source file as that is named now."""
    older_left_out: int = 0

    @property
    def configuration(self) -> str:
        """What follows the kernel's name in a baseline."""
        own = self.compilation
        return f"(num_warps={own.num_warps}, num_stages={own.num_stages})"
