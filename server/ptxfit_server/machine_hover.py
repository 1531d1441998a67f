"""The part of an instruction's hover that shows its machine code."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.analysis.banks_text import ASSUMED, names, sources_phrase
from ptxfit.analysis.machine_code import Line, MachineCode
from ptxfit.analysis.machine_code_text import RECOUNTED, spill_phrase
from ptxfit.analysis.names import short_name
from ptxfit.hardware.banks import BankRule, Trace
from ptxfit.navigation.places import Place
from ptxfit.sass.listing import Instruction
from ptxfit.wording import counted, printable
from ptxfit_server.document import Document
from ptxfit_server.listings import is_quick_to_list
from ptxfit_server.markup import Markup
from ptxfit_server.snapshot import Snapshot

# The first hover in a kernel waits this long for its listing, unless ptxas has other work.
_WAIT_SECONDS = 3
# VS Code's hover has room for a dozen lines.
_MOST_INSTRUCTIONS = 4
_MOST_CYCLES = 4
_BEING_BUILT = "Its machine code is being built. Hover again in a moment."
_TOO_LARGE = "A kernel this large is disassembled only when you ask: choose Show the machine code."


class Shown(NamedTuple):
    """The machine code goes ahead of the instruction's description, and its absence behind."""

    code: Sequence[str] = ()
    absence: Sequence[str] = ()


async def machine_paragraphs(
    document: Document, snapshot: Snapshot, place: Place, markup: Markup
) -> Shown:
    word = place.word
    if word is None or word.role not in ("opcode", "modifier"):
        return Shown()
    lines = _lines_of_statement(place, word.start)
    kernel = snapshot.kernel_running(lines.start)
    if kernel is None or (build := kernel.worst_build) is None or build.job is None:
        return Shown()
    if snapshot.is_draft:
        return Shown(absence=[_BEING_BUILT])
    is_quick, may_wait = is_quick_to_list(build), document.assembly.is_idle
    if is_quick:
        jobs = document.listings.follow(kernel.planned, build)
        await document.assembly.wait_for(jobs, _WAIT_SECONDS if may_wait else 0)
    if (code := document.listings.of(kernel.planned, build)) is None:
        return Shown(absence=[_BEING_BUILT if is_quick else _TOO_LARGE])
    if isinstance(code, str):
        return Shown(absence=[markup.plain(f"Its machine code cannot be shown. {code}")])
    return Shown([*_paragraphs(code, lines, markup), "---"])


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
        origin = "nvdisasm" + RECOUNTED * any(each.is_recounted for each in line.instructions)
        facts.append(f"{counted(line.live, 'register')} live ({origin})")
    facts += filter(None, [spill_phrase(line.spill)])
    if line.conflicts:
        facts.append(markup.strong(counted(len(line.conflicts), "bank conflict")))
    yield f"{heading}: {' · '.join(facts)}"
    worst_first = sorted(
        line.instructions, key=lambda each: (-each.lost_cycles, not any(each.spill))
    )
    shown = sorted(worst_first[:_MOST_INSTRUCTIONS], key=lambda each: each.offset)
    rows = [row for each in shown for row in _rows(each, code.listing.rule)]
    if rest := len(line.instructions) - len(shown):
        rows.append(f"and {rest} more, in the kernel's listing")
    yield markup.block("\n".join(rows))
    rule = code.listing.rule
    if rule and rule.is_assumed and any(each.trace and each.trace.sources for each in shown):
        yield ASSUMED
    yield markup.plain(code.listing.why_no_counts or "")


def _rows(instruction: Instruction, rule: BankRule | None) -> Iterator[str]:
    yield printable(instruction.text) + "  (spill)" * any(instruction.spill)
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
