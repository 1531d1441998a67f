"""Where an entity is declared, and where it is used."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptxfit.findings import Span
from ptxfit.navigation.entities import Entity, entity_of, section_labels, sections_of
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import DECLARING, NAMING, Word, statements_of
from ptxfit.syntax.program import Placed, PlacedPart, Program
from ptxfit.syntax.tree import Function, Prototype, Variable

Stretch = tuple[Placed, int, int]


class Mention(NamedTuple):
    place: Place
    word: Word
    entity: Entity

    @property
    def span(self) -> Span:
        return self.place.placed.span(self.word.start, self.word.end)

    @property
    def declares(self) -> bool:
        return self.word.role in DECLARING


def declaration_of(entity: Entity, program: Program) -> tuple[Place, str] | None:
    """With the name as it stands there. A definition goes before a prototype."""
    name = entity.variable.name if entity.variable else entity.name
    found: tuple[Placed, int] | None
    if entity.kind in ("unknown", "special"):
        found = None
    elif entity.home is not None:
        variable, block = entity.variable, entity.home.block
        found = entity.home.placed, variable.start if variable else block.labels.get(name, 0)
    elif entity.kind == "label":
        found = section_labels(entity.unit).get(name)
    else:
        declaring = [each for each in entity.unit.parts if name in each.part.declares]
        found = _declared_in(declaring, entity, program)
    return None if found is None else (Place(program, *found), name)


def mentions_of(entity: Entity, program: Program) -> Iterator[Mention]:
    """In the order of the text. A range's declaration counts for each of its members."""
    variable = entity.variable
    if variable is not None and variable.count is not None:
        index = entity.name.removeprefix(variable.name)
        pattern = re.escape(variable.name) + (f"(?:0*{index})?" if index else r"\d*")
    else:
        pattern = re.escape(entity.name)
    for mention in spelled_like(pattern, reach_of(entity), program):
        if entity.includes(mention.entity) or mention.entity.includes(entity):
            yield mention


def reach_of(entity: Entity) -> list[Stretch]:
    """All the text in which it could be named."""
    if entity.home is None:
        return _joined(entity.unit.parts)
    placed, _, block = entity.home
    stretches = [(placed, block.start, block.end), *_joined(sections_of(entity.unit))]
    return sorted(stretches, key=lambda each: each[0].position(each[1]))


def spelled_like(pattern: str, stretches: Iterable[Stretch], program: Program) -> Iterator[Mention]:
    """Only the statements in which a search finds the spelling are read."""
    spelling = re.compile(rf"(?:{pattern})(?![\w$])", re.ASCII)
    for placed, start, end in stretches:
        if not spelling.search(placed.piece.text, start, end):
            continue
        statements = statements_of(placed.piece)
        while found := spelling.search(statements.code, start, end):
            start = statements.around(found.start())[1]
            for word in statements.words(found.start(), min(start, end)):
                if word.role in NAMING and spelling.fullmatch(word.text):
                    place = Place(program, placed, word.start)
                    yield Mention(place, word, entity_of(word, place))


def _declared_in(
    parts: list[PlacedPart], entity: Entity, program: Program
) -> tuple[Placed, int] | None:
    wanted = entity.variable or entity.unit.functions.get(entity.name)
    items = [(placed, item) for placed, part in parts for item in part.items]
    for placed, item in items:
        if item is wanted and isinstance(item, Variable | Function):
            return placed, item.start if isinstance(item, Variable) else item.name_start
    for placed, item in items:
        if isinstance(item, Prototype):
            return placed, item.name_start
    first = next(spelled_like(re.escape(entity.name), _joined(parts), program), None)
    return None if first is None else (first.place.placed, first.word.start)


def _joined(parts: Iterable[PlacedPart]) -> list[Stretch]:
    """One stretch for the neighbours in a piece."""
    stretches: list[Stretch] = []
    previous = -1
    for placed, part in parts:
        follows = bool(stretches) and stretches[-1][0] is placed
        if follows and not placed.piece.text[previous : part.start].strip():
            stretches[-1] = (placed, stretches[-1][1], part.end)
        else:
            stretches.append((placed, part.start, part.end))
        previous = part.end
    return stretches
