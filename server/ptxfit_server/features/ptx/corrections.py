"""Code actions that mend a slip: a missing declaration or semicolon, or a misspelling."""

from collections.abc import Iterator, Sequence

from lsprotocol import types

from ptxfit.findings import Finding
from ptxfit.model.kernel import TextEdit
from ptxfit.navigation.corrections import mends_of
from ptxfit.navigation.places import place_at
from ptxfit.queries.fixes import Fix
from ptxfit_server.lsp.edits import EditWriter
from ptxfit_server.session.snapshot import Snapshot

_MOST_TO_MEND = 16


def mending_actions(
    snapshot: Snapshot, writer: EditWriter, findings: Sequence[Finding]
) -> Iterator[types.CodeAction]:
    offered = set[str]()
    for finding in findings[:_MOST_TO_MEND]:
        place = place_at(snapshot.ptx.program, *finding.span[:2])
        for rank, mend in enumerate(mends_of(finding, place) if place else ()):
            if place and mend.title not in offered:
                offered.add(mend.title)
                edit = TextEdit(place.placed.span(mend.start, mend.end), mend.text)
                yield writer.action(Fix(mend.title, edit, (finding.code,), rank == 0), [finding])
