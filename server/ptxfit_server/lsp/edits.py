"""Fixes as LSP's edits and code actions, for one version of a document."""

from collections.abc import Iterable
from typing import NamedTuple

from lsprotocol import types

from ptxfit.findings import Finding, Span
from ptxfit.queries.fixes import Fix
from ptxfit_server.lsp.diagnostics import diagnostic_of
from ptxfit_server.lsp.text import Text


class EditWriter(NamedTuple):
    uri: str
    text: Text
    version: int
    takes_versions: bool

    def write(self, *edits: tuple[Span, str]) -> types.WorkspaceEdit:
        changes = [types.TextEdit(self.text.range(span), text) for span, text in edits]
        if not self.takes_versions:
            return types.WorkspaceEdit({self.uri: changes})
        # With the version, an editor refuses the edit once the text has moved on.
        document = types.OptionalVersionedTextDocumentIdentifier(self.uri, self.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, changes)])

    def action(self, fix: Fix, findings: Iterable[Finding]) -> types.CodeAction:
        """Return the fix as an action, which names those of `findings` that it answers."""
        answered = [diagnostic_of(each, self.text) for each in findings if each.code in fix.codes]
        kind, edit = types.CodeActionKind.QuickFix, self.write(fix.edit)
        is_preferred = fix.is_preferred or None
        return types.CodeAction(fix.title, kind, answered or None, is_preferred, edit=edit)
