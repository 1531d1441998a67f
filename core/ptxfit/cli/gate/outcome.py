"""All that a run of the gate has to say, in any format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from ptxfit.analysis.names import display_name, short_name
from ptxfit.baseline.change import Change, Status
from ptxfit.cli.gate.checked import Checked
from ptxfit.cli.options import EXIT_DONE, EXIT_ERROR_IN_FILE, EXIT_WRONG_CALL
from ptxfit.cli.terminal import shown_path
from ptxfit.findings import Diagnostic, Span, span_of
from ptxfit.wording import counted, printable

_LONGEST_NAME = 200
_SPARED = " low-occupancy fails only where target-occupancy is set."


class Finding(NamedTuple):
    file: Checked
    diagnostic: Diagnostic
    fails: bool

    @property
    def place(self) -> tuple[str, Span]:
        """For a pull request, which has a Triton kernel's source and not its cache."""
        if (source := self.file.definition) is not None:
            return shown_path(source.file), Span(source.line, 1, source.line, 1)
        header = self.diagnostic.file
        return self.file.path if header is None else shown_path(header), span_of(self.diagnostic)

    @property
    def kernel(self) -> str | None:
        name = self.diagnostic.kernel
        if name is not None and self.file.is_tritons and self.file.subjects:
            name = self.file.subjects[0].stable_name
        return name and label_of(name)

    @property
    def message_with_kernel(self) -> str:
        kernel, message = self.kernel, self.diagnostic.message
        if self.diagnostic.code == "regression":  # It starts with the short name.
            return f"{kernel}{message[message.index(f' on {self.diagnostic.gpu} ') :]}"
        return message if kernel is None else f"{kernel}: {message}"


class Listed(NamedTuple):
    path: str
    change: Change


@dataclass
class Outcome:
    texts: Mapping[str, str]
    """Of the files that cannot be read again."""
    failures: list[str]
    """What kept it from checking or recording something."""
    files: list[tuple[Checked, list[Diagnostic]]] = field(default_factory=list)
    """With the findings that no baseline accepts."""
    findings: list[Finding] = field(default_factory=list)
    """The same, but what every file repeats comes once."""
    baselines: list[str] = field(default_factory=list)
    """Those that were compared with."""
    changes: list[Listed] = field(default_factory=list)
    accepted: int = 0
    notes: list[str] = field(default_factory=list)
    """Why a comparison may mislead, or was not made."""
    cautions: list[str] = field(default_factory=list)
    """About the inputs. They have been on stderr."""
    updates: list[str] = field(default_factory=list)

    @property
    def kernels(self) -> int:
        return sum(bool(each.fits) for file, _ in self.files for each in file.subjects)

    @property
    def failing(self) -> int:
        return sum(each.fails for each in self.findings)

    @property
    def status(self) -> int:
        return (
            EXIT_WRONG_CALL if self.failures else EXIT_ERROR_IN_FILE if self.failing else EXIT_DONE
        )

    @property
    def failing_first(self) -> list[Finding]:
        """For a reader that is shown only the first few."""
        return sorted(self.findings, key=lambda each: not each.fails)

    @property
    def differences(self) -> list[Listed]:
        """The worst kind first."""
        changed = (each for each in self.changes if each.change.status != "unchanged")
        return sorted(changed, key=lambda each: get_args(Status).index(each.change.status))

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
        return f"{', '.join(parts)}." + _SPARED * (is_spared and not self.failing)


def label_of(name: str) -> str:
    """A kernel's whole name, unless nobody could read it."""
    whole = display_name(name)
    return printable(whole if len(whole) <= _LONGEST_NAME else short_name(name, _LONGEST_NAME))
