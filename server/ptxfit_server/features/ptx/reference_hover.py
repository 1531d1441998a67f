"""The hover on an instruction, a directive or a special register."""

from collections.abc import Iterator

from ptxfit.navigation.entities import entity_of
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import NAMING
from ptxfit.reference import tables
from ptxfit.reference.forms import form_of
from ptxfit.reference.literals import value_of
from ptxfit.reference.tables import Entry
from ptxfit.syntax.opcodes import Opcode
from ptxfit_server.lsp.markup import Markup

_DWARF = "@@DWARF"


def reference_paragraphs(place: Place, markup: Markup) -> Iterator[str]:
    word, entry, legend = place.word, None, ""
    if word is not None and word.role == "component":
        word = place.statements.word_at(word.start - 1)
    if word is None:
        # The parser takes such a line for a comment.
        near = place.placed.piece.text[max(place.offset - len(_DWARF), 0) :][: 2 * len(_DWARF)]
        entry = tables.directives()[_DWARF] if _DWARF in near else None
    elif word.role in ("opcode", "modifier") and word.opcode is not None:
        entry = form_of(word.opcode.name, word.opcode.modifiers)
        legend = markup.lines(_legend(word.opcode, word.text, markup))
    elif word.role == "number" and (value := value_of(word.text)) is not None:
        yield f"{markup.code(word.text)} is {value}"
    elif word.role == "directive":
        entry = tables.directives().get(word.text.partition("::")[0])
    elif word.role in NAMING and entity_of(word, place).kind == "special":
        entry = tables.special_registers()[word.text]
    if entry is not None:
        yield from entry_paragraphs(entry, markup, legend)


def entry_paragraphs(entry: Entry, markup: Markup, legend: str = "") -> Iterator[str]:
    shapes = entry.operands.splitlines() or [""]
    is_register = entry.name in tables.special_registers()
    lines = (
        f"{shape} {entry.name}" if is_register else f"{entry.name} {shape}" for shape in shapes
    )
    yield markup.block("\n".join(line.strip() for line in lines), "ptx")
    yield entry.summary
    yield legend
    yield markup.link("NVIDIA's PTX manual", entry.link)


def _legend(opcode: Opcode, pointed_at: str, markup: Markup) -> Iterator[str]:
    for modifier in dict.fromkeys(opcode.modifiers):
        if (meaning := tables.meaning_of(modifier, opcode.name)) is not None:
            shown = markup.strong(meaning) if pointed_at == f".{modifier}" else meaning
            yield f"{markup.code('.' + modifier)} {shown}"
