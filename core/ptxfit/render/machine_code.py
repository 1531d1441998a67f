"""A kernel's machine code as a listing and in sentences, for the command line and the editor."""

from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.files import printable_path
from ptxfit.findings import Unavailable
from ptxfit.model.fit import Fit
from ptxfit.model.machine_code import MachineCode
from ptxfit.model.names import short_name
from ptxfit.render.banks import cause_of_conflict, rule_sentence
from ptxfit.render.peak import MOST_SINGLE_LINES, line_ranges, source_text
from ptxfit.sass.listing import Instruction
from ptxfit.sass.spills import Spill
from ptxfit.wording import clipped, counted, printable

RECOUNTED = ", adjusted for function calls"

NO_GPU_RUNS_IT = Unavailable("None of the chosen GPUs can run it.")
_CODE_WIDTH = 38
_LONGEST_PTX = 60
_HEADINGS = ("Line", "Offset", "Live")


class ListingRow(NamedTuple):
    text: str
    line: int | None = None
    """The line of PTX that it came from."""


def no_machine_code(name: str, why: Unavailable = NO_GPU_RUNS_IT) -> str:
    return f"There is no machine code for {short_name(name)}. {why.reason}"


def listing_rows(code: MachineCode, fit: Fit) -> Iterator[ListingRow]:
    """Yield the listing in the order of its addresses, which is seldom that of the PTX."""
    sentences = [
        "{}: {}, {}".format(*title_parts(code, fit)),
        true_peak_sentence(code),
        *counting_sentences(code),
    ]
    sentences += (*spill_sentences(code, fit), *_bank_sentences(code))
    sentences += [] if code.kernel.ptx else [source_sentence(code)]
    yield from (ListingRow(f"// {each}") for each in sentences)
    yield ListingRow("")
    width = max(len(str(max(code.lines(), default=0))), len(_HEADINGS[0]))

    def columns(line: object, offset: str, live: object) -> str:
        return f"{line or '':>{width}}  {offset:>6}  {'' if live is None else live:>4}"

    yield ListingRow(f"{columns(*_HEADINGS)}  Machine code")
    previous = None
    for each in code.whole.instructions:
        yield from (ListingRow(f"{printable(label)}:") for label in each.labels)
        line = code.line_of(each)
        notes = [f"[{note}]" for note in notes_on(each, code)]
        if line is not None and line != previous and (written := code.text_of(each).split()):
            notes.append(clipped(" ".join(written), _LONGEST_PTX))
        text = printable(each.text)
        text = f"{text:{_CODE_WIDTH}} // {' '.join(notes)}" if notes else text
        yield ListingRow(f"{columns(line, f'{each.offset:04x}', each.live)}  {text}", line)
        previous = line


def true_peak_sentence(code: MachineCode, source: str = "") -> str:
    """Say where the most registers are live. `source` names the line of source there."""
    if (peak := code.peak) is None:
        return code.listing.why_no_counts or "nvdisasm counts no live registers in it."
    subject = "register is" if peak.live == 1 else "registers are"
    place = _place_of(peak, code) + (f" ({source})" if source else "")
    return f"At most {peak.live} {subject} live in the machine code, {place}."


def source_sentence(code: MachineCode) -> str:
    """Say which file the lines of a binary's kernel are in."""
    with_a_line = (each for each in code.whole.instructions if code.line_of(each))
    if source := next(map(code.source_of, with_a_line), None):
        return f"Lines are those of {printable_path(source.file)}."
    return "The binary has no lines of source. Build it with -lineinfo for those."


def counted_by(code: MachineCode) -> str:
    return code.listing.tool + (RECOUNTED if code.is_recounted else "")


def spill_sentences(code: MachineCode, fit: Fit) -> Iterator[str]:
    placed, lines = code.whole.spill, code.lines(keep=lambda line: any(line.spill))
    for index, kind in enumerate(("stores", "loads")):
        if placed[index]:
            own = [number for number, line in lines.items() if line.spill[index]]
            yield f"Spill {kind}: {placed[index]} B{_at(own, code)}."
    if fit.exact is not None and placed.stored < fit.exact.spilled:
        missing = fit.exact.spilled - placed.stored
        yield f"{missing} B of spill stores cannot be told apart from other uses of local memory."


def spill_phrase(spill: Spill) -> str:
    sizes = zip(("store", "load"), spill, strict=True)
    return ", ".join(f"spill {kind} {size} B" for kind, size in sizes if size)


def _bank_sentences(code: MachineCode) -> Iterator[str]:
    if (rule := code.listing.rule) is None:
        yield f"ptxfit has no bank rule for {code.target}."
        return
    conflicts = code.whole.conflicts
    if conflicts:
        lost = counted(sum(each.lost_cycles for each in conflicts), "cycle")
        lines = list(code.lines(keep=lambda line: line.conflicts))
        yield f"Bank conflicts: {len(conflicts)} ({lost} lost){_at(lines, code)}."
    else:
        yield "Bank conflicts: none."
    yield rule_sentence(rule)


def _at(lines: list[int], code: MachineCode) -> str:
    if not lines:
        return " in ptxas's own routines" if code.kernel.ptx else ""
    # Ranges of many lines take in those between them.
    some = f"{len(lines)} of the " if len(lines) > MOST_SINGLE_LINES else ""
    return f" at {some}{line_ranges(lines)}"


def title_parts(code: MachineCode, fit: Fit) -> tuple[str, str, str]:
    """Return the kernel with its GPU, its registers, and its instructions."""
    return (
        f"{short_name(code.kernel.name)} on {code.gpu.name}",
        f"{counted(fit.result.registers.count, 'register')} ({code.ptxas})",
        f"{counted(len(code.whole.instructions), 'instruction')} ({code.listing.tool})",
    )


def counting_sentences(code: MachineCode) -> list[str]:
    return [f"The counts are nvdisasm's{RECOUNTED}."] if code.is_recounted else []


def notes_on(instruction: Instruction, code: MachineCode) -> Iterator[str]:
    if instruction is code.peak:
        yield "peak"
    if any(instruction.spill):
        yield spill_phrase(instruction.spill)
    if instruction.lost_cycles and instruction.trace and code.listing.rule:
        cause = cause_of_conflict(instruction.trace, code.listing.rule)
        yield f"bank conflict: {cause}, {counted(instruction.lost_cycles, 'cycle')} lost"


def _place_of(instruction: Instruction, code: MachineCode) -> str:
    line = code.line_of(instruction)
    if code.kernel.ptx is None:
        source = code.source_of(instruction)
        return f"at offset {instruction.offset:04x}" + (
            f" ({source_text(source, str)})" if source else ""
        )
    if line is None:
        routine = instruction.function.rpartition("$")[2]
        return f"in {printable(routine)}, which ptxas adds"
    return f"at line {line}" + ("" if line in code.kernel.definition.lines else " in a callee")
