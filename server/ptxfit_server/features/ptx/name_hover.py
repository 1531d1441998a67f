"""The hover on a register, variable, parameter, label or function: what it is, and where from."""

from collections.abc import Iterator
from itertools import islice

from ptxfit.model.names import display_name, short_name
from ptxfit.navigation.declarations import declared_as, type_of
from ptxfit.navigation.entities import Entity
from ptxfit.navigation.mentions import declaration_of, mentions_of
from ptxfit.navigation.places import Place
from ptxfit.registers.declared import slots_of
from ptxfit.render.peak import line_ranges
from ptxfit.syntax.program import Program
from ptxfit.syntax.tree import Variable
from ptxfit.wording import byte_size, clipped, counted, shortened
from ptxfit_server.lsp.markup import Markup

LONGEST_NAME = 60
_MOST_USES = 1000
_MOST_LINES, _LONGEST_LINE = 24, 200


def name_paragraphs(entity: Entity, program: Program, markup: Markup) -> Iterator[str]:
    """Yield the hover on a name, or nothing if the file does not declare it."""
    if (declared := declaration_of(entity, program)) is None:
        return
    line = declared[0].placed.line_of(declared[0].offset)
    name = markup.code(shortened(entity.name, LONGEST_NAME))
    if (variable := entity.variable) is not None:
        if entity.is_range:
            name = markup.code(f"{shortened(entity.name, LONGEST_NAME)}<{variable.count}>")
        yield f"{name}: {_kind_and_size(entity, variable, markup)}, declared at line {line}"
        if entity.is_range and variable.space == "reg":
            yield "These are virtual: ptxas maps those that are live at once to the hardware's."
    elif entity.kind == "label":
        uses = (each for each in mentions_of(entity, program) if not each.declares)
        lines = sorted({each.span.line for each in islice(uses, _MOST_USES)})
        used = f"used at {line_ranges(lines)}" if lines else "never used"
        yield f"{name}: a label at line {line}, {used}"
    else:
        yield f"{name}: {_function(entity, line, markup)}"
        yield markup.block(_header(declared[0], entity.name), "ptx")
    if (whole := display_name(entity.name)) != entity.name or len(whole) > LONGEST_NAME:
        yield markup.code(whole)


def _header(place: Place, name: str) -> str:
    """A mangled name is cut short, as each parameter repeats it."""
    statements = place.statements
    written = statements.code[slice(*statements.around(place.offset))].partition(".loc ")[0]
    lines = (" ".join(line.split()) for line in written.replace(name, short_name(name)).split("\n"))
    kept = (f"  {line}" if line.startswith((".param", ".reg")) else line for line in lines if line)
    return "\n".join(clipped(line, _LONGEST_LINE) for line in islice(kept, _MOST_LINES))


def _kind_and_size(entity: Entity, variable: Variable, markup: Markup) -> str:
    if variable.space == "reg":
        slots = slots_of(variable)
        kind, size = type_of(variable), counted(slots, "register") if slots else "a predicate"
    else:
        kind = declared_as(variable)
        size = "sized elsewhere" if variable.elements is None else byte_size(variable.size)
    if entity.is_range:
        return f"{counted(variable.count or 0, 'name')} of {markup.code(kind)}, each {size}"
    return f"{markup.code(kind)}, {size}"


def _function(entity: Entity, line: int, markup: Markup) -> str:
    unit = entity.unit
    if entity.name in unit.aliases:
        other = markup.code(shortened(unit.aliases[entity.name], LONGEST_NAME))
        return f"another name for {other}"
    if unit.functions.get(entity.name) is None:
        return f"a function declared at line {line}, and defined in another module"
    return f"a function defined at line {line}"
