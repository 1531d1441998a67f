"""A Triton kernel's variants as a hint and as a hover."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptxfit.analysis.descriptions import bound_mark, caveats, register_origin
from ptxfit.analysis.fit import Fit
from ptxfit.source.triton_variants import ALIGNMENTS, HEADINGS, Variant
from ptxfit.survey import SurveyedKernel
from ptxfit.wording import counted, listed, percent
from ptxfit_server.hints import register_change
from ptxfit_server.markup import Markup


class Row(NamedTuple):
    variant: Variant
    kernel: SurveyedKernel
    is_stale: bool

    @property
    def fit(self) -> Fit:
        return self.kernel.fits[0]


def current(rows: list[Row]) -> list[Row]:
    """Those of the present text, or failing that all."""
    return [each for each in rows if not each.is_stale] or rows


def range_label(rows: list[Row]) -> str:
    fits = [each.fit for each in current(rows)]
    sources = {each.result.registers.source for each in fits}
    registers = "~" * ("estimated" in sources) + _range(
        each.result.registers.count for each in fits
    )
    change = register_change(each.kernel.change_of(each.fit) for each in current(rows))
    parts = [f"{registers} {'declared regs' if 'declared' in sources else 'regs'}{change}"]
    parts += ["stale"] * current(rows)[0].is_stale
    if outcome := _outcome(fits):
        blocks, share = outcome
        parts += [f"{blocks}/SM", f"{share} on {_gpus(fits)}"]
    if len(fits) > 1:
        parts.append(counted(len(fits), "variant"))
    if spilling := [each.exact.spilled for each in fits if each.exact and each.exact.spilled]:
        parts.append(f"{spilling[0]} B spilled" if len(fits) == 1 else f"spills in {len(spilling)}")
    return " · ".join(parts)


def variant_paragraphs(rows: list[Row], left_out: int, markup: Markup) -> Iterator[str]:
    fits = [each.fit for each in current(rows)]
    if current(rows)[0].is_stale:
        cause = "the file has changed since Triton compiled this kernel. If the kernel has too, "
        cause += "run it again."
        yield f"{markup.strong('Stale')}: {cause}"
    if outcome := _outcome(fits):
        blocks, share = outcome
        yield (
            f"{markup.strong(f'{blocks} per SM')} on {_gpus(fits)}, {markup.strong(share)} "
            f"occupancy, over {counted(len(fits), 'variant')}:"
        )
    ordered = sorted(rows, key=lambda each: each.is_stale)
    cells = [(*each.variant.cells(each.fit), "stale" * each.is_stale) for each in ordered]
    yield markup.table([(*HEADINGS, ""), *cells], f"{ALIGNMENTS}<")
    if left_out:
        yield f"The cache has {left_out} older ones, which `ptxfit report --triton-cache` lists."
    origins = (
        register_origin(e.fit) if e.fit.exact else e.fit.result.registers.source for e in rows
    )
    sources = "; ".join(dict.fromkeys(origins))
    yield f"Registers: {sources}. Warps and shared memory: Triton's metadata."
    yield from dict.fromkeys(note for each in rows for note in caveats(each.fit))


def _outcome(fits: list[Fit]) -> tuple[str, str] | None:
    """Blocks and occupancy."""
    known = [each.result.occupancy for each in fits if each.result.occupancy]
    if not known:
        return None
    mark = max(map(bound_mark, known))
    counts = _range(each.blocks_per_sm for each in known)
    share = _range(int(percent(each.ratio).removesuffix("%")) for each in known)
    return f"{mark}{counts} {'block' if counts == '1' else 'blocks'}", f"{mark}{share}%"


def _gpus(fits: list[Fit]) -> str:
    return listed(sorted({each.gpu.name for each in fits}))


def _range(values: Iterable[int]) -> str:
    return "-".join(map(str, sorted({min(own := list(values)), max(own)})))
