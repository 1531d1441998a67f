"""Answers the panel's request, and the command that opens the same as a text file."""

import asyncio
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from ptxfit.model.kernel import KernelGroup, name_among
from ptxfit.render.descriptions import unable_sentence
from ptxfit.toolchain.jobs import JobResults, NotYet
from ptxfit.wording import printable
from ptxfit_server.features.common import DETAILS_COMMAND, kernel_arguments, no_kernel, text_in
from ptxfit_server.features.details import overview
from ptxfit_server.features.details.accesses import access_blocks
from ptxfit_server.features.details.as_json import page_json
from ptxfit_server.features.details.as_text import page_lines
from ptxfit_server.features.details.bounds import bound_blocks
from ptxfit_server.features.details.page import Block, Choice, Page, Paragraph, Section
from ptxfit_server.features.details.registers import build_to_list, register_blocks
from ptxfit_server.features.details.subject import Subject, group_at, group_named
from ptxfit_server.features.kernel_code import chosen_instance
from ptxfit_server.lsp.client import tell
from ptxfit_server.lsp.showing import scratch_file, show_file
from ptxfit_server.scheduling.sweeps import Sweeps
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot

_LONGEST_TITLE = 80


async def details_request(ls: Server, params: Any) -> object:
    """Return the page of the kernel at `line`, or else of `kernel`, or else of the file's first.

    Unless it `waits`, the sections that need more work come back as pending.
    """
    document = ls.documents.get(text_in(params, "uri"))
    if document is None or (snapshot := await document.snapshot()) is None:
        return None
    given = partial(getattr, params)
    line, kernel_id = given("line", None), given("kernel", None)
    before = group_named(snapshot, kernel_id) if kernel_id else None
    group = (type(line) is int and group_at(snapshot, line + 1)) or before
    group = group or next(iter(snapshot.groups_by_id.values()), None)
    choice = Choice(*(given(each, None) for each in Choice._fields))
    if not (group and before and group[0] is before[0]):
        choice = Choice(gpu=choice.gpu)
    page = await _page(document, snapshot, group, choice, waits=bool(given("waits", False)))

    def converted() -> object:
        if not given("asText", False):
            return page_json(page, snapshot)
        lines = [each._asdict() for each in page_lines(page, snapshot)]
        is_pending = any(each.is_pending for each in page.sections)
        return {"kernel": page.kernel_id, "isPending": is_pending, "lines": lines}

    return await asyncio.to_thread(lambda: ls.protocol.prepared(converted()))


async def details_command(ls: Server, *arguments: Any) -> str | None:
    """Open a kernel's page in the editor, and return it as text."""
    uri, kernel_id = kernel_arguments(DETAILS_COMMAND, arguments)
    if (document := ls.documents.get(uri)) is None:
        return None
    snapshot = await document.settled(kernel_id)
    if snapshot is None or (group := group_named(snapshot, kernel_id)) is None:
        return tell(ls, no_kernel(kernel_id).reason)
    page = await _page(document, snapshot, group, Choice(), waits=True)
    lines = (each for each in page_lines(page, snapshot) if each.style != "button")
    text = "".join(f"{each.text}\n" for each in lines)
    try:
        path = scratch_file(re.sub(r"\W+", "_", page.title, flags=re.ASCII) + ".txt", text)
    except OSError as error:
        tell(ls, f"The details could not be written to a file: {error}.")
    else:
        show_file(ls, path, f"The details are in {path}.")
    return text


async def _page(
    document: Document, snapshot: Snapshot, group: KernelGroup | None, choice: Choice, waits: bool
) -> Page:
    if group is None:
        analysis = snapshot.analysis
        reasons = analysis.remark, *(why for _, why in analysis.without_figures)
        why = next(filter(None, reasons), None)
        return _notice(
            "No figures" if why else "No kernel", None, why or "This file has no kernel."
        )
    kernel = chosen_instance(group, choice.instance)
    title = printable(name_among(kernel, group, _LONGEST_TITLE))
    is_here = snapshot.analysis.header_of(kernel) is None
    kernel_id = snapshot.id_of(group) if is_here else group[0].name
    if not kernel.fits:
        return _notice(title, kernel_id, unable_sentence(kernel.gpus))
    subject = Subject.of(snapshot, group, choice)
    if (build := build_to_list(subject)) is not None:
        document.code.follow([(kernel, build)])
    query = partial(_sections, subject, document.sweeps)
    if waits:
        return Page(title, kernel_id, await document.live.ask(query))
    return Page(title, kernel_id, await asyncio.to_thread(query, document.live.results()))


def _notice(title: str, kernel_id: str | None, text: str) -> Page:
    return Page(title, kernel_id, [Section("summary", "", [Paragraph(text, "quiet")])])


def _sections(subject: Subject, sweeps: Sweeps, results: JobResults) -> list[Section]:
    """Raises NotYet if the results wait for the tools."""

    def slow(
        key: str, title: str, blocks: Callable[[Subject, JobResults], Iterable[Block]]
    ) -> Section:
        try:
            return Section(key, title, list(blocks(subject, results)))
        except NotYet:
            return Section(key, title, [], is_pending=True)

    registers = slow("registers", "Registers", register_blocks)
    memory = slow("memory", "Memory", access_blocks)
    if results.waits_for_tools and (registers.is_pending or memory.is_pending):
        raise NotYet
    return [
        overview.summary(subject),
        *overview.instances(subject),
        *overview.gpus(subject),
        *overview.occupancy(subject),
        registers,
        *overview.launches(subject),
        Section("sweep", "Sweep", list(bound_blocks(subject, sweeps))),
        memory,
        overview.sources(subject),
    ]
