"""The section on accesses to shared and global memory."""

from collections.abc import Iterator
from dataclasses import replace

from ptxfit.findings import Unavailable
from ptxfit.model.memory import KernelMemory, shapes_of
from ptxfit.render.access_table import ACCESS_HEADINGS, access_notes, access_rows
from ptxfit.render.memory import remedy_sentences
from ptxfit.render.tables import alignments_of, line_label
from ptxfit.toolchain.jobs import JobResults, NotYet
from ptxfit_server.features.details.page import Block, Paragraph, Row, Table
from ptxfit_server.features.details.subject import Subject

_HEADINGS = ("Line", "Access", "Bytes", "Loop", "Cost", "Ideal")
_MOST_ROWS = 200
_A_SHAPE = "`// ptxfit: threads=32x8`"
_LEGEND = "Cost is a warp's passes through shared memory's banks, or its sectors of global memory."


def access_blocks(subject: Subject, results: JobResults) -> Iterator[Block]:
    """Raises NotYet."""
    kernel = subject.kernel
    if kernel.why_stale is not None or not kernel.builds:
        yield Paragraph("Accesses appear once the present text is compiled.", "quiet")
        return
    own_launch = replace(subject.fit, of_all_launches=())
    memories = kernel.source.memory(kernel, shapes_of(own_launch), results)
    if isinstance(memories, Unavailable):
        yield Paragraph(memories.reason, "quiet")
    elif memories:
        yield from _blocks(subject, memories[0])
    elif results.missing():
        raise NotYet
    else:
        yield Paragraph("The accesses could not be worked out. See ptxfit's log.", "quiet")


def _blocks(subject: Subject, memory: KernelMemory) -> Iterator[Block]:
    kernel, rows = subject.kernel, []
    found = sorted(access_rows(kernel, memory), key=lambda each: not each.is_costly)
    for each in found[:_MOST_ROWS]:
        cells = dict(zip(ACCESS_HEADINGS, each.cells, strict=True))
        cells["Line"] = line_label(each.place, kernel.file)
        place = each.place if each.place.line else None
        own = [cells[heading] for heading in _HEADINGS]
        rows.append(Row(own, place, is_marked=each.is_costly, note=cells[""]))
    if not rows:
        yield Paragraph("The kernel has no access to shared or global memory.", "quiet")
        return
    if not memory.block.shows_its_warps:
        advice = f"Costs depend on the block's shape. Give it, as in {_A_SHAPE}."
        yield Paragraph(advice, "information")
    yield Table(_HEADINGS, rows, alignments_of(_HEADINGS))
    for remedies in memory.trace.remedies:
        yield Paragraph(" ".join(remedy_sentences(remedies, memory.fit)))
    rest = [f"{len(found) - len(rows)} more are left out."] if len(found) > len(rows) else []
    yield Paragraph(" ".join([*rest, _LEGEND, *access_notes(kernel, memory, _A_SHAPE)]), "quiet")
