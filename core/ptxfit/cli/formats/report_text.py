"""`ptxfit report` as a table per file, then its findings as a compiler would print them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from ptxfit.cli.formats.narrow_tables import named_table
from ptxfit.cli.formats.variants_text import is_told_of_a_variant, title_of, variant_lines
from ptxfit.cli.terminal import leading_path, print_lines, table_width
from ptxfit.files import shown_path
from ptxfit.findings import Finding
from ptxfit.hardware.gpus import Gpu
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.fit import Fit
from ptxfit.model.instance_names import short_names
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup
from ptxfit.model.merging import merged_findings
from ptxfit.render.descriptions import bound_mark, caveats
from ptxfit.render.launches import launch_line
from ptxfit.render.tables import MEMORY, OUTCOME, Cells, cells_of
from ptxfit.wording import listed_up_to, printable, shortened

_MOST_LINES = 5
_HEADINGS = ("GPU", *MEMORY, "Threads", "Shared", *OUTCOME)
_LEGEND = {
    "~": "~ rests on an estimate of the registers, which `ptxfit explain` gives with its range.",
    "?": "? is assumed or unknown; give it with --threads or --dynamic-shared.",
    "≤": "≤ is an upper bound.",
    "≥": "≥ is a stack that recursion or alloca can grow.",
    "lower bound": "≥ before registers is a lower bound, as a callee is missing.",
    "doubt": "~ before ptxas's registers says that the build's may differ; a finding says why.",
}


class TextReport:
    def __init__(self) -> None:
        self._marks: set[str] = set()
        self._is_first = True
        self._told: set[str] = set()

    def print_file(self, analysis: FileAnalysis) -> None:
        kernels = analysis.kernels
        lines, names = _table_of(kernels)
        notes: dict[str, dict[str, None]] = {}
        for kernel, name in zip(kernels, names, strict=True):
            for note in (note for fit in kernel.fits for note in caveats(fit)):
                notes.setdefault(note, {})[name] = None
            for fit in (each for each in kernel.fits[:1] if len(each.per_launch) > 1):
                notes.setdefault(_on_its_launches(fit, analysis.real_path), {})[name] = None
        ending = "" if kernels else ": not compiled" if analysis.has_failed else ": no kernels"
        self._start_section(leading_path(analysis.path or "") + ending, kernels)
        if kernels:
            print_lines(*lines)
        if analysis.flags is not None and (kernels or not analysis.has_failed):
            print_lines(f"note: {' '.join(analysis.flags.sentences)}")
        for note, (first, *others) in notes.items():
            print_lines(f"note: {first}{f' and {len(others)} more' if others else ''}: {note}")
        self._print_findings(analysis.path, merged_findings(analysis))

    def print_variants(self, group: KernelGroup) -> None:
        self._start_section(title_of(group), group)
        print_lines(*variant_lines(group))
        for variant in filter(None, (each.variant for each in group)):
            self._print_findings(variant.path, filter(is_told_of_a_variant, variant.findings))

    def print_legend(self) -> None:
        if lines := [line for mark, line in _LEGEND.items() if mark in self._marks]:
            print_lines("", *lines)

    def _start_section(self, title: str, kernels: KernelGroup) -> None:
        print_lines(title if self._is_first else f"\n{title}")
        self._is_first = False
        self._marks.update(mark for each in kernels for fit in each.fits for mark in _marks(fit))

    def _print_findings(self, path: str | None, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.message not in self._told:
                print_lines(finding_line(path, finding))
            if finding.is_of_the_setup:
                self._told.add(finding.message)


def finding_line(path: str | None, finding: Finding) -> str:
    file = shown_path(finding.file) if finding.file else path or ""
    place = f"{leading_path(file)}:{finding.span.line}:{finding.span.column}"
    return f"{place}: {finding.severity}: {finding.message} [{finding.code}]"


def _on_its_launches(fit: Fit, file: str | None) -> str:
    lines = list(dict.fromkeys(launch_line(each, file) for each in fit.per_launch))
    noun = "" if not lines[0].isdigit() else "line " if len(lines) == 1 else "lines "
    where = noun + listed_up_to(_MOST_LINES, lines)
    return f"Its figures are for the worst of {len(fit.per_launch)} launches, at {where}."


def _marks(fit: Fit) -> Iterator[str]:
    result, launch = fit.result, fit.result.launch
    if result.registers.source == "estimated":
        yield "~"
    if launch.threads_source == "assumed" or launch.dynamic_shared is None:
        yield "?"
    if result.occupancy is not None:
        yield bound_mark(result.occupancy)
    if fit.exact is not None and fit.exact.is_doubted:
        yield "doubt"
    elif fit.exact is not None and fit.exact.missing_callee:
        yield "lower bound"
    if fit.exact is not None and fit.exact.stack_may_grow:
        yield "≥"


def _table_of(kernels: KernelGroup) -> tuple[list[str], list[str]]:
    """Return the table's lines, and what they call each kernel."""
    runs = {(each.name, fit.gpu) for each in kernels for fit in each.fits}
    rows = [list(_rows_of(each, runs)) for each in kernels]
    return named_table("Kernel", partial(_short_names, kernels), _HEADINGS, rows)


def _short_names(kernels: KernelGroup, length: int) -> list[str]:
    """Overloads and the modules of a dump share names, so their lines tell them apart."""
    short = short_names((each.name for each in kernels), length, table_width())
    uses = Counter(short[each.name] for each in kernels)
    names = []
    for each in kernels:
        name, line = printable(short[each.name]), f" (line {each.location.name_span.line})"
        is_shared = uses[short[each.name]] > 1
        names.append(shortened(name, length - len(line)) + line if is_shared else name)
    return names


def _rows_of(kernel: AnalyzedKernel, runs: set[tuple[str, Gpu]]) -> Iterator[Cells]:
    """A GPU that runs a namesake, from another module of a dump, needs no row for this one."""
    for fit in kernel.fits:
        cells, launch = cells_of(fit), fit.result.launch
        cells["Registers"] += " declared" if fit.result.registers.source == "declared" else ""
        cells["Threads"] += "?" if launch.threads_source == "assumed" else ""
        cells["Shared"] += " + ?" if launch.dynamic_shared is None else ""
        yield cells
    unable = [gpu.name for gpu in kernel.gpus.unable if (kernel.name, gpu) not in runs]
    for gpu in unable if kernel.gpus.unable or kernel.fits else [str(kernel.gpus.code)]:
        yield {"GPU": gpu, "Limited by": "its target"}
