"""The part of an instruction's hover that shows its machine code."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.hardware.banks import BankRule, Trace
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import (
    Line,
    MachineCode,
    is_quick_to_list,
    listing_jobs,
    machine_code_of,
)
from ptxfit.model.names import short_name
from ptxfit.model.ptx import Build
from ptxfit.navigation.places import Place
from ptxfit.render.banks import ASSUMED, names, sources_phrase
from ptxfit.render.machine_code import RECOUNTED, spill_phrase
from ptxfit.sass.listing import Instruction
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import counted, printable
from ptxfit_server.features.ptx.places import kernel_running
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.document import Document
from ptxfit_server.session.snapshot import Snapshot

# The first hover in a kernel waits this long for its listing.
_WAIT_SECONDS = 3
# VS Code's hover has room for a dozen lines.
_MOST_INSTRUCTIONS = 4
_MOST_CYCLES = 4
_BEING_BUILT = "Its machine code is being built. Hover again in a moment."
_TOO_LARGE = "A kernel this large is disassembled only when you ask: choose Show the machine code."


class PtxStatement(NamedTuple):
    """An instruction of PTX, and the build of the kernel that runs it."""

    lines: range
    kernel: AnalyzedKernel
    build: Build


def instruction_at(snapshot: Snapshot, place: Place) -> PtxStatement | None:
    """Return the instruction whose opcode is at the place, if ptxas builds its kernel."""
    if (word := place.word) is None or word.role not in ("opcode", "modifier"):
        return None
    lines = _lines_of_statement(place, word.start)
    if (kernel := kernel_running(snapshot, lines.start)) is None or not kernel.fits:
        return None
    build = kernel.build_of(kernel.worst_fit)
    return None if build.job is None else PtxStatement(lines, kernel, build)


async def await_listing(document: Document, statement: PtxStatement) -> None:
    """Have the kernel listed, and give that a moment, unless ptxas has other work."""
    _, kernel, build = statement
    if is_quick_to_list(build):
        seconds = 0 if document.live.queue.is_busy("ptxas") else _WAIT_SECONDS
        document.code.follow([(kernel, build)])
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await document.live.queue.wait_for(listing_jobs(build))


def machine_paragraphs(
    snapshot: Snapshot, statement: PtxStatement | None, markup: Markup, results: JobResults
) -> tuple[list[str], list[str]]:
    """Return the machine code, for the hover's top, and why there is none, for its end."""
    if statement is None:
        return [], []
    lines, kernel, build = statement
    if snapshot.is_draft or (code := machine_code_of(kernel, build, results)) is None:
        return [], [_BEING_BUILT if snapshot.is_draft or is_quick_to_list(build) else _TOO_LARGE]
    if isinstance(code, Unavailable):
        return [], [markup.plain(f"Its machine code cannot be shown. {code.reason}")]
    return [*_paragraphs(code, lines, markup), "---"], []


def _lines_of_statement(place: Place, offset: int) -> range:
    start, end = place.statements.around(offset)
    end = start + len(place.statements.code[start:end].partition(";")[0].rstrip())
    return range(place.placed.line_of(start), place.placed.line_of(end) + 1)


def _paragraphs(code: MachineCode, lines: range, markup: Markup) -> Iterator[str]:
    line = Line.of(each for own in code.lines(lines).values() for each in own.instructions)
    heading = f"{markup.strong('Machine code')} on {code.gpu.name}"
    if lines.start not in code.kernel.definition.lines:
        heading += f", in {markup.code(short_name(code.kernel.name))}"
    if not line.instructions:
        yield f"{heading}: none of its own. ptxas folded it into other lines, or dropped it."
        return
    facts = [counted(len(line.instructions), "instruction")]
    if line.live is not None:
        is_recounted = any(each.is_recounted for each in line.instructions)
        origin = f"nvdisasm{RECOUNTED}" if is_recounted else "nvdisasm"
        facts.append(f"{counted(line.live, 'register')} live ({origin})")
    facts += filter(None, [spill_phrase(line.spill)])
    if line.conflicts:
        facts.append(markup.strong(counted(len(line.conflicts), "bank conflict")))
    yield f"{heading}: {' · '.join(facts)}"
    ranked = sorted(line.instructions, key=lambda each: (-each.lost_cycles, not any(each.spill)))
    shown = sorted(ranked[:_MOST_INSTRUCTIONS], key=lambda each: each.offset)
    rows = [row for each in shown for row in _rows(each, code.listing.rule)]
    if rest := len(line.instructions) - len(shown):
        rows.append(f"and {rest} more, in the kernel's listing")
    yield markup.block("\n".join(rows))
    rule = code.listing.rule
    if rule and rule.is_assumed and any(each.trace and each.trace.sources for each in shown):
        yield ASSUMED
    yield markup.plain(code.listing.why_no_counts or "")


def _rows(instruction: Instruction, rule: BankRule | None) -> Iterator[str]:
    yield printable(instruction.text) + ("  (spill)" if any(instruction.spill) else "")
    if rule is not None and (trace := instruction.trace) is not None and trace.sources:
        yield f"  {sources_phrase(trace, rule)}"
        yield f"  {_cycles(trace, rule)}"


def _cycles(trace: Trace, rule: BankRule) -> str:
    shown = trace.reads[:_MOST_CYCLES]
    cycles = [f"cycle {n}: {' '.join(names(each))}" for n, each in enumerate(shown, 1)]
    if len(shown) < len(trace.reads):
        cycles.append(f"{len(trace.reads)} in all")
    if trace.lost_cycles:
        cycles.append(f"conflict, {counted(trace.lost_cycles, 'cycle')} lost")
    return " | ".join(cycles) or "no read from a bank"
