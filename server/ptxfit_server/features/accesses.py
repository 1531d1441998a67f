"""The hint and the hover of a line with a bank conflict or an uncoalesced access."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.memory import CostlyAccess
from ptxfit.render.lanes import drawing_of
from ptxfit.render.memory import NOT_OF_REGISTERS, remedy_sentences
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.snapshot import Snapshot


def access_labels(snapshot: Snapshot, lines: range) -> Iterator[tuple[int, str]]:
    """A hint shows no Markdown, so quotes take the place of the marks around code."""
    return ((e.span.line, access.label.replace("`", "'")) for e, access in _costly(snapshot, lines))


def access_paragraphs(snapshot: Snapshot, line: int, markup: Markup) -> Iterator[str]:
    """Draw the line's worst warp. The finding, which editors show above, has the rest."""
    for finding, access in _costly(snapshot, range(line, line + 1)):
        label = markup.with_commands(access.label[0].upper() + access.label[1:])
        whose = f"warp {access.cost.warp} of a block of {access.block}"
        yield f"{markup.strong(label)} in {access.form.space} memory, for {whose}"
        yield markup.block(drawing_of(access.cost, access.form))
        kernel = next((e for e in snapshot.analysis.kernels if e.name == finding.kernel), None)
        sentences = [NOT_OF_REGISTERS] if access.form.space == "shared" else []
        if access.remedies is not None and kernel is not None:
            sentences[:0] = remedy_sentences(access.remedies, kernel.worst_fit)
        yield markup.lines(map(markup.with_commands, sentences))


def _costly(snapshot: Snapshot, lines: range) -> Iterator[tuple[Finding, CostlyAccess]]:
    for each in snapshot.analysis.findings:
        if isinstance(each.detail, CostlyAccess) and each.span.line in lines:
            yield each, each.detail
