"""The launch bounds to try on a CUDA kernel, as edits of its source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.hardware.limits import resident_blocks
from ptxfit.inputs.cuda.text import CudaText, Head
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import KernelGroup
from ptxfit.queries.bounds import (
    SHARED_SPILLING,
    looser_caps,
    size_to_allow,
    tighter_caps,
    why_none_gains,
    why_untouchable,
)
from ptxfit.registers.cap import honoured_min_blocks, register_cap
from ptxfit.toolchain.nvcc.scanning import closing_of, commas_in, without_templates
from ptxfit.wording import clipped

GIVE_THE_SIZE = "A larger block would fail to launch. Give the largest as `// ptxfit: threads=N`."

_ATTRIBUTE = re.compile(r"\b(__launch_bounds__|__maxnreg__)\s*+\(")
_QUALIFIERS = re.compile(r"\b(?:\w++\s*+::\s*+)+\Z")
_NEXT_INDENT = re.compile(r"[ \t]*+(?:\r?\n)+([ \t]*+)")
# Elsewhere the pragma is an error.
_WHERE_PTXAS_TAKES_IT = (
    "#if __CUDACC_VER_MAJOR__ >= 13 && !defined(__CUDACC_DEBUG__) && !defined(__CUDACC_RDC__)"
)
_LONGEST_QUALIFIERS = 500
_LONGEST_SIZE = 40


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
    """Return the bounds for one instance's fit: those that gain a block, then the looser ones."""
    if (refusal := why_untouchable(fit)) is not None:
        return refusal
    if not tighter_caps(fit) and not fit.spilled:
        return why_none_gains(fit)
    if head is None or _is_hidden(text, head, fit):
        return Unavailable(
            "No bound is tried, as a macro, an #if or an earlier declaration decides this "
            "kernel's attributes. Write __launch_bounds__ out at its definition, or sweep its PTX."
        )
    # One attribute serves all instances, and must let the largest launch through.
    threads = size_to_allow(fit, (each for kernel in group for each in kernel.fits))
    if (written := _attribute_in(text, head)) is not None and written[1] == "__maxnreg__":
        start, end = written.end(), closing_of(text.code, written.end() - 1) - 1
        return [
            SourceBound(f".maxnreg {each}", f"__maxnreg__({each})", start, end, str(each))
            for each in tighter_caps(fit) | looser_caps(fit, threads)
        ]
    if written is None and any(each.resources.host.is_pending for each in group):
        return Unavailable("No bound is tried yet, as the kernel's launches are still being read.")
    if threads is None or (
        rests_on_its_launches(group) and _has_an_unseen_launch(text, head, group)
    ):
        return Unavailable(f"No bound is tried, as not every block size is known. {GIVE_THE_SIZE}")
    return [_written(text, head, threads, each) for each in _block_counts(group, fit, threads)]


def rests_on_its_launches(group: KernelGroup) -> bool:
    """Return whether a first bound would have no size to go by but the launches that were read."""
    fits = [each for kernel in group for each in kernel.fits]
    is_read = all(each.result.launch.threads_source == "source" for each in fits)
    return is_read and all(each.resources.bounds.maxntid is None for each in fits)


def _has_an_unseen_launch(text: CudaText, head: Head, group: KernelGroup) -> bool:
    """Return whether its file has a launch that this build leaves out, as under an `#if`."""
    seen = {line for e in group for own in e.resources.host.launches for _, line in own.places}
    launches = re.finditer(
        rf"\b{text.name_of(head)}\s*+(?:<[^;{{}}]{{0,500}}?>\s*+)?<<<", text.code
    )
    firsts = (text.position(each.start())[0] for each in launches)
    lines = (range(each, text.position(text.statements_at(each)[1])[0] + 1) for each in firsts)
    return any(seen.isdisjoint(each) for each in lines)


def with_pragma(text: CudaText, head: Head, bound: SourceBound | None) -> SourceBound:
    """Return one edit that writes the bound, if any, and has ptxas spill to shared memory."""
    body, line_end = head.body + 1, text.line_end
    indent = _NEXT_INDENT.match(text.text, body)
    statement = f'asm volatile(".pragma \\"{SHARED_SPILLING}\\";");'
    lines = "", _WHERE_PTXAS_TAKES_IT, (indent[1] if indent else "") + statement, "#endif"
    pragma = line_end.join(lines) + ("" if indent else line_end)
    if bound is None:
        return SourceBound("", "", body, body, pragma)
    return bound._replace(end=body, text=bound.text + text.text[bound.end : body] + pragma)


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
    yield from (by_cap[cap][-1] for cap in looser_caps(fit, threads) if cap in by_cap)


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
    commas = [first + each for each in commas_in(without_templates(text.code[first:closing]))]
    start, end, *_ = *commas, closing, closing
    size = clipped(" ".join(text.code[first:start].split()), _LONGEST_SIZE)
    return SourceBound(directive, f"__launch_bounds__({size}, {blocks})", start, end, f", {blocks}")
