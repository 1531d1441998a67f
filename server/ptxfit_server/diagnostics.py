"""Findings as LSP diagnostics."""

from collections.abc import Sequence
from dataclasses import replace

from lsprotocol import types

from ptxfit.findings import Diagnostic, Severity, span_of
from ptxfit_server.text import Text

# Each goes out again on every edit.
MOST_DIAGNOSTICS = 500
_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}


def capped(findings: Sequence[Diagnostic]) -> Sequence[Diagnostic]:
    """Past the cap the gravest are kept, and the last says how many are not."""
    if len(findings) <= MOST_DIAGNOSTICS:
        return findings
    kept = sorted(findings, key=lambda each: _SEVERITIES[each.severity].value)[:MOST_DIAGNOSTICS]
    rest = f"{len(findings) - len(kept)} more findings are not shown. `ptxfit check` lists them."
    return [*kept[:-1], replace(kept[-1], message=f"{kept[-1].message} {rest}")]


def diagnostic_of(finding: Diagnostic, text: Text, with_data: bool = False) -> types.Diagnostic:
    return types.Diagnostic(
        range=text.range(span_of(finding)),
        message=finding.message,
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        source="ptxfit",
        data={"gpu": finding.gpu} if with_data and finding.gpu else None,
    )
