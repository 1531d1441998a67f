"""Answers a request that only PTX takes: on a thread, from one snapshot."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from ptxfit.inputs import PTX
from ptxfit.navigation.places import Place
from ptxfit_server.features.ptx.places import place_of
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

Handler = Callable[[Server, Any], Awaitable[object]]


class Request(NamedTuple):
    ls: Server
    document: Document
    snapshot: Snapshot
    params: Any
    version: int
    """The document's version when the request came."""


def of_a_file(answer: Callable[[Request], object]) -> Handler:
    async def handle(ls: Server, params: Any) -> object:
        document = ls.documents.get(params.text_document.uri)
        if document is None or document.kind is not PTX:
            return None
        version = document.version
        if (snapshot := await document.snapshot()) is None:
            return None
        request = Request(ls, document, snapshot, params, version)
        return await asyncio.to_thread(lambda: ls.protocol.prepared(answer(request)))

    return handle


def at_a_place(answer: Callable[[Request, Place], object]) -> Handler:
    def located(request: Request) -> object:
        place = place_of(request.snapshot, request.params.position)
        return None if place is None else answer(request, place)

    return of_a_file(located)
