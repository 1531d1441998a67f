"""Findings as LSP diagnostics."""

from lsprotocol import types

from ptxfit.findings import Diagnostic, Severity, span_of
from ptxfit_server.text import Text

_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}


def diagnostic_of(finding: Diagnostic, text: Text, with_data: bool = False) -> types.Diagnostic:
    return types.Diagnostic(
        range=text.range(span_of(finding)),
        message=finding.message,
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        source="ptxfit",
        data={"gpu": finding.gpu} if with_data and finding.gpu else None,
    )
