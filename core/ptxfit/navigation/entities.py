"""What a name stands for at a place, by the rules of `syntax.scopes`."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from ptxfit.navigation.places import Place
from ptxfit.navigation.words import LABEL, NAMING, Word, statements_of
from ptxfit.syntax.opcodes import SPECIAL_REGISTERS
from ptxfit.syntax.program import Placed, PlacedPart, Unit
from ptxfit.syntax.scopes import range_member
from ptxfit.syntax.tree import Block, Function, Variable

Kind = Literal["register", "parameter", "variable", "label", "function", "special", "unknown"]

BUILT_IN = SPECIAL_REGISTERS | {"WARP_SZ"}


class Home(NamedTuple):
    """The block that declares a name."""

    placed: Placed
    function: Function
    block: Block


class Entity(NamedTuple):
    """Equal for all the mentions of one thing."""

    kind: Kind
    name: str
    """Of a member of a range, without leading zeros. Of the range itself, its prefix."""
    unit: Unit
    home: Home | None = None
    """None at the module's level. An unknown name's is the function that it is used in."""
    variable: Variable | None = None

    @property
    def is_range(self) -> bool:
        variable = self.variable
        return variable is not None and variable.count is not None and self.name == variable.name

    @property
    def is_member(self) -> bool:
        return self.variable is not None and self.name != self.variable.name

    def includes(self, other: "Entity") -> bool:
        return other == self or (self.is_range and other.variable is self.variable)


def entity_at(place: Place) -> tuple[Word, Entity] | None:
    word = place.word
    if word is None or word.role not in NAMING:
        return None
    return word, entity_of(word, place)


def entity_of(word: Word, near: Place) -> Entity:
    """`word` is a name in the piece of `near`."""
    place = Place(near.program, near.placed, word.start)
    unit = place.unit
    if word.role == "function":
        return Entity("function", word.text, unit)
    function = place.function
    if word.role == "debug" or (word.role == "label" and function is None):
        return _in_debug_data(word.text, unit)
    if word.role == "label":
        return Entity("label", word.text, unit, _home(place, place.block))
    if word.role == "variable" and (declared := _declared_by(word, place)):
        return declared
    return resolve(word.text, place)


def resolve(name: str, place: Place) -> Entity:
    unit, innermost = place.unit, place.block
    for block in blocks_outwards(innermost):
        if found := variable_in(block, name, place.offset):
            return _of_variable(*found, unit, _home(place, block))
    for block in blocks_outwards(innermost):
        if name in block.labels:
            return Entity("label", name, unit, _home(place, block))
    if (entity := in_module(name, unit)) is not None:
        return entity
    outermost = None if place.function is None else place.function.blocks[0]
    return Entity("unknown", name, unit, _home(place, outermost))


def in_module(name: str, unit: Unit) -> Entity | None:
    if (variable := unit.variable(name)) is not None:
        member = None if variable.count is None else range_member(name, unit.ranges)
        spelled = name if member is None else f"{variable.name}{member[1]}"
        return _of_variable(spelled, variable, unit, None)
    if name in unit.functions:
        return Entity("function", name, unit)
    return Entity("special", name, unit) if name in BUILT_IN else None


def blocks_outwards(block: Block | None) -> Iterator[Block]:
    while block is not None:
        yield block
        block = block.parent


def variable_in(block: Block, name: str, offset: int) -> tuple[str, Variable] | None:
    """If `block` declares `name` by `offset`: its plain spelling, and its declaration."""
    if not block.variables:
        return None
    singles, ranges = _tables_of(block)
    variable = singles.get(name)
    if variable is not None and variable.start <= offset:
        return name, variable
    if ranges and (member := range_member(name, ranges)):
        variable, index = member
        if variable.start <= offset and index < (variable.count or 0):
            return f"{variable.name}{index}", variable
    return None


def sections_of(unit: Unit) -> Iterator[PlacedPart]:
    for each in unit.parts:
        if each.placed.piece.text.startswith(".section", each.part.start):
            yield each


@lru_cache(maxsize=4)
def section_labels(unit: Unit) -> dict[str, tuple[Placed, int]]:
    return {
        label[1]: (placed, label.start())
        for placed, part in sections_of(unit)
        for label in LABEL.finditer(statements_of(placed.piece).code, part.start, part.end)
    }


@lru_cache(maxsize=64)
def _in_debug_data(name: str, unit: Unit) -> Entity:
    """A function's own name counts where no other block declares the same."""
    if name in section_labels(unit):
        return Entity("label", name, unit)
    if (entity := in_module(name, unit)) is not None:
        return entity
    homes = (
        Home(placed, item, block)
        for placed, part in unit.parts
        if name in placed.piece.text
        for item in part.items
        if isinstance(item, Function)
        for block in item.blocks
    )
    found = []
    for home in homes:
        if name in home.block.labels:
            found.append(Entity("label", name, unit, home))
        elif variable := variable_in(home.block, name, home.block.end):
            found.append(_of_variable(*variable, unit, home))
    return found[0] if len(found) == 1 else Entity("unknown", name, unit)


def _declared_by(word: Word, place: Place) -> Entity | None:
    """A range's prefix is no name, so only its declaration stands for it."""
    block, unit = place.block, place.unit
    variable = (unit.ranges if block is None else _tables_of(block)[1]).get(word.text)
    if variable is None or variable.start != word.start:
        return None
    return _of_variable(word.text, variable, unit, _home(place, block))


def _of_variable(name: str, variable: Variable, unit: Unit, home: Home | None) -> Entity:
    return Entity(kind_of(variable, home and home.function), name, unit, home, variable)


def kind_of(variable: Variable, function: Function | None) -> Kind:
    if variable.space == "param" or (function is not None and variable.start < function.header_end):
        return "parameter"
    return "register" if variable.space == "reg" else "variable"


def _home(place: Place, block: Block | None) -> Home | None:
    function = place.function
    return None if function is None or block is None else Home(place.placed, function, block)


@lru_cache(maxsize=1024)
def _tables_of(block: Block) -> tuple[dict[str, Variable], dict[str, Variable]]:
    """Its single variables and its ranges. Of two with one name, which is an error, the first."""
    variables = block.variables[::-1]
    return (
        {each.name: each for each in variables if each.count is None},
        {each.name: each for each in variables if each.count is not None},
    )
