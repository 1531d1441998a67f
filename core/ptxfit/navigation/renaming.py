"""Renames an entity, or says why that would change what the program means."""

import re
from collections.abc import Iterator

from ptxfit.findings import Span
from ptxfit.navigation.entities import (
    BUILT_IN,
    Entity,
    blocks_outwards,
    in_module,
    resolve,
    section_labels,
    variable_in,
)
from ptxfit.navigation.mentions import Mention, declaration_of, mentions_of, reach_of, spelled_like
from ptxfit.navigation.words import LOC_KEYWORDS
from ptxfit.syntax.program import Program
from ptxfit.syntax.scanning import NAME
from ptxfit.wording import quoted

_NAME = re.compile(NAME, re.ASCII)
_RANGE_AHEAD = re.compile(r"\s*+<")
# ptxas itself declares a variable named A7.
_RESERVED = BUILT_IN | {*LOC_KEYWORDS, "A7"}
_OF_PTXAS = "__cuda_"


class Refusal(Exception):
    """Its message is for the user."""


def check_renamable(entity: Entity, program: Program) -> None:
    name, variable = quoted(entity.name), entity.variable
    if entity.kind == "special":
        raise Refusal(f"{name} is part of PTX, so it cannot be renamed.")
    if entity.kind == "unknown":
        raise Refusal(f"{name} is not declared here. Declare it first.")
    if variable is not None and entity.is_member:
        declared = quoted(f"{variable.name}<{variable.count}>")
        raise Refusal(
            f"{name} is a member of the range {declared}, so it cannot be renamed alone. "
            "Rename the whole range at its declaration, or declare a register of its own."
        )
    if _is_defined_elsewhere(entity):
        raise Refusal(f"{name} is defined in another module, which knows it by this name.")
    spelling = re.compile(rf"(?<![\w$%]){_pattern(entity.name, entity.is_range)}(?![\w$])")
    for macro, replacement in program.outline.macros.definitions:
        if macro == entity.name or spelling.search(replacement):
            raise Refusal(f"{name} stands in the #define of {quoted(macro)}. Rename it by hand.")
    if entity.kind == "label" and _is_in_a_range_of_targets(entity, program):
        raise Refusal(
            f"{name} is a member of a range of .branchtargets, so it cannot be renamed alone. "
            "List the targets one by one first."
        )


def renamed(entity: Entity, program: Program, name: str) -> list[tuple[Span, str]]:
    """Each mention, with its new text. Raises Refusal."""
    check_renamable(entity, program)
    if name == entity.name:
        return []
    _check_spelling(entity, program, name)
    mentions = list(mentions_of(entity, program))
    rival = next(_rivals(entity, program, name, mentions), None)
    if rival is not None:
        declared = declaration_of(rival, program)
        where = f" at line {declared[0].placed.line_of(declared[0].offset)}" if declared else ""
        raise Refusal(
            f"{quoted(name)} would clash with {quoted(rival.name)}, declared{where}. "
            "Choose another name."
        )
    return [(each.span, _respelled(each, entity, name)) for each in mentions]


def _check_spelling(entity: Entity, program: Program, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise Refusal(
            f"{quoted(name)} is not a PTX name. Use letters, digits, '_' and '$', starting with a "
            "letter, or with '_', '$' or '%' and at least one more character."
        )
    if entity.is_range and name[-1].isdigit():
        raise Refusal("A range's members add their own numbers, so its name cannot end in a digit.")
    spelling = re.compile(_pattern(name, entity.is_range))
    if name.startswith(_OF_PTXAS) or any(map(spelling.fullmatch, _RESERVED)):
        raise Refusal(f"PTX reserves {quoted(name)}. Choose another name.")
    if any(spelling.fullmatch(macro) for macro, _ in program.outline.macros.definitions):
        raise Refusal(f"{quoted(name)} is a macro of this file. Choose another name.")


def _rivals(
    entity: Entity, program: Program, name: str, mentions: list[Mention]
) -> Iterator[Entity]:
    """What would share a block and a name with it, hide it, or be hidden by it."""
    own = entity.home.block if entity.home else None

    def is_inside(other: Entity) -> bool:
        around = blocks_outwards(other.home.block.parent) if other.home else iter(())
        return other.home is not None and (own is None or own in around)

    for mention in mentions:
        other = resolve(_respelled(mention, entity, name), mention.place)
        # A variable hides a label from any block.
        hides_it = is_inside(other) or (entity.kind == "label" and other.variable and other.home)
        if hides_it and other.kind != "unknown" and mention.word.role != "debug":
            yield other
    pattern = _pattern(name, entity.is_range)
    for mention in spelled_like(pattern, reach_of(entity), program):
        other = mention.entity
        if other.kind == "unknown" or not _could_be(entity, name, other):
            continue
        is_beside = (other.home.block if other.home else None) is own
        is_early = (
            own is not None and entity.variable and mention.word.start < entity.variable.start
        )
        is_hidden = not is_inside(other) or (own and entity.variable and other.kind == "label")
        if is_beside or mention.word.role == "debug" or (is_hidden and not is_early):
            yield other
    # A member of a range is declared whether or not it is ever mentioned.
    if own is None:
        if not entity.is_range and (found := in_module(name, entity.unit)):
            yield found
    elif not entity.is_range and (member := variable_in(own, name, own.end)):
        yield Entity("register", member[0], entity.unit, entity.home, member[1])
    if name in section_labels(entity.unit) and any(m.word.role == "debug" for m in mentions):
        yield Entity("label", name, entity.unit)


def _could_be(entity: Entity, name: str, other: Entity) -> bool:
    """Whether `other` has a name that `entity` would have as `name`."""
    if not entity.is_range or other.is_range:
        return entity.is_range == other.is_range and other.name == name
    index = other.name.removeprefix(name)
    count = (entity.variable and entity.variable.count) or 0
    return index.isdigit() and len(index) < 20 and int(index) < count


def _respelled(mention: Mention, entity: Entity, name: str) -> str:
    return name + mention.word.text.removeprefix(entity.name)


def _pattern(name: str, is_range: bool) -> str:
    return re.escape(name) + (r"\d*" if is_range else "")


def _is_defined_elsewhere(entity: Entity) -> bool:
    if entity.kind == "function":
        unit = entity.unit
        return unit.functions.get(entity.name) is None and entity.name not in unit.aliases
    variable = entity.variable
    # Dynamic shared memory is `.extern` too, but no other module knows its name.
    is_dynamic = variable is not None and variable.space == "shared" and variable.elements is None
    return variable is not None and variable.linkage == "extern" and not is_dynamic


def _is_in_a_range_of_targets(label: Entity, program: Program) -> bool:
    prefix = label.name.rstrip("0123456789")
    return prefix != label.name and any(
        not each.declares and _RANGE_AHEAD.match(each.place.statements.code, each.word.end)
        for each in spelled_like(re.escape(prefix), reach_of(label), program)
    )
