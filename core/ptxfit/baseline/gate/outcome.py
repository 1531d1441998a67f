"""All that a run of the gate has to say, in any format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from ptxfit.baseline.comparison import recorded_name
from ptxfit.files import shown_path
from ptxfit.findings import Finding, Severity, Span
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.change import Change, Status
from ptxfit.model.names import display_name, short_name
from ptxfit.wording import counted, printable

_LONGEST_NAME = 200
_SPARED = " low-occupancy fails only where target-occupancy is set."


class JudgedFinding(NamedTuple):
    file: FileAnalysis
    finding: Finding
    fails: bool

    @property
    def place(self) -> tuple[str, Span]:
        """Its file and span in a pull request, which has a JIT kernel's source and no cache."""
        source = self.file.variant and self.file.variant.definition
        if source is not None and self.finding.file != source.file:
            return shown_path(source.file), Span(source.line, 1, source.line, 1)
        header = self.finding.file
        return shown_path(header) if header else self.file.path or "", self.finding.span

    @property
    def kernel(self) -> str | None:
        name = self.finding.kernel
        return name and label_of(recorded_name(self.file.kernels[0]) if self.file.variant else name)

    @property
    def message_with_kernel(self) -> str:
        kernel, finding = self.kernel, self.finding
        if kernel is None:
            return finding.message
        named = finding._replace(subject=kernel) if finding.subject else finding.labelled(kernel)
        return named.message


class FileChange(NamedTuple):
    path: str
    change: Change


@dataclass
class Outcome:
    failures: list[str]
    """What kept it from checking or recording something."""
    files: list[FileAnalysis] = field(default_factory=list)
    """Each has only the findings that no baseline accepts."""
    findings: list[JudgedFinding] = field(default_factory=list)
    """The files' findings. What every file repeats comes once."""
    baselines: list[str] = field(default_factory=list)
    changes: list[FileChange] = field(default_factory=list)
    accepted: int = 0
    notes: list[str] = field(default_factory=list)
    """Why a comparison may mislead, or was not made."""
    cautions: list[str] = field(default_factory=list)
    """Warnings about the inputs, which have been on stderr."""
    updates: list[str] = field(default_factory=list)
    piped: Mapping[str, str] = field(default_factory=dict)
    """The texts of the files that cannot be read again, by path."""

    @property
    def kernels(self) -> int:
        return sum(bool(each.fits) for file in self.files for each in file.kernels)

    @property
    def failing(self) -> int:
        return sum(each.fails for each in self.findings)

    @property
    def gravest_first(self) -> list[JudgedFinding]:
        """The findings that fail, then by severity; regressions lead, and each rule's largest."""
        rules = list(dict.fromkeys(["regression", *(e.finding.code for e in self.findings)]))

        def mildness(judged: JudgedFinding) -> tuple[bool, int, int, float]:
            each = judged.finding
            severity = get_args(Severity).index(each.severity)
            return not judged.fails, severity, rules.index(each.code), -each.weight

        return sorted(self.findings, key=mildness)

    @property
    def differences(self) -> list[FileChange]:
        return worst_kind_first(self.changes)

    @property
    def summary(self) -> str:
        parts = [
            f"{counted(self.kernels, 'kernel')} checked",
            f"{counted(self.failing, 'finding')} to mend",
        ]
        if self.accepted:
            parts.append(f"{self.accepted} accepted by the baseline")
        if skipped := sum(each.change.status == "incomparable" for each in self.changes):
            parts.append(f"{counted(skipped, 'result')} not compared")
        if self.failures:
            parts.append(f"{counted(len(self.failures), 'error')} in the run itself")
        is_spared = any(
            (each.code, each.severity, fails) == ("low-occupancy", "warning", False)
            for _, each, fails in self.findings
        )
        return f"{', '.join(parts)}." + (_SPARED if is_spared and not self.failing else "")


def worst_kind_first(changes: list[FileChange]) -> list[FileChange]:
    """Return the changes that are any."""
    changed = (each for each in changes if each.change.status != "unchanged")
    return sorted(changed, key=lambda each: get_args(Status).index(each.change.status))


def label_of(name: str) -> str:
    """Return a kernel's whole name, unless nobody could read it."""
    whole = display_name(name)
    return printable(whole if len(whole) <= _LONGEST_NAME else short_name(name, _LONGEST_NAME))
