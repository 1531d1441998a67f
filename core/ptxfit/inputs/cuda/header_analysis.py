"""Turns the analyses of the files that include a header into one of that header."""

from collections.abc import Iterator, Sequence

from ptxfit.files import printable_path
from ptxfit.findings import Finding, in_order
from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.view import instances_once
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name
from ptxfit.wording import listed_up_to

_MOST_NAMED = 3


def as_of_the_header(
    analyses: Sequence[FileAnalysis], header: str, tried: int, includers: int
) -> FileAnalysis:
    """The analyses have only the header's kernels. `tried` of its `includers` were compiled."""
    names = [printable_path(each.real_path or "") for each in analyses]
    sentence = f"This header is compiled as part of {listed_up_to(_MOST_NAMED, names)}."
    if includers > 1:
        sentence += f" Of {includers} files that include it, ptxfit tried {tried}."

    def marked(kernel: AnalyzedKernel) -> AnalyzedKernel:
        has_more_instances = includers > 1 and "<" in bare_name(kernel.name, True)
        marks = [f"{tried} of {includers} files tried"] if has_more_instances else []
        return kernel._replace(marks=(*kernel.marks, *marks), remarks=(*kernel.remarks, sentence))

    by_place = grouped((k.location.name_span, marked(k)) for own in analyses for k in own.kernels)
    first, flags = analyses[0], analyses[0].flags
    failed = next((each for each in analyses if each.failure), first)
    return first._replace(
        kernels=tuple(each for span in sorted(by_place) for each in instances_once(by_place[span])),
        findings=in_order(each for own in analyses for each in _findings(own, header)),
        kernel_names=tuple(name for each in analyses for name in each.kernel_names),
        real_path=header,
        flags=flags and flags._replace(sentences=(*flags.sentences, sentence)),
        failure=failed.failure,
        failure_place=failed.failure_place,
        is_stale=all(each.is_stale for each in analyses),
    )


def as_compiled_alone(analysis: FileAnalysis, includer: str, error: Finding) -> FileAnalysis:
    """Mark the analysis of a header that had to do without its includer, which has this error."""
    name, place = (printable_path(each) for each in (includer, error.file or includer))
    sentence = (
        f"This header is compiled alone, as {name} does not compile: "
        f"{place}:{error.span.line}: {error.text.rstrip('.')}."
    )
    kernels = (
        each._replace(marks=(*each.marks, "compiled alone"), remarks=(sentence, *each.remarks))
        for each in analysis.kernels
    )
    flags = analysis.flags and analysis.flags._replace(
        sentences=(sentence, *analysis.flags.sentences)
    )
    return analysis._replace(kernels=tuple(kernels), flags=flags)


def _findings(analysis: FileAnalysis, header: str) -> Iterator[Finding]:
    """Yield those in the header, those about its kernels, and the errors that keep it from them."""
    for each in analysis.findings:
        file = each.file or analysis.real_path
        if file == header or each.is_of_the_setup:
            yield each._replace(file=None)
        elif each.kernel is not None or each.code == "nvcc":
            yield each._replace(file=file)
