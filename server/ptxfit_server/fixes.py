"""A kernel's fixes, with their titles, as edits of one version of the document."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from lsprotocol import types

from ptxfit.analysis.excerpt import Edit
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.sweep import Named, Sweep
from ptxfit.analysis.sweep_text import outcome_of
from ptxfit.findings import Diagnostic, Span
from ptxfit.survey import SurveyedKernel
from ptxfit.syntax.program import Definition
from ptxfit_server.diagnostics import diagnostic_of
from ptxfit_server.text import Text

SWEEP_TITLE = "Sweep the launch bounds, and compare them"

_ANSWERED_BY_A_BOUND = ("low-occupancy", "register-cliff", "cannot-launch")
_SIZES_WORTH_RECORDING = ("assumed", "maxntid", "editor", "picker")

_BoundT = TypeVar("_BoundT", bound=Named)
Replacement = tuple[Span, str]
AddSetting = Callable[[str, object], Replacement]
"""Writes a key and its value in a comment of one kernel."""


class Fix(NamedTuple):
    title: str
    edit: Replacement
    codes: tuple[str, ...]
    """Of the findings that it answers."""


class EditWriter(NamedTuple):
    uri: str
    text: Text
    version: int
    takes_versions: bool

    def write(self, kernel: Definition, edit: Edit) -> types.WorkspaceEdit:
        return self.write_all([placed_edit(kernel, edit)])

    def write_all(self, edits: Iterable[Replacement]) -> types.WorkspaceEdit:
        changes = [types.TextEdit(self.text.range(span), text) for span, text in edits]
        if not self.takes_versions:
            return types.WorkspaceEdit({self.uri: changes})
        # With the version, an editor refuses the edit once the text has moved on.
        document = types.OptionalVersionedTextDocumentIdentifier(self.uri, self.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, changes)])

    def action(self, fix: Fix, findings: Iterable[Diagnostic]) -> types.CodeAction:
        """`findings` are of the fix's kernel."""
        answered = [diagnostic_of(each, self.text) for each in findings if each.code in fix.codes]
        kind, edit = types.CodeActionKind.QuickFix, self.write_all([fix.edit])
        return types.CodeAction(fix.title, kind, answered or None, edit=edit)


def title_of(bound: Named, fit: Fit, as_it_is: Fit, in_source: bool = False) -> str:
    if in_source:
        is_new = fit.resources.bounds.maxntid != as_it_is.resources.bounds.maxntid
        is_a_guess = is_new and as_it_is.result.launch.threads_source not in ("source", "comment")
        return f"Apply {bound.cuda}: {outcome_of(fit)}" + "; no larger block launches" * is_a_guess
    return f"Apply {bound.directive}: {outcome_of(fit)} ({bound.cuda})"


def placed_edit(kernel: Definition, edit: Edit) -> Replacement:
    return kernel.placed.span(edit.start, edit.end), edit.text


def bound_fixes(
    sweeps: Iterable[Sweep[_BoundT]],
    edit_of: Callable[[_BoundT], Replacement],
    in_source: bool = False,
) -> Iterator[Fix]:
    for sweep in sweeps:
        for bound, fit, _ in sweep.trials:
            if fit is not None:
                title = title_of(bound, fit, sweep.fit, in_source)
                yield Fix(title, edit_of(bound), _ANSWERED_BY_A_BOUND)


def block_size_fixes(instances: Iterable[SurveyedKernel], add: AddSetting) -> Iterator[Fix]:
    """One, if they agree on a size that their text does not give."""
    launches = (each.fits[0].result.launch for each in instances if each.fits)
    sizes = {(each.threads, each.threads_source) for each in launches}
    for threads, origin in sizes if len(sizes) == 1 else ():
        if origin in _SIZES_WORTH_RECORDING:
            title = f"Record the block size (threads={threads}) above this kernel"
            yield Fix(title, add("threads", threads), ("low-occupancy",))


def silencing_fix(code: str, add: AddSetting) -> Fix:
    return Fix(f"Silence {code} for this kernel", add("ignore", code), (code,))
