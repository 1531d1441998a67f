"""A kernel's fixes, with their titles, as edits of one version of the document."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lsprotocol import types

from ptxfit.analysis.excerpt import Edit
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.sweep import Bound, Named, Sweep
from ptxfit.analysis.sweep_text import outcome_of
from ptxfit.findings import Span
from ptxfit.syntax.program import Definition
from ptxfit_server.text import Text

ANSWERED_BY_A_BOUND = ("low-occupancy", "register-cliff", "cannot-launch")
SWEEP_TITLE = "Sweep the launch bounds, and compare them"
RECORD_TITLE = "Record the block size (threads={}) above this kernel"
SILENCE_TITLE = "Silence {} for this kernel"


class Fix(NamedTuple):
    title: str
    edit: Edit
    codes: tuple[str, ...]
    """Of the findings that it answers."""


class EditWriter(NamedTuple):
    uri: str
    text: Text
    version: int
    takes_versions: bool

    def write(self, kernel: Definition, edit: Edit) -> types.WorkspaceEdit:
        return self.write_all([(kernel.placed.span(edit.start, edit.end), edit.text)])

    def write_all(self, edits: Iterable[tuple[Span, str]]) -> types.WorkspaceEdit:
        changes = [types.TextEdit(self.text.range(span), text) for span, text in edits]
        if not self.takes_versions:
            return types.WorkspaceEdit({self.uri: changes})
        # With the version, an editor refuses the edit once the text has moved on.
        document = types.OptionalVersionedTextDocumentIdentifier(self.uri, self.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, changes)])


def title_of(bound: Named, fit: Fit, as_it_is: Fit, in_source: bool = False) -> str:
    if in_source:
        is_new = fit.needs.bounds.maxntid != as_it_is.needs.bounds.maxntid
        is_a_guess = is_new and as_it_is.result.launch.threads_source not in ("source", "comment")
        return f"Apply {bound.cuda}: {outcome_of(fit)}" + "; no larger block launches" * is_a_guess
    return f"Apply {bound.directive}: {outcome_of(fit)} ({bound.cuda})"


def bound_fixes(sweeps: Iterable[Sweep[Bound]]) -> Iterator[Fix]:
    for sweep in sweeps:
        for bound, fit, _ in sweep.trials:
            if fit is not None:
                yield Fix(title_of(bound, fit, sweep.fit), bound.edit, ANSWERED_BY_A_BOUND)
