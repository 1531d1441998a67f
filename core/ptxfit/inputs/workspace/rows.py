"""A kernel as a row of the project's list: plain values, which are cheap to keep and to send."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

from ptxfit.findings import Finding, Severity
from ptxfit.grouping import grouped
from ptxfit.model.instance_names import names_with_room_for_arguments
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name, display_name
from ptxfit.render.descriptions import launch_sentence, unable_sentence
from ptxfit.render.labels import label_of
from ptxfit.rules import findings_on_a_fit
from ptxfit.wording import clipped, listed, printable

Status = Literal["error", "warning", "unsure", "low", "good", "stale", "unknown"]
"""`low` is below the target, as its author chose. `unknown` has no figures."""
Origin = Literal["open", "compiled", "build", "estimate", "text"]
"""Where a file's figures are from, the best first. With `text` it has none."""

LONGEST_ARGUMENTS = 36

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
    """The one that the figures are for, which is the worst of `gpus`."""
    gpus: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    doubt: str = ""
    """Why the figures may be better than the truth, in a sentence."""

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


def rows_of(
    kernels: Iterable[AnalyzedKernel],
    findings: Iterable[Finding],
    path: str,
    *,
    has_launches: bool = True,
) -> tuple[KernelRow, ...]:
    """`path` is the file of those whose location names none."""
    kernels = list(kernels)
    labels = names_with_room_for_arguments((each.name for each in kernels), LONGEST_ARGUMENTS)
    severities = grouped((each.kernel, each.severity) for each in findings)
    return tuple(
        _row(each, labels[each.name], severities.get(each.name, ()), path, has_launches)
        for each in kernels
    )


def _row(
    kernel: AnalyzedKernel,
    short_name: str,
    severities: Iterable[Severity],
    path: str,
    has_launches: bool,
) -> KernelRow:
    label, span = label_of([kernel]), kernel.location.name_span
    doubt = _doubt_of_the_block(kernel, has_launches)
    # As in the command's table, a question mark stands for an assumed block size.
    outcome = (
        (label.outcome[0], f"{label.outcome[1]}?") if doubt and label.outcome else label.outcome
    )
    doubt = doubt or next(_other_doubts(kernel), "")
    return KernelRow(
        kernel.file or path,
        span.line,
        span.column,
        kernel.name,
        printable(bare_name(kernel.name)),
        printable(kernel.variant.name if kernel.variant else short_name),
        clipped(display_name(kernel.name), _LONGEST_SIGNATURE),
        _status_of(kernel, severities, is_sure=not doubt),
        kernel.worst_fit.badness if kernel.fits else _NO_FIGURES,
        (label.registers, *outcome),
        label.gpu,
        tuple(each.gpu.name for each in kernel.fits),
        (*kernel.marks, *label.rest),
        doubt,
    )


def _status_of(kernel: AnalyzedKernel, found: Iterable[Severity], *, is_sure: bool) -> Status:
    """Its fits count too, as `found` lacks what a worse instance speaks for."""
    if kernel.why_stale is not None:
        return "stale"
    severities = {*found, *(e.severity for fit in kernel.fits for e in findings_on_a_fit(fit))}
    if "error" in severities:
        return "error"
    spills = "spills" not in kernel.chosen.settings.ignore and any(e.spilled for e in kernel.fits)
    if "warning" in severities or spills:
        return "warning"
    if not is_sure:
        return "unsure"
    return "good" if all(e.ratio >= e.target_occupancy for e in kernel.fits) else "low"


def _doubt_of_the_block(kernel: AnalyzedKernel, has_launches: bool) -> str:
    if not kernel.fits:
        return ""
    fit = kernel.worst_fit
    launch, layer = fit.result.launch, fit.chosen.layer_of("threads")
    is_for_all = (
        layer is not None and launch.threads_source == layer.origin and not layer.is_for_one_kernel
    )
    if not has_launches and (is_for_all or launch.threads_source == "assumed"):
        return (
            f"An object shows no launches, so this is for {launch_sentence(fit)}. Open or compile "
            "the file for its own."
        )
    is_assumed = launch.threads_source == "assumed"
    return (
        f"Its block size is unknown, so {launch.threads} threads are assumed." if is_assumed else ""
    )


def _other_doubts(kernel: AnalyzedKernel) -> Iterator[str]:
    if not kernel.fits:
        yield unable_sentence(kernel.gpus)
    for fit in kernel.fits_worst_first:
        if fit.exact is None or fit.exact.is_doubted:
            yield "Its registers are not exact."
        if not fit.knows_every_limit:
            yield "Its blocks are an upper bound: not all that it needs is known."
        if fit.gpu_source in ("assumed", "guess"):
            yield f"{fit.gpu.name} is only a guess. Pick your GPU."
    if kernel.marks:
        yield f"These figures come with a caveat: {listed(kernel.marks)}."
