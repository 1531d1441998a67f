"""The code lenses above a kernel: the ways to its details, and all that its hint leaves out."""

import asyncio
from collections.abc import Iterator

from lsprotocol import types

from ptxfit.model.kernel import KernelGroup, current
from ptxfit.render.labels import demangled, label_of
from ptxfit_server.features.common import (
    DETAILS_COMMAND,
    LISTING_COMMAND,
    PEAK_COMMAND,
    SWEEP_COMMAND,
    Json,
)
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

# An editor asks for a whole file's lenses after each edit. With more kernels than this, each gets
# one lens, which is worded only once it is in view.
_MOST_WITH_LINKS = 300


async def code_lenses(ls: Server, params: types.CodeLensParams) -> object:
    if (document := ls.documents.get(params.text_document.uri)) is None:
        return []
    document.has_lenses = True
    if (snapshot := await document.snapshot()) is None:
        return []
    return await asyncio.to_thread(lambda: ls.protocol.prepared(list(_lenses(snapshot))))


async def resolve_lens(ls: Server, lens: types.CodeLens) -> types.CodeLens:
    data, line = lens.data if isinstance(lens.data, dict) else {}, lens.range.start.line + 1
    document = ls.documents.get(str(data.get("uri")))
    snapshot = document and await document.snapshot_of(range(line, line + 1))
    groups = snapshot.groups_in(range(line, line + 1)) if snapshot else []
    arguments = [data.get("uri"), data.get("kernel")]
    own = next((each for each in groups if each[0].name == data.get("name")), None)
    title = _facts(own) if own else "Details"
    lens.command = types.Command(title, DETAILS_COMMAND, arguments=arguments)
    return lens


def _lenses(snapshot: Snapshot) -> Iterator[types.CodeLens | Json]:
    groups = snapshot.groups_by_id
    for kernel_id, group in groups.items():
        line = group[0].location.head_span.line - 1
        if len(groups) > _MOST_WITH_LINKS:
            start = {"line": line, "character": 0}
            data = {"uri": snapshot.uri, "kernel": kernel_id, "name": group[0].name}
            yield {"range": {"start": start, "end": start}, "data": data}
            continue
        place = types.Range(*[types.Position(line, 0)] * 2)
        # The links come first, so that they are always in view, and always in the same place.
        for title, command, tooltip in (*_links(group), (_facts(group), DETAILS_COMMAND, None)):
            arguments = [snapshot.uri, kernel_id]
            yield types.CodeLens(place, types.Command(title, command, tooltip or title, arguments))


def _links(group: KernelGroup) -> Iterator[tuple[str, str, str]]:
    kernel = current(group)[0]
    yield "Details", DETAILS_COMMAND, "Open the kernel panel"
    if not kernel.fits:
        return
    yield "Peak", PEAK_COMMAND, "Go to the line where the most registers are live"
    if kernel.variant is None:
        yield "Sweep", SWEEP_COMMAND, "Try launch bounds, and compare them"
    yield "Machine code", LISTING_COMMAND, "Show the kernel's machine code (SASS)"


def _facts(group: KernelGroup) -> str:
    name = [] if group[0].file else demangled(group[0].name)
    # VS Code draws an icon for `$(name)`, which a template's argument could spell.
    return " · ".join([*name, *label_of(group).for_a_lens]).replace("$(", "$ (")
