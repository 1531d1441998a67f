"""The worst kernels of many files, in order."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ptxfit.findings import Finding
from ptxfit.grouping import grouped
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel


def _by_spills(fit: Fit) -> tuple[float, ...]:
    """A stack that may be spills comes after sure spills, and before none."""
    figures = fit.exact and fit.exact.figures
    return fit.spilled, figures.whole_stack if figures and not figures.tells_spills else 0


ORDERS: dict[str, Callable[[Fit], tuple[float, ...]]] = {
    "occupancy": lambda fit: (),
    "registers": lambda fit: (fit.result.registers.count,),
    "spills": _by_spills,
}
"""Each gives more for a worse fit. Ties go by occupancy."""


class Ranked(NamedTuple):
    file: FileAnalysis
    kernel: AnalyzedKernel


def worst_kernels(files: Sequence[FileAnalysis], order: str, most: int | None) -> list[Ranked]:
    """A kernel counts by its worst GPU, whose fit then comes first."""

    def badness(fit: Fit) -> tuple[float, ...]:
        return *ORDERS[order](fit), *fit.badness

    pairs = [Ranked(file, kernel) for file in files for kernel in file.kernels]
    pairs.sort(key=lambda each: max(map(badness, each.kernel.fits), default=()), reverse=True)
    return [
        Ranked(file, kernel._replace(fits=tuple(sorted(kernel.fits, key=badness, reverse=True))))
        for file, kernel in pairs[:most]
    ]


def in_that_order(
    files: Sequence[FileAnalysis], ranked: Sequence[Ranked]
) -> Iterator[FileAnalysis]:
    """Yield the files with those kernels alone. A file comes again where the order returns to it.

    Each finding comes once: with its kernel, or else with its file. Of other kernels' findings,
    only errors are kept.
    """
    shown = {(id(file), kernel.name) for file, kernel in ranked}

    def owner(file: FileAnalysis, finding: Finding) -> tuple[int, str | None] | None:
        if (key := (id(file), finding.kernel)) in shown:
            return key
        return (id(file), None) if finding.kernel is None or finding.severity == "error" else None

    left = grouped((owner(file, each), each) for file in files for each in file.findings)
    for key, run in groupby(ranked, lambda each: id(each.file)):
        (file, *_), kernels = zip(*run, strict=True)
        names = None, *(each.name for each in kernels)
        findings = tuple(each for name in names for each in left.pop((key, name), ()))
        yield file._replace(kernels=kernels, findings=findings)
    for file in (each for each in files if (id(each), None) in left):
        yield file._replace(kernels=(), findings=tuple(left[id(file), None]))
