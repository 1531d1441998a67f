"""A kernel's machine code on one GPU, by the lines of its file."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

from ptxfit.findings import Span, Unavailable
from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Gpu, Target
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.origins import InPtx, InSource, Origins
from ptxfit.model.ptx import Build, SourceLine
from ptxfit.model.routine import Routine
from ptxfit.sass.listing import Instruction, Listing
from ptxfit.sass.spills import NO_SPILL, Spill
from ptxfit.syntax.program import Definition
from ptxfit.toolchain.disassemble import Disassemble, Disassembly, not_built
from ptxfit.toolchain.jobs import Job, JobResults

_NAMED = re.compile(r"`\(([^()]++)\)|@(?:lo|hi)\(([^()]++)\)")
_PAST_THE_END = 2**62
# About 25,000 lines. Five times that takes the tools minutes and a gigabyte.
_LARGEST_UNASKED = 1_000_000


class Line(NamedTuple):
    """What one line of PTX became."""

    instructions: tuple[Instruction, ...]
    live: int | None
    """The most registers that are live at any of them."""
    spill: Spill
    conflicts: tuple[Instruction, ...]

    @staticmethod
    def of(instructions: Iterable[Instruction]) -> "Line":
        own = tuple(instructions)
        return Line(
            own,
            max((each.live for each in own if each.live is not None), default=None),
            reduce(Spill.plus, (each.spill for each in own), NO_SPILL),
            tuple(each for each in own if each.lost_cycles),
        )


class Fullest(NamedTuple):
    line: int
    live: int
    instruction: Instruction


class _Index(NamedTuple):
    """All that holds wherever the kernel stands in its file. Numbers are the excerpt's lines."""

    whole: Line
    lines: dict[int, Line]
    numbers: list[int]
    peak: Instruction | None
    is_recounted: bool


class MachineCode:
    """A kernel's machine code, with that of the functions that it calls.

    Its lines are those of its PTX, or in a binary those of the file of source that defines it.
    """

    def __init__(
        self,
        kernel: AnalyzedKernel,
        gpu: Gpu,
        target: Target,
        disassembly: Disassembly,
        origins: Origins,
    ) -> None:
        self.kernel, self.gpu, self.target = kernel, gpu, target
        self.listing, self.ptxas = disassembly
        self._origins = origins
        self._index = _index_of(self.listing, kernel.name, kernel.resources.callees)

    @property
    def whole(self) -> Line:
        """All of its instructions, in their order."""
        return self._index.whole

    @property
    def peak(self) -> Instruction | None:
        """The instruction with the most live registers that has the first line.

        None if there are no counts.
        """
        return self._index.peak

    @property
    def is_recounted(self) -> bool:
        """Whether calls make any count differ from nvdisasm's own."""
        return self._index.is_recounted

    def function_of(self, instruction: Instruction) -> Routine:
        """Return the machine code of the function that has the instruction."""
        return _routine_of(self.listing, instruction.section, instruction.function)

    def loop_around(self, instruction: Instruction) -> int | None:
        """Return the index of the head of the innermost loop around it, in its own function."""
        routine = self.function_of(instruction)
        return routine.loops.get(routine.index_of(instruction))

    def span_of(self, instruction: Instruction) -> Span | None:
        return None if instruction.line is None else self._origins.span_of(instruction.line)

    def offsets_of(self, instruction: Instruction, function: Definition) -> tuple[int, int] | None:
        """Return where its line of PTX stands in the function's piece, if it is that function's."""
        found = None if instruction.line is None else self._origins.place_of(instruction.line)
        if found is None or found[0] != function.placed:
            return None
        _, start, end = found
        return (
            (start, end)
            if start < function.function.end and end > function.function.start
            else None
        )

    def line_of(self, instruction: Instruction) -> int | None:
        span = self.span_of(instruction)
        return span and span.line

    def text_of(self, instruction: Instruction) -> str:
        """Return the text of the instruction's line."""
        return "" if instruction.line is None else self._origins.text_of(instruction.line)

    def source_of(self, instruction: Instruction) -> SourceLine | None:
        return None if instruction.line is None else self._origins.source_of(instruction.line)

    def lines(
        self, wanted: range | None = None, keep: Callable[[Line], object] = bool
    ) -> dict[int, Line]:
        """Return the lines that became any instruction, in order."""
        found: dict[int, Line] = {}
        for number in self._numbers_in(wanted):
            if keep(own := self._index.lines[number]):
                if (line := self._file_line(number)) in found:  # Two functions can share a line.
                    own = Line.of(found[line].instructions + own.instructions)
                found[line] = own
        return found

    def live_by_line(self, wanted: range | None = None) -> dict[int, int]:
        return {at: line.live for at, line in self.lines(wanted).items() if line.live is not None}

    def peak_in(self, wanted: range) -> Fullest | None:
        """Return the first of these lines with the most live registers."""
        lines = self._index.lines
        number = max(self._numbers_in(wanted), key=lambda at: lines[at].live or 0, default=None)
        if number is None or (live := lines[number].live) is None:
            return None
        first = next(each for each in lines[number].instructions if each.live == live)
        return Fullest(self._file_line(number), live, first)

    def _numbers_in(self, wanted: range | None) -> list[int]:
        numbers = self._index.numbers
        ends = (1, _PAST_THE_END) if wanted is None else (wanted.start, wanted.stop)
        return numbers[slice(*(bisect_left(numbers, end, key=self._file_line) for end in ends))]

    def _file_line(self, number: int) -> int:
        span = self._origins.span_of(number)
        return _PAST_THE_END if span is None else span.line


