"""`ptxfit report` as a table per file, then its findings as a compiler would print them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ptxfit.analysis.descriptions import caveats, memory_cells, outcome_cells, register_figure
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.names import bare_name, short_name
from ptxfit.analysis.plan import PtxKernel
from ptxfit.cli.terminal import leading_path, print_lines, shown_path
from ptxfit.findings import Diagnostic
from ptxfit.rules.not_exact import WITHOUT_PTXAS
from ptxfit.survey import Entry
from ptxfit.wording import byte_size, printable, table

if TYPE_CHECKING:
    from ptxfit.cli.files import AnySurvey

_LONGEST_NAME = 40
_HEADINGS = (
    "Kernel",
    "GPU",
    "Registers",
    "Spills",
    "Stack",
    "Threads",
    "Shared",
    "Blocks/SM",
    "Occupancy",
    "Limited by",
)
_LEGEND = {
    "~": "~ rests on an estimate of the registers, which `ptxfit explain` gives with its range.",
    "?": "? is assumed or unknown; give it with --threads or --dynamic-shared.",
    "≤": "≤ is an upper bound.",
    "≥": "≥ is a stack that recursion or alloca can grow.",
}


class TextReport:
    def __init__(self) -> None:
        self._marks: set[str] = set()
        self._is_first = True
        self._told: set[str] = set()

    def print_file(self, path: str, survey: "AnySurvey") -> None:
        rows: list[tuple[str, ...]] = []
        notes: dict[str, dict[str, None]] = {}
        entries = survey.entries
        for ((kernel, fits, _), *_), name in zip(entries, _short_names(entries), strict=True):
            rows += ((name, *_figures(fit)) for fit in fits)
            rows += ((name, gpu, *"-------", "its target") for gpu in _gpus_without_figures(kernel))
            for note in (note for fit in fits for note in caveats(fit)):
                notes.setdefault(survey.worded(note), {})[name] = None
        ending = "" if entries else ": not compiled" if survey.has_failed else ": no kernels"
        self.start_section(leading_path(path) + ending, rows)
        if rows:
            print_lines(table([_HEADINGS, *rows], "<<>>>>>>><"))
        for note, kernels in notes.items():
            first, *others = kernels
            print_lines(f"note: {first}{f' and {len(others)} more' if others else ''}: {note}")
        for each in survey.diagnostics:
            self.print_finding(path, each)

    def start_section(self, title: str, rows: Iterable[Sequence[str]]) -> None:
        """The legend will have the marks in `rows`."""
        print_lines(title if self._is_first else f"\n{title}")
        self._is_first = False
        self._marks.update(char for row in rows for cell in row[2:] for char in cell)

    def print_finding(self, path: str, finding: Diagnostic) -> None:
        if finding.message not in self._told:
            print_lines(finding_line(path, finding))
        if is_of_the_setup(finding):
            self._told.add(finding.message)

    def print_legend(self) -> None:
        if lines := [line for mark, line in _LEGEND.items() if mark in self._marks]:
            print_lines("", *lines)


def finding_line(path: str, finding: Diagnostic) -> str:
    file = path if finding.file is None else shown_path(finding.file)
    place = f"{leading_path(file)}:{finding.line}:{finding.column}"
    return f"{place}: {finding.severity}: {finding.message} [{finding.code}]"


def is_of_the_setup(finding: Diagnostic) -> bool:
    """A missing tool or a bad project file is the same news for every file."""
    if finding.code == "invalid-setting":
        return (finding.line, finding.column) == (1, 1)
    return finding.code == "not-exact" and finding.message.endswith(WITHOUT_PTXAS)


def _short_names(entries: list[Entry]) -> list[str]:
    """Where shortening makes two alike, the line tells them apart, or else the whole name."""
    whole = [printable(bare_name(each.kernel.planned.name, True)) for each in entries]
    names = [printable(short_name(each.kernel.planned.name, _LONGEST_NAME)) for each in entries]
    uses = Counter(names)
    names = [
        name if uses[name] == 1 else f"{name} (line {entry.line})"
        for name, entry in zip(names, entries, strict=True)
    ]
    uses = Counter(names)
    return [name if uses[name] == 1 else own for name, own in zip(names, whole, strict=True)]


def _gpus_without_figures(kernel: PtxKernel) -> list[str]:
    unable = [gpu.name for gpu in kernel.gpus.unable]
    return unable if unable or kernel.builds else [str(kernel.gpus.code)]


def _figures(fit: Fit) -> tuple[str, ...]:
    registers, launch = fit.result.registers, fit.result.launch
    return (
        fit.gpu.name,
        register_figure(registers) + (" declared" if registers.source == "declared" else ""),
        *memory_cells(fit),
        str(launch.threads) + ("?" if launch.threads_source == "assumed" else ""),
        byte_size(fit.demand.shared) + (" + ?" if launch.dynamic_shared is None else ""),
        *outcome_cells(fit),
    )
