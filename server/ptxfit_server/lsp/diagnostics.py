"""Findings as LSP diagnostics."""

from collections.abc import Sequence

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit.findings import Finding, Severity
from ptxfit_server.lsp.client import client_can
from ptxfit_server.lsp.text import Text

# Each goes out again on every edit.
MOST_DIAGNOSTICS = 500
_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}


def publish(
    ls: LanguageServer, uri: str, findings: Sequence[Finding], text: Text, version: int
) -> None:
    with_data = client_can(ls, "text_document.publish_diagnostics.data_support")
    diagnostics = [diagnostic_of(each, text, with_data) for each in _capped(findings)]
    ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))


def _capped(findings: Sequence[Finding]) -> Sequence[Finding]:
    """Past the cap the gravest are kept, and the last says how many are not."""
    if len(findings) <= MOST_DIAGNOSTICS:
        return findings
    kept = sorted(findings, key=lambda each: _SEVERITIES[each.severity].value)[:MOST_DIAGNOSTICS]
    rest = f"{len(findings) - len(kept)} more findings are not shown. `ptxfit check` lists them."
    return [*kept[:-1], kept[-1]._replace(postscript=f"{kept[-1].postscript} {rest}".lstrip())]


def diagnostic_of(finding: Finding, text: Text, with_data: bool = False) -> types.Diagnostic:
    return types.Diagnostic(
        range=text.range(finding.span),
        message=finding.message,
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        source="ptxfit",
        data={"gpu": finding.gpu} if with_data and finding.gpu else None,
    )
