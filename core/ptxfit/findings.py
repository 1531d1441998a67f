"""What ptxfit has to say about a place in a file."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

Severity = Literal["error", "warning", "information", "hint"]
Code = Literal[
    "syntax-error",
    "unknown-name",
    "unknown-instruction",
    "wrong-target",
    "cannot-launch",
    "low-occupancy",
    "invalid-setting",
    "ptxas",
    "nvcc",
    "spills",
    "ignored-directive",
    "register-cliff",
    "local-memory",
    "shared-opt-in",
    "partial-warp",
    "not-exact",
    "bank-conflict",
    "regression",
]
CODES: tuple[str, ...] = get_args(Code)


class Span(NamedTuple):
    """A stretch of a file, its end excluded. Lines and code points count from 1."""

    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A finding. Lines and columns count from 1, and the end is excluded."""

    code: Code
    severity: Severity
    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    kernel: str | None = None
    gpu: str | None = None
    file: str | None = None
    """The header that its lines are in, if it is not in the CUDA file itself."""

    def in_file(self, file: str | None) -> "Diagnostic":
        return replace(self, file=file)


def span_of(diagnostic: Diagnostic) -> Span:
    return Span(diagnostic.line, diagnostic.column, diagnostic.end_line, diagnostic.end_column)


class Verdict(NamedTuple):
    """What a rule says, apart from where."""

    code: Code
    severity: Severity
    message: str
    directive: str | None = None
    """The kernel's directive that it is about, such as `.maxnreg`."""

    def at(self, span: Span, kernel: str | None, gpu: str | None) -> Diagnostic:
        return Diagnostic(self.code, self.severity, *span, self.message, kernel, gpu)
