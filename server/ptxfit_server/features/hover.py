"""Hovers, and the tooltips of hints: the calculator on a kernel's name, and its register peak."""

from functools import partial

from lsprotocol import types

from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.features.accesses import access_paragraphs
from ptxfit_server.features.brief_hover import on_a_kernel
from ptxfit_server.features.kernel_hover import included_paragraphs
from ptxfit_server.features.launch_hover import launch_line_paragraphs
from ptxfit_server.features.peak_hover import peak_paragraphs
from ptxfit_server.features.ptx.hover import ptx_hover
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot


async def hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    document = ls.documents.get(params.text_document.uri)
    if document is None or not (snapshot := await document.snapshot_of(_line_of(params.position))):
        return None
    if snapshot.analysis.ptx is not None:
        return await ptx_hover(document, snapshot, params.position, ls.markup)
    line, column = snapshot.text.locate(params.position)
    query = partial(_paragraphs, document, snapshot, line, column, ls.markup)
    paragraphs = await document.live.ask(query)
    return types.Hover(ls.markup.content(paragraphs)) if paragraphs else None


async def resolve_hint(ls: Server, hint: types.InlayHint) -> types.InlayHint:
    """Give a hint its tooltip, unless the text has changed since."""
    data = hint.data if isinstance(hint.data, dict) else {}
    document, line = ls.documents.get(str(data.get("uri"))), hint.position.line + 1
    snapshot = document and await document.snapshot_of(_line_of(hint.position))
    if document and snapshot and snapshot.version == data.get("version"):
        # Several kernels of PTX can share a line, so their hints name them.
        name = data.get("kernel") if snapshot.analysis.ptx else None
        query = partial(_paragraphs, document, snapshot, line, None, ls.markup, name=name)
        paragraphs = await document.live.ask(query)
        hint.tooltip = ls.markup.content(paragraphs) if paragraphs else None
    return hint


def _paragraphs(
    document: Document,
    snapshot: Snapshot,
    line: int,
    column: int | None,
    markup: Markup,
    results: JobResults,
    name: str | None = None,
) -> list[str]:
    """Return the hover at a place, or with no column that of the line's hint."""
    for group in snapshot.groups_in(range(line, line + 1)):
        span = group[0].location.name_span
        is_meant = group[0].name == name or snapshot.analysis.ptx is None
        if is_meant and span[:2] <= (line, column or span.column) <= (span.line, span.end_column):
            return on_a_kernel(group, snapshot, document.sweeps, markup, results)
    for included in snapshot.analysis.included:
        if included.span.line == line:
            return list(included_paragraphs(included, markup))
    for launches in snapshot.analysis.launch_lines:
        if launches.line == line:
            return list(launch_line_paragraphs(launches, markup))
    for span, why in snapshot.analysis.without_figures if column else ():
        if span[:2] <= (line, column or 0) <= span[2:]:
            return [markup.plain(why)]
    of_accesses = list(access_paragraphs(snapshot, line, markup))
    return of_accesses + peak_paragraphs(snapshot, line, markup, results)


def _line_of(position: types.Position) -> range:
    return range(position.line + 1, position.line + 2)
