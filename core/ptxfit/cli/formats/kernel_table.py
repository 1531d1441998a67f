"""The table of `ptxfit report`: a row for each kernel and GPU."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial

from ptxfit.cli.formats.narrow_tables import named_table
from ptxfit.cli.terminal import table_width
from ptxfit.findings import NOWHERE
from ptxfit.model.fit import Fit
from ptxfit.model.instance_names import short_names
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup
from ptxfit.render.tables import MEMORY, OUTCOME, Cells, cells_of
from ptxfit.wording import printable, shortened

_HEADINGS = ("GPU", *MEMORY, "Threads", "Shared", *OUTCOME)


def table_of(kernels: KernelGroup, files: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """Return the table's lines, and what they call each kernel. `files` has each one's file."""
    runs = {(each.name, fit.gpu.name) for each in kernels for fit in each.fits}
    cells = cache(_cells)  # Many of a library's kernels share a fit.
    rows = [[*map(cells, each.fits), *_rows_without_figures(each, runs)] for each in kernels]
    names = partial(_short_names, kernels, files or [""] * len(kernels))
    return named_table("Kernel", names, _HEADINGS, rows)


def _short_names(kernels: KernelGroup, files: Sequence[str], length: int) -> list[str]:
    """Overloads and the modules of a dump share names, so their lines tell them apart."""
    prefixes = [f"{printable(each)}: " if each else "" for each in files]
    room = max(length - max(map(len, prefixes), default=0), length // 2)
    short = short_names((each.name for each in kernels), room, table_width())
    names = [at + printable(short[each.name]) for at, each in zip(prefixes, kernels, strict=True)]
    uses, seen = Counter(names), Counter[str]()
    for at, (name, kernel) in enumerate(zip(names, kernels, strict=True)):
        if uses[name] > 1:
            seen[name] += 1
            span = kernel.location.name_span
            mark = f" ({seen[name]})" if span is NOWHERE else f" (line {span.line})"
            names[at] = shortened(name, max(length, len(name)) - len(mark)) + mark
    return names


def _cells(fit: Fit) -> Cells:
    cells, launch = cells_of(fit), fit.result.launch
    cells["Registers"] += " declared" if fit.result.registers.source == "declared" else ""
    cells["Threads"] += "?" if launch.threads_source == "assumed" else ""
    cells["Shared"] += " + ?" if launch.dynamic_shared is None else ""
    return cells


def _rows_without_figures(kernel: AnalyzedKernel, runs: set[tuple[str, str]]) -> Iterator[Cells]:
    """A GPU that runs a namesake, from another module of a dump, needs no row for this one."""
    unable = [gpu.name for gpu in kernel.gpus.unable if (kernel.name, gpu.name) not in runs]
    for gpu in unable if kernel.gpus.unable or kernel.fits else [str(kernel.gpus.code)]:
        yield {"GPU": gpu, "Limited by": "its target"}
