"""The part of a register's hover that tells of its life: where it is written, read and live."""

from collections.abc import Iterator

from ptxfit.model.ptx import source_line
from ptxfit.navigation.entities import Entity
from ptxfit.queries.inspection import FunctionText, RegisterAnswer, life_of_register
from ptxfit.queries.peak import lines_of
from ptxfit.registers.profile import Profile
from ptxfit.render.peak import line_ranges, source_text
from ptxfit.syntax.program import Definition
from ptxfit.syntax.tree import Variable
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import counted, shortened
from ptxfit_server.features.ptx.name_hover import LONGEST_NAME
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.snapshot import Snapshot


def register_paragraphs(
    snapshot: Snapshot, entity: Entity, markup: Markup, results: JobResults
) -> list[str]:
    """Return nothing unless `entity` is one register of a function. Raises NotYet."""
    home, variable = entity.home, entity.variable
    if home is None or variable is None or variable.space != "reg" or entity.is_range:
        return []
    function = snapshot.ptx.function(Definition(home.function, home.placed, entity.unit))
    text = FunctionText.of(function)
    answer = results.parse(len(text.text), life_of_register, text, entity.name, variable.start)
    if answer is None:
        return []
    facts = _life(answer, variable, function.definition, function.pressure.profile, markup)
    return ["\n".join(f"- {fact}" for fact in facts)]


def _life(
    answer: RegisterAnswer,
    variable: Variable,
    definition: Definition,
    profile: Profile,
    markup: Markup,
) -> Iterator[str]:
    placed, lifetime = definition.placed, answer.lifetime
    if lifetime.writers:
        source = source_line(answer.loc, definition.unit)
        where = f" ({source_text(source, markup.code)})" if source else ""
        yield f"Defined at {line_ranges(lines_of(placed, lifetime.writers))}{where}."
    elif variable.start < definition.function.header_end:
        yield "Defined by the caller."
    else:
        yield "Never defined."
    if lifetime.readers:
        uses = counted(len(lifetime.readers), "use")
        yield f"Last use at line {placed.line_of(lifetime.readers[-1])} ({uses})."
    elif lifetime.is_returned:
        yield "Returned to the caller."
    else:
        yield "Never used."
    if profile.peak_start is not None:
        yield _at_the_peak(answer, placed.line_of(profile.peak_start), markup)
    if lifetime.is_constant:
        yield "It is a constant or a kernel parameter, which needs no register."
    elif lifetime.shares_with is not None:
        other = markup.code(shortened(lifetime.shares_with, LONGEST_NAME))
        yield f"ptxas can take it straight from {other}, so the two count once."


def _at_the_peak(answer: RegisterAnswer, line: int, markup: Markup) -> str:
    where = f"at the peak (line {line})"
    live, not_live = f"{markup.strong('Live')} {where}", f"{markup.strong('Not live')} {where}"
    return {
        "live": f"{live}.",
        "free": f"{live}, but it takes no register there.",
        "copied": f"{not_live}, but ptxas keeps its value in a register there.",
        "dead": f"{not_live}.",
    }[answer.lifetime.at_peak]
