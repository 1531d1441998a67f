"""`.loc` and `.file` as ways into the source: a definition, a link and a hover."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from lsprotocol import types

from ptxfit.navigation.places import Place
from ptxfit.navigation.sources import files_of, find_source, read_line, source_position_at
from ptxfit.wording import clipped, shortened
from ptxfit_server.features.ptx.request import Request
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.lsp.text import Text
from ptxfit_server.session.snapshot import Snapshot

_LONGEST_SHOWN = 200
_MOST_LINKS = 500
_LANGUAGES = {".py": "python", ".rs": "rust", ".jl": "julia"}


def source_location(
    snapshot: Snapshot, place: Place, folders: Sequence[str]
) -> types.Location | None:
    """Where the source is not on this machine, a `.loc` leads to its `.file`."""
    position = source_position_at(place)
    if position is None or (file := position.file) is None:
        return None
    if (path := find_source(file.name, folders)) is None:
        span = file.placed.span(file.start, file.end)
        return types.Location(snapshot.uri, snapshot.text.range(span))
    line = Text.of(read_line(path, position.line) or "", snapshot.text.encoding)
    column = line.position(1, max(position.column, 1)).character
    start = types.Position(max(position.line - 1, 0), column)
    return types.Location(Path(path).as_uri(), types.Range(start, start))


def source_links(request: Request) -> list[types.DocumentLink]:
    snapshot, folders, links = request.snapshot, request.document.folders, []
    for file in list(files_of(snapshot.ptx.program))[:_MOST_LINKS]:
        if (path := find_source(file.name, folders)) is not None:
            span = file.placed.span(file.start, file.end)
            links.append(types.DocumentLink(snapshot.text.range(span), Path(path).as_uri()))
    return links


def source_paragraphs(place: Place, folders: Sequence[str], markup: Markup) -> Iterator[str]:
    if (position := source_position_at(place)) is None:
        return
    if position.file is None:
        yield f"This module has no {markup.code(f'.file {position.number}')}."
        return
    path = find_source(position.file.name, folders)
    name = shortened(path or position.file.name, _LONGEST_SHOWN)
    where = markup.code(f"{name}:{position.line}" if position.line else name)
    yield where if path else f"{where}, which is not on this machine"
    if path and (line := read_line(path, position.line)) and line.strip():
        language = _LANGUAGES.get(os.path.splitext(path)[1], "cpp")
        yield markup.block(clipped(" ".join(line.split()), _LONGEST_SHOWN), language)
