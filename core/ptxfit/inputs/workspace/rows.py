"""A kernel as a row of the project's list: plain values, which are cheap to keep and to send."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from ptxfit.model.fit import Fit
from ptxfit.model.instance_names import short_names
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name, display_name
from ptxfit.render.labels import label_of
from ptxfit.rules import findings_on_a_fit
from ptxfit.wording import clipped, printable

Status = Literal["error", "warning", "unsure", "low", "good", "stale", "unknown"]
"""`low` is below the target, as its author chose. `unknown` has no figures."""
Origin = Literal["open", "compiled", "build", "estimate", "text"]
"""Where a file's figures are from, the best first. With `text` it has none."""

LONGEST_LABEL = 40

_LONGEST_SIGNATURE = 300
_NO_FIGURES = (-2.0, 0, 0)


class KernelRow(NamedTuple):
    file: str
    """The real path of the file that defines it."""
    line: int
    column: int
    name: str
    template: str
    """The name that its instances or variants share."""
    label: str
    """A short name that tells it from those."""
    signature: str = ""
    status: Status = "unknown"
    badness: tuple[float, int, int] = _NO_FIGURES
    figures: tuple[str, ...] = ()
    """Its registers, and its blocks per SM and occupancy if it has any."""
    gpu: str = ""
    remarks: tuple[str, ...] = ()

    @property
    def rank(self) -> tuple[bool, tuple[float, int, int]]:
        """More for a worse kernel."""
        return self.status == "error", self.badness

    @property
    def as_stale(self) -> "KernelRow":
        return self._replace(status="stale") if self.figures else self


class FileKernels(NamedTuple):
    """The kernels that come of one file, with those of its headers."""

    path: str
    origin: Origin
    rows: tuple[KernelRow, ...] = ()
    is_stale: bool = False
    trouble: str = ""
    """Why it has no figures, if that is more than that it has not been built."""

    @property
    def order(self) -> tuple[bool, bool, int]:
        """Less for figures that are more worth showing."""
        return self.origin == "text", self.is_stale, get_args(Origin).index(self.origin)

    @property
    def as_stale(self) -> "FileKernels":
        return self._replace(rows=tuple(each.as_stale for each in self.rows), is_stale=True)


def rows_of(kernels: Iterable[AnalyzedKernel], path: str) -> tuple[KernelRow, ...]:
    """`path` is the file of those whose location names none."""
    kernels = list(kernels)
    labels = short_names((each.name for each in kernels), LONGEST_LABEL)
    return tuple(_row(each, labels[each.name], path) for each in kernels)


def _row(kernel: AnalyzedKernel, short_name: str, path: str) -> KernelRow:
    label, span = label_of([kernel]), kernel.location.name_span
    return KernelRow(
        kernel.file or path,
        span.line,
        span.column,
        kernel.name,
        printable(bare_name(kernel.name)),
        printable(kernel.variant.name if kernel.variant else short_name),
        clipped(display_name(kernel.name), _LONGEST_SIGNATURE),
        _status_of(kernel),
        kernel.worst_fit.badness if kernel.fits else _NO_FIGURES,
        (label.registers, *label.outcome),
        label.gpu,
        (*kernel.marks, *label.rest),
    )


def _status_of(kernel: AnalyzedKernel) -> Status:
    if kernel.why_stale is not None:
        return "stale"
    severities = {each.severity for fit in kernel.fits for each in findings_on_a_fit(fit)}
    if "error" in severities:
        return "error"
    spills = (
        any(each.spilled for each in kernel.fits) and "spills" not in kernel.chosen.settings.ignore
    )
    if "warning" in severities or spills:
        return "warning"
    if kernel.marks or not kernel.fits or not all(map(_is_sure, kernel.fits)):
        return "unsure"
    return "good" if all(e.ratio >= e.target_occupancy for e in kernel.fits) else "low"


def _is_sure(fit: Fit) -> bool:
    """An upper bound, an estimate or an assumption can only say that a kernel might be fine."""
    is_exact = fit.exact is not None and not fit.exact.is_doubted
    return is_exact and fit.knows_every_limit and fit.gpu_source not in ("assumed", "guess")
