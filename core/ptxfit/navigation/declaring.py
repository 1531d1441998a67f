"""Fixes for an undeclared register: declare it, or widen the range that it has outgrown."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.navigation.entities import blocks_outwards, entity_at
from ptxfit.navigation.mentions import Mention, spelled_like
from ptxfit.navigation.operand_types import TAKE_WIDER_REGISTERS, fits, type_wanted, vector_of
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import Word
from ptxfit.syntax.scanning import REST_OF_LINE_IS_BLANK
from ptxfit.syntax.scopes import range_member
from ptxfit.syntax.tree import Function, Variable
from ptxfit.wording import shortened

_LONGEST_NAME = 40
_LONGEST_INDEX = 9
_COUNT = re.compile(r"\s*+<([^<>;]*+)>")
_INDENT = re.compile(r"[ \t]*+")
_ADDRESS_SIZE_32 = re.compile(r"\.address_size\s++32")
_COMPONENT = re.compile(r"\.[xyzwrgba]\b")


class Mend(NamedTuple):
    """New text for a stretch of the place's piece."""

    title: str
    start: int
    end: int
    text: str


def declarations_for(place: Place) -> Iterator[Mend]:
    """The likeliest first. `place` is on an undeclared name."""
    found, function = entity_at(place), place.function
    if found is None or function is None or found[1].kind != "unknown":
        return
    word = found[0]
    if word.opcode is None or not _may_be_a_register(word):
        return
    outgrown = _outgrown_range(word.text, place)
    prefix = outgrown.name if outgrown else word.text.rstrip("0123456789")
    body = [(place.placed, function.start, function.end)]
    alike = spelled_like(rf"{re.escape(prefix)}\d{{0,{_LONGEST_INDEX}}}", body, place.program)
    undeclared = [each for each in alike if each.entity.kind == "unknown"]
    members = [each for each in undeclared if each.word.text != prefix]
    needed = max((int(each.word.text.removeprefix(prefix)) + 1 for each in members), default=0)
    has_room = _has_room(function, prefix, needed)
    own = [each for each in undeclared if each.word.text == word.text]
    types = _types_for(own, place) if own else []
    fixes = [_declared(f"{each} {word.text}", own[0].place, function) for each in types]
    is_free = all(each.name != prefix or not each.count for each in function.blocks[0].variables)
    is_family = word.text != prefix and len({each.word.text for each in members}) > 1
    if outgrown is not None and has_room and needed > (outgrown.count or 0):
        is_misfit = len(types) == 1 and " " not in types[0] and not fits(outgrown, types[0][1:])
        at = len(fixes) if is_misfit and word.opcode.name not in TAKE_WIDER_REGISTERS else 0
        fixes[at:at] = _widened(outgrown, needed, place)
    elif is_family and is_free and has_room and outgrown is None and prefix.strip("%$_"):
        ranges = (f"{each} {prefix}<{needed}>" for each in _types_for(members, place))
        fixes[:0] = (_declared(each, members[0].place, function) for each in ranges)
    yield from fixes


def _may_be_a_register(word: Word) -> bool:
    assert word.opcode is not None
    is_target = word.opcode.name == "bra" or (word.opcode.name == "brx" and word.operand == 1)
    is_parameter = word.bracket == "address" and "param" in word.opcode.modifiers
    return word.operand < 0 or not (is_target or is_parameter)


def _outgrown_range(name: str, place: Place) -> Variable | None:
    for block in blocks_outwards(place.block):
        declared = (each for each in block.variables if each.start < place.offset)
        ranges = {each.name: each for each in declared if each.count is not None}
        if (member := range_member(name, ranges)) is not None:
            return member[0]
    return None


def _has_room(function: Function, prefix: str, count: int) -> bool:
    """A range would collide with a name that is spelled as its member and declared alone."""
    member = re.compile(rf"{re.escape(prefix)}(\d{{1,{_LONGEST_INDEX}}})")
    found = (member.fullmatch(each.name) for each in function.blocks[0].variables)
    return all(int(each[1]) >= count for each in found if each)


def _widened(variable: Variable, needed: int, place: Place) -> Iterator[Mend]:
    if count := _COUNT.match(place.statements.code, variable.start + len(variable.name)):
        name = shortened(variable.name, _LONGEST_NAME)
        title = f"Widen {name}<{variable.count}> to {name}<{needed}>"
        yield Mend(title, *count.span(1), str(needed))


def _types_for(mentions: list[Mention], place: Place) -> list[str]:
    """One, unless the uses leave it open."""
    code = place.statements.code
    header = (placed.piece.text[part.start : part.end] for placed, part in place.unit.parts[:8])
    address = "b32" if any(map(_ADDRESS_SIZE_32.match, header)) else "b64"
    votes = Counter(filter(None, (type_wanted(each.word, code, address) for each in mentions)))
    if len(votes) > 1:
        # A `.b32` serves wherever a `.f32` or a `.u32` would.
        votes = Counter(each.replace("f", "b") for each in votes.elements())
    types = [each for each, _ in votes.most_common()] or ["b32", "b64", "b16"]
    return [f"{_vector_for(mentions, each)}.{each}" for each in types]


def _vector_for(mentions: list[Mention], element: str) -> str:
    for _, word, _ in mentions:
        is_whole = word.bracket == "name" and word.operand >= 0
        if is_whole and word.opcode and (vector := vector_of(word.opcode)):
            return f".{vector} "
    has_components = any(_COMPONENT.match(m.place.statements.code, m.word.end) for m in mentions)
    # A vector register holds 128 bits at most.
    return "" if not has_components else ".v2 " if element.endswith("64") else ".v4 "


def _declared(what: str, first_use: Place, function: Function) -> Mend:
    """Behind the last `.reg` line above its first use, else at the top of the function."""
    piece = first_use.placed.piece
    text, body = piece.text, function.statements[0]
    registers = (each for each in function.blocks[0].variables if each.space == "reg")
    ends = (
        each.statement_end for each in registers if body < each.statement_end <= first_use.offset
    )
    end = max(ends, default=body + text.startswith("{", body))
    model = end if end > body + 1 else first_use.offset
    indent = _INDENT.match(text, piece.start_of(piece.locate(model)[0]))
    if rest := REST_OF_LINE_IS_BLANK.match(text, end):
        end, before = rest.end(), piece.line_end + (indent[0] if indent else "")
    else:
        before = " "
    title = f"Declare .reg {shortened(what, 2 * _LONGEST_NAME)}"
    return Mend(title, end, end, f"{before}.reg {what};")
