"""The end of a long report: what limits its kernels, and how their occupancy is spread."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.render.descriptions import is_upper_bound, limiter_names
from ptxfit.wording import listed, percent, percentage, table

FEWEST_SUMMED_UP = 20

_LONGEST_BAR = 30
_BANDS = {0: "0-24%", 25: "25-49%", 50: "50-74%", 75: "75-99%", 100: "100%"}
_BAND_WIDTH = 25


class Summary:
    """Counts each kernel once, on its worst GPU. Spills count on any GPU."""

    def __init__(self) -> None:
        self._fits = Counter[Fit]()
        self._spills = Counter[str]()
        self._gpus: dict[str, None] = {}

    def add(self, kernels: Iterable[AnalyzedKernel]) -> None:
        for kernel in kernels:
            if kernel.fits and kernel.worst_fit.result.occupancy is not None:
                self._fits[kernel.worst_fit] += 1
                self._spills.update(_remarks_on_spills(kernel.fits))
                self._gpus |= dict.fromkeys(each.gpu.name for each in kernel.fits)

    def lines(self) -> Iterator[str]:
        if (total := self._fits.total()) < FEWEST_SUMMED_UP:
            return
        gpus = list(self._gpus)
        where = f", each on the worst of {listed(gpus)}" if gpus[1:] else f" on {gpus[0]}"
        limiters, bands, remarks = Counter[str](), Counter[int](), self._spills.copy()
        for fit, count in self._fits.items():
            occupancy = fit.result.occupancy
            assert occupancy is not None
            limiters[limiter_names(occupancy, fit) if occupancy.ratio < 1 else "nothing"] += count
            bands[int(percentage(occupancy.ratio)) // _BAND_WIDTH * _BAND_WIDTH] += count
            remarks.update(dict.fromkeys(_remarks_on(fit, is_upper_bound(occupancy)), count))
        yield from ("", f"Summary of {total} kernels{where}")
        yield from (f"  {count} {remark}" for remark, count in remarks.most_common())
        rows = [
            (name, str(count), percent(count / total)) for name, count in limiters.most_common()
        ]
        yield from ("", table([("Limited by", "Kernels", "Share"), *rows], "<>>"))
        scale = _LONGEST_BAR / max(bands.values())
        rows = [
            (name, str(bands[at]), "█" * math.ceil(bands[at] * scale))
            for at, name in _BANDS.items()
        ]
        yield from ("", table([("Occupancy", "Kernels", ""), *rows], ">><"))


def _remarks_on(fit: Fit, is_an_upper_bound: bool) -> Iterator[str]:
    if fit.result.launch.threads_source == "assumed":
        yield "at an assumed block size"
    if is_an_upper_bound:
        yield "whose occupancy is an upper bound"
    if fit.result.registers.source == "estimated":
        yield "with estimated registers"


def _remarks_on_spills(fits: Sequence[Fit]) -> Iterator[str]:
    if any(each.spilled for each in fits):
        yield "with spills"
    elif any(each.exact and each.exact.figures.hides_spills for each in fits):
        yield "whose spills are not known"