def is_quick_to_list(build: Build) -> bool:
    """Return whether to list a build without waiting for the user to ask."""
    return build.excerpt is not None and build.excerpt.code_size <= _LARGEST_UNASKED


def listing_jobs(build: Build) -> list[Job[Disassembly | Unavailable]]:
    """Return the job that lists the build's machine code, if it has any."""
    if build.listing is not None:
        return [build.listing]
    return [] if build.job is None else [Disassemble(build.job)]


def machine_code_of(
    kernel: AnalyzedKernel, build: Build, results: JobResults
) -> MachineCode | Unavailable | None:
    """Return the build's machine code, or None until one has asked for and run `listing_jobs`."""
    exact = None if build.listing is None else kernel.fit_on(build.gpu).exact
    target = (exact.target or build.gpu.builds_as(kernel.gpus.code)) if exact else None
    if build.listing is not None and target is not None:
        if not isinstance(disassembly := results.peek(build.listing), Disassembly):
            return disassembly
        origins = InSource(disassembly.listing.files, kernel.source)
        return MachineCode(kernel, build.gpu, target, disassembly, origins)
    if build.excerpt is None:
        return Unavailable(
            "It comes from ptxas, which register-source turns off. Set that to auto."
        )
    if build.job is None:
        return Unavailable(build.obstacle or "The kernel has syntax errors. Fix them first.")
    if not isinstance(disassembly := results.peek(Disassemble(build.job)), Disassembly):
        return disassembly
    if kernel.name not in disassembly.listing.sections:
        return not_built(disassembly.ptxas, build.job.target)
    return MachineCode(kernel, build.gpu, build.job.target, disassembly, InPtx(build.excerpt))


def listed_codes(
    kernels: Sequence[AnalyzedKernel], results: JobResults, only_worst: bool = False
) -> list[list[tuple[Fit, MachineCode | Unavailable]]]:
    """Return each kernel's machine code on each GPU, or on its worst alone. Raises NotYet."""
    wanted = [(k, [k.worst_fit] if only_worst and k.fits else k.fits) for k in kernels]
    builds = (kernel.build_of(fit) for kernel, fits in wanted for fit in fits)
    results.want(job for each in builds for job in listing_jobs(each))
    by_kernel = []
    for kernel, fits in wanted:
        codes = (machine_code_of(kernel, kernel.build_of(each), results) for each in fits)
        by_kernel.append(list(zip(fits, filter(None, codes), strict=True)))
    return by_kernel


def code_at_hand(
    kernel: AnalyzedKernel, results: JobResults, fit: Fit | None = None
) -> MachineCode | None:
    """Return the machine code for that fit, or else for the hint's, if it has been listed."""
    if not kernel.fits:
        return None
    code = machine_code_of(kernel, kernel.build_of(fit or kernel.worst_fit), results)
    return code if isinstance(code, MachineCode) else None


@lru_cache(maxsize=32)
def _routine_of(listing: Listing, section: str, function: str) -> Routine:
    return Routine([each for each in listing.sections[section] if each.function == function])


@lru_cache(maxsize=32)
def _index_of(listing: Listing, kernel: str, callees: tuple[str, ...]) -> _Index:
    instructions = list(_reached(listing, kernel, callees))
    by_line = grouped((each.line, each) for each in instructions if each.line)
    counted = (each for each in instructions if each.live is not None)
    peak = max(counted, key=lambda each: (each.live, -(each.line or _PAST_THE_END)), default=None)
    lines = {number: Line.of(own) for number, own in by_line.items()}
    is_recounted = any(each.is_recounted for each in instructions)
    return _Index(Line.of(instructions), lines, sorted(lines), peak, is_recounted)


def _reached(listing: Listing, kernel: str, callees: tuple[str, ...]) -> Iterator[Instruction]:
    """Yield all that the kernel can run. In a debug build, each function has its own section."""
    names = list(dict.fromkeys(each for each in (kernel, *callees) if each in listing.sections))
    for name in names:
        for each in listing.sections[name]:
            yield each
            if "(" in each.text and (found := _NAMED.search(each.text)):
                other = found[1] or found[2]
                if other in listing.sections and other not in names:
                    names.append(other)
