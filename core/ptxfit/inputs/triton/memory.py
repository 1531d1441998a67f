"""A variant's accesses to memory, from the PTX in its cache entry, at its lines of Python."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ptxfit.files import decode, stamp_of
from ptxfit.findings import Span, Unavailable
from ptxfit.hardware.shapes import Shape
from ptxfit.inputs.triton.entry_files import read_entry
from ptxfit.inputs.triton.ir import Argument
from ptxfit.inputs.triton.listing import ReadVariantsPtx
from ptxfit.memory.accesses import Access, Trace
from ptxfit.memory.kernel_code import code_of_kernel
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, KernelSource
from ptxfit.model.memory import KernelMemory
from ptxfit.model.places import Mention
from ptxfit.model.ptx import SourceLine
from ptxfit.syntax.program import program_of
from ptxfit.syntax.source_lines import source_files
from ptxfit.toolchain.jobs import FollowAddresses, JobResults

HAS_NO_PTX = (
    "The cache has only this kernel's cubin. For its PTX, compile it into an empty cache without "
    "TRITON_STORE_BINARY_ONLY."
)
_NOT_EDITABLE = "Triton chooses a kernel's bounds and block size. Change num_warps or maxnreg."
_LAYOUT_ADVICE = "Triton chose this layout. Another tile shape or num_warps may avoid it."


class _TracedEntry(NamedTuple):
    trace: Trace
    files: Mapping[int, str]
    """The source files, by their numbers in the PTX."""
    lines: Mapping[tuple[str, int], int]
    """The line of PTX of each access that has none in a source file, by its function and start."""

    @property
    def costly(self) -> Sequence[Access]:
        return self.trace.costly


class TritonSource(KernelSource):
    def __init__(self, arguments: Sequence[Argument] = ()) -> None:
        """`arguments` are the kernel's in Triton's IR."""
        super().__init__(_NOT_EDITABLE)
        self._arguments = arguments

    def memory(
        self, kernel: AnalyzedKernel, shapes: dict[Shape, Fit], results: JobResults
    ) -> list[KernelMemory] | Unavailable:
        if (variant := kernel.variant) is None or not variant.path.endswith(".ptx"):
            return Unavailable(HAS_NO_PTX)
        (block, fit), size = next(iter(shapes.items())), stamp_of(variant.path).size
        job = FollowAddresses(size, _traced, variant.path, variant.written, kernel.name, block)
        results.want([job])
        if (traced := results.peek(job)) is None:
            return []

        def place_of(access: Access) -> Mention:
            if access.line is None or (file := traced.files.get(access.line.file)) is None:
                at = SourceLine(variant.path, traced.lines[access.function, access.start])
            else:
                at = variant.line_now(SourceLine(file, access.line.line))
            return Mention(Span(at.line, 1, at.line, 1), file=at.file)

        return [KernelMemory(fit, block, traced.trace, place_of, self._name_of, _LAYOUT_ADVICE)]

    def with_ptx(self, kernel: AnalyzedKernel, results: JobResults) -> AnalyzedKernel:
        if kernel.ptx is not None or (variant := kernel.variant) is None:
            return kernel
        job = ReadVariantsPtx(variant.path, variant.written, kernel.name)
        return kernel._replace(ptx=results.need(job))

    def _name_of(self, index: int) -> str | None:
        """A descriptor becomes several parameters, and older versions only number them."""
        own = self._arguments[: index + 1]
        if len(own) <= index or any("tensordesc" in each.type for each in own):
            return None
        return None if own[index].name == f"arg{index}" else own[index].name


def _traced(path: str, written: int, name: str, block: Shape) -> _TracedEntry:
    """`written` is only for the job's key."""
    from ptxfit.memory.tracing import trace  # Only the job's own process needs it.

    program = program_of(decode(read_entry(path) or b""))
    if (kernel := next((e for e in program.kernels if e.function.name == name), None)) is None:
        return _TracedEntry(Trace(()), {}, {})
    others = (each.function for each in program.definitions if not each.function.is_kernel)
    code, owners = code_of_kernel(kernel, program, tuple(each.name for each in others))
    # Triton lays shared memory out, so the user could apply no remedy.
    traced = trace(code, block)._replace(remedies=())
    files = dict(source_files(kernel.unit))
    places = (
        (each.function, each.start)
        for each in traced.accesses
        if each.line is None or each.line.file not in files
    )
    lines = {(owner, start): owners[owner].placed.line_of(start) for owner, start in places}
    return _TracedEntry(traced, files, lines)
