"""The launch bounds that would gain a CUDA kernel a block, as edits of its source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.hardware.limits import resident_blocks
from ptxfit.inputs.cuda.text import CudaText, Head
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import KernelGroup
from ptxfit.queries.sweep import blocks_by_budget, why_no_bounds
from ptxfit.registers.cap import honoured_min_blocks, register_cap
from ptxfit.toolchain.nvcc.scanning import closing_of, commas_in
from ptxfit.wording import clipped

_ATTRIBUTE = re.compile(r"\b(__launch_bounds__|__maxnreg__)\s*+\(")
_QUALIFIERS = re.compile(r"\b(?:\w++\s*+::\s*+)+\Z")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*+>")
_LONGEST_QUALIFIERS = 500
_LONGEST_SIZE = 40
_DEEPEST_TEMPLATE = 16


class SourceBound(NamedTuple):
    directive: str
    cuda: str
    start: int
    end: int
    text: str
    """What replaces that stretch of the kernel's file."""


def source_bounds(
    text: CudaText, head: Head | None, group: KernelGroup, fit: Fit
) -> list[SourceBound] | Unavailable:
    """Return the bounds for one instance's fit, the loosest first."""
    if (refusal := why_no_bounds(fit)) is not None:
        return refusal
    if head is None or _is_hidden(text, head, fit):
        return Unavailable(
            "No bound is tried, as a macro, an #if or an earlier declaration decides this "
            "kernel's attributes. Write __launch_bounds__ out at its definition, or sweep its PTX."
        )
    if (written := _attribute_in(text, head)) is not None and written[1] == "__maxnreg__":
        start, end = written.end(), closing_of(text.code, written.end() - 1) - 1
        return [
            SourceBound(f".maxnreg {each}", f"__maxnreg__({each})", start, end, str(each))
            for each in blocks_by_budget(fit)
        ]
    # One attribute serves all instances, and must let the largest launch through.
    fits = [each for kernel in group for own in kernel.fits for each in own.per_launch]
    sources = {each.result.launch.threads_source for each in fits}
    if fit.resources.bounds.maxntid is None and sources >= {"source", "assumed"}:
        return Unavailable(
            "No bound is tried, as one of this kernel's launches has a block size that is known "
            "only at run time. Give the largest as `// ptxfit: threads=N`."
        )
    sizes = (each.result.launch.threads for each in fits)
    threads = fit.resources.bounds.maxntid or max(sizes)
    bounds = [_written(text, head, threads, each) for each in _block_counts(group, fit, threads)]
    return bounds or Unavailable(
        "No __launch_bounds__ would gain a block and also hold on every chosen GPU."
    )


def _attribute_in(text: CudaText, head: Head) -> re.Match[str] | None:
    return _ATTRIBUTE.search(text.code, head.start, head.body)


def _is_hidden(text: CudaText, head: Head, fit: Fit) -> bool:
    """Return whether its attributes are not in plain sight, where an edit could change them."""
    bounds, written = fit.resources.bounds, _ATTRIBUTE.findall(text.code, head.start, head.body)
    has_bounds = bool(bounds.maxntid or bounds.reqntid or bounds.maxnreg)
    return head.body == head.end or len(written) != has_bounds


def _block_counts(group: KernelGroup, fit: Fit, threads: int) -> Iterator[int]:
    """The second argument counts blocks of the bound's size, which the launch may stay under."""
    sm, gpus = fit.gpu.architecture, [each.gpu for each in group[0].fits]
    by_cap: dict[int, list[int]] = {}
    for asked in range(1, sm.blocks_per_sm + 1):
        bounds = fit.resources.bounds._replace(maxntid=threads, minnctapersm=asked)
        if all(honoured_min_blocks(gpu.architecture, bounds) for gpu in gpus):
            by_cap.setdefault(register_cap(sm, bounds, None).registers, []).append(asked)
    best = resident_blocks(fit.demand)
    for cap, counts in by_cap.items():
        if (blocks := resident_blocks(fit.demand._replace(registers=cap))) > best:
            best = blocks
            yield blocks if blocks in counts else counts[0]


def _written(text: CudaText, head: Head, threads: int, blocks: int) -> SourceBound:
    directive = f".minnctapersm {blocks}"
    if (written := _attribute_in(text, head)) is None:
        cuda = f"__launch_bounds__({threads}, {blocks})"
        earliest = max(head.start, head.name_start - _LONGEST_QUALIFIERS)
        qualifiers = _QUALIFIERS.search(text.code, earliest, head.name_start)
        at = qualifiers.start() if qualifiers else head.name_start
        return SourceBound(directive, cuda, at, at, f"{cuda} ")
    # The first argument stays as it is written, since it may differ between instances.
    first, closing = written.end(), closing_of(text.code, written.end() - 1) - 1
    commas = [first + each for each in commas_in(_without_templates(text.code[first:closing]))]
    start, end, *_ = *commas, closing, closing
    size = clipped(" ".join(text.code[first:start].split()), _LONGEST_SIZE)
    return SourceBound(directive, f"__launch_bounds__({size}, {blocks})", start, end, f", {blocks}")


def _without_templates(code: str) -> str:
    """Blank out templates' arguments, so that the comma of `Tile<4, 8>::n` parts nothing."""
    for _ in range(_DEEPEST_TEMPLATE):
        code = _TEMPLATE_ARGUMENTS.sub(lambda found: "_" * len(found[0]), code)
    return code
