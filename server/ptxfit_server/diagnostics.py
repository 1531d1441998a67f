"""Findings as LSP diagnostics."""

from lsprotocol import types

from ptxfit.findings import Severity, Span
from ptxfit_server.document import Snapshot

_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}


def diagnostics_of(snapshot: Snapshot) -> list[types.Diagnostic]:
    return [
        types.Diagnostic(
            range=snapshot.text.range(Span(each.line, each.column, each.end_line, each.end_column)),
            message=each.message,
            severity=_SEVERITIES[each.severity],
            code=each.code,
            source="ptxfit",
        )
        for each in snapshot.survey.diagnostics
    ]
