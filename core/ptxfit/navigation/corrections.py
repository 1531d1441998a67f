"""Fixes for slips of the hand: a misspelled name or opcode, and a missing semicolon."""

import difflib
from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.navigation import candidates
from ptxfit.navigation.declaring import Mend, declarations_for
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import Word
from ptxfit.syntax.opcodes import OPCODE_NAMES, SPECIAL_REGISTERS
from ptxfit.wording import nearest, shortened

_LONGEST_NAME = 60
_LEAST_LIKENESS = 0.75


def mends_of(finding: Finding, place: Place) -> list[Mend]:
    """The likeliest first. `place` is where the finding starts."""
    word = place.word
    corrections = list(_corrections(finding, place, word))
    declarations = list(declarations_for(place)) if finding.code == "unknown-name" else []
    # A name that is written is more likely new than misspelled.
    is_new = word is not None and word.role == "written"
    return declarations + corrections if is_new else corrections + declarations


def _corrections(finding: Finding, place: Place, word: Word | None) -> Iterator[Mend]:
    if finding.lacks_a_semicolon:
        yield Mend("Add the missing ';'", place.offset + 1, place.offset + 1, ";")
    elif word is None:
        return
    elif finding.code == "unknown-instruction" and (opcode := nearest(word.text, OPCODE_NAMES)):
        yield _respelling(word, opcode)
    elif finding.code == "unknown-name":
        is_label = word.opcode is not None and word.opcode.name == "bra" and word.operand >= 0
        singles = candidates.variables(place, "", lambda each: None if each.count else 0)
        known = {each.text for each in (candidates.labels(place) if is_label else singles)}
        known |= SPECIAL_REGISTERS if word.role == "read" and not is_label else set()
        # Names that differ in their number alone are both meant.
        stem = word.text.rstrip("0123456789")
        others = (each for each in known if is_label or each.rstrip("0123456789") != stem)
        for name in difflib.get_close_matches(word.text[:200], others, 1, _LEAST_LIKENESS):
            yield _respelling(word, name)


def _respelling(word: Word, text: str) -> Mend:
    return Mend(f"Change to {shortened(text, _LONGEST_NAME)}", word.start, word.end, text)
