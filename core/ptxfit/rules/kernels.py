"""From what a rule says of each of a kernel's fits to findings on the kernel."""

from collections.abc import Callable, Iterable, Iterator

from ptxfit.findings import Finding, Span
from ptxfit.grouping import grouped
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.syntax.program import Definition


def on_each_gpu(
    kernel: AnalyzedKernel, check: Callable[[Fit], Iterable[Finding]]
) -> Iterator[Finding]:
    """Yield the findings on its fits. One that holds on several GPUs comes once."""
    gpus = grouped((each, fit.gpu.name) for fit in kernel.fits for each in check(fit))
    for finding, names in gpus.items():
        span = finding.span if finding.is_placed else _span_of(kernel, finding.directive)
        yield finding.at(span, kernel.name).for_gpus(names, len(kernel.fits))


def _span_of(kernel: AnalyzedKernel, directive: str | None) -> Span:
    place = kernel.location
    if directive and isinstance(place, Definition) and (own := place.function.directive(directive)):
        return place.placed.span(own.start, own.end)
    return place.name_span
