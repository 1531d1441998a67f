"""A kernel's fixes, with their titles, as edits of one version of the document."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lsprotocol import types

from ptxfit.analysis.excerpt import Edit
from ptxfit.analysis.sweep import Sweep
from ptxfit.analysis.sweep_text import outcome_of
from ptxfit.findings import Span
from ptxfit.syntax.program import Definition
from ptxfit_server.document import Snapshot


class Fix(NamedTuple):
    title: str
    edit: Edit
    codes: tuple[str, ...]
    """Of the findings that it answers."""


class EditWriter(NamedTuple):
    uri: str
    snapshot: Snapshot
    takes_versions: bool

    def write(self, kernel: Definition, edit: Edit) -> types.WorkspaceEdit:
        return self.write_all([(kernel.placed.span(edit.start, edit.end), edit.text)])

    def write_all(self, edits: Iterable[tuple[Span, str]]) -> types.WorkspaceEdit:
        changes = [types.TextEdit(self.snapshot.text.range(span), text) for span, text in edits]
        if not self.takes_versions:
            return types.WorkspaceEdit({self.uri: changes})
        # With the version, an editor refuses the edit once the text has moved on.
        document = types.OptionalVersionedTextDocumentIdentifier(self.uri, self.snapshot.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, changes)])


def bound_fixes(sweeps: Iterable[Sweep]) -> Iterator[Fix]:
    codes = ("low-occupancy", "register-cliff", "cannot-launch")
    for sweep in sweeps:
        for bound, fit, _ in sweep.trials:
            if fit is not None:
                title = f"Apply {bound.directive}: {outcome_of(fit)} ({bound.cuda})"
                yield Fix(title, bound.edit, codes)
