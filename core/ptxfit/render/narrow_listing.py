"""A kernel's machine code for half an editor's window, by the lines that the user wrote.

Unlike the command's listing, it has nothing that matters past the instruction's end.
"""

import textwrap
from collections.abc import Iterator

from ptxfit.model.fit import Fit
from ptxfit.model.machine_code import MachineCode
from ptxfit.model.ptx import SourceLine
from ptxfit.render.banks import rule_sentence
from ptxfit.render.machine_code import (
    ListingRow,
    counting_sentences,
    notes_on,
    spill_phrase,
    title_parts,
)
from ptxfit.render.tables import line_label
from ptxfit.sass.listing import Instruction
from ptxfit.wording import counted, printable

_HEADING = "Line Offset Live  Machine code"
_WIDTH = 48
_LEGEND = "Line: in your file. Live: registers in use."


def narrow_listing(code: MachineCode, fit: Fit) -> list[ListingRow]:
    home, instructions = code.kernel.file, code.whole.instructions
    places = [_place_of(each, code) for each in instructions]
    lines = [each.line if each and each.file == home else None for each in places]
    extra = max(len(str(max(filter(None, lines), default=0))) - len("Line"), 0)
    rows = [ListingRow(each) for text in _sentences(code, fit) for each in _comment(text)]
    rows += ListingRow(""), ListingRow(" " * extra + _HEADING)
    previous = None
    for each, place, line in zip(instructions, places, lines, strict=True):
        rows += (ListingRow(f"{printable(label)}:") for label in each.labels)
        notes = [f"[{note}]" for note in notes_on(each, code)]
        if place is not None and line is None and place != previous:
            notes.insert(0, f"From {line_label(place, home)}")
        rows += (ListingRow(text, line) for note in notes for text in _comment(note))
        live = "" if each.live is None else each.live
        columns = f"{line or '':>{4 + extra}} {f'{each.offset:04x}':>6} {live:>4}"
        rows.append(ListingRow(f"{columns}  {printable(each.text)}", line))
        previous = place
    return rows


def _sentences(code: MachineCode, fit: Fit) -> Iterator[str]:
    yield from title_parts(code, fit)
    yield _LEGEND
    if (peak := code.peak) is None:
        yield code.listing.why_no_counts or "nvdisasm counts no live registers in it."
    else:
        yield (f"The peak is {peak.live} live, at offset {peak.offset:04x}.")
    yield from counting_sentences(code)
    if any(spill := code.whole.spill):
        yield f"In all: {spill_phrase(spill)}."
    if (rule := code.listing.rule) is not None and (conflicts := code.whole.conflicts):
        yield f"{counted(len(conflicts), 'register bank conflict')}. {rule_sentence(rule)}"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="// ", subsequent_indent="// ")


def _place_of(instruction: Instruction, code: MachineCode) -> SourceLine | None:
    if code.kernel.file:
        source = code.source_of(instruction)
        return source and code.kernel.line_now(source)
    line = code.line_of(instruction)
    return None if line is None else SourceLine("", line)
