"""The part of a register's hover that tells of its life: where it is written, read and live."""

from collections.abc import Iterator
from typing import Literal

from ptxfit.model.machine_code import code_at_hand
from ptxfit.model.ptx import source_line
from ptxfit.navigation.entities import Entity
from ptxfit.queries.inspection import FunctionText, RegisterAnswer, life_of_register
from ptxfit.queries.peak import explain_peak, lines_of
from ptxfit.registers.lifetime import AtPeak
from ptxfit.render.peak import line_ranges, source_text
from ptxfit.syntax.program import Definition
from ptxfit.syntax.tree import Variable
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import counted, shortened
from ptxfit_server.features.ptx.name_hover import LONGEST_NAME
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.snapshot import Snapshot

_State = AtPeak | Literal["moved"]


def register_paragraphs(
    snapshot: Snapshot, entity: Entity, markup: Markup, results: JobResults
) -> list[str]:
    """Return nothing unless `entity` is one register of a function. Raises NotYet."""
    home, variable = entity.home, entity.variable
    if home is None or variable is None or variable.space != "reg" or entity.is_range:
        return []
    function = snapshot.ptx.function(Definition(home.function, home.placed, entity.unit))
    text = FunctionText.of(function)
    definition, start = function.definition, function.pressure.profile.peak_start
    kernel = next(
        (e for e in snapshot.analysis.kernels if e.definition.function is home.function), None
    )
    code = kernel and code_at_hand(kernel, results)
    true_peak = code and code.peak_in(definition.lines)
    offsets = code.offsets_of(true_peak.instruction, definition) if code and true_peak else None
    about = entity.name, variable.start, offsets
    if (answer := results.parse(len(text.text), life_of_register, text, *about)) is None:
        return []
    state: _State = answer.lifetime.at_peak
    line = None if start is None else definition.placed.line_of(start)
    if true_peak and (peak := explain_peak(function, kernel, code, results).peak):
        is_held = any(entity.name in each.names for each in peak.holders)
        state, line = "live" if is_held else "moved" if state == "live" else "dead", peak.line
    at_the_peak = [] if line is None else [_at_the_peak(state, line, markup)]
    facts = _life(answer, variable, definition, at_the_peak, markup)
    return ["\n".join(f"- {fact}" for fact in facts)]


def _life(
    answer: RegisterAnswer,
    variable: Variable,
    definition: Definition,
    at_the_peak: list[str],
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
    yield from at_the_peak
    if lifetime.is_constant:
        yield "It is a constant or a kernel parameter, which needs no register."
    elif lifetime.shares_with is not None:
        other = markup.code(shortened(lifetime.shares_with, LONGEST_NAME))
        yield f"ptxas can take it straight from {other}, so the two count once."


def _at_the_peak(state: _State, line: int, markup: Markup) -> str:
    where = f"at the peak (line {line})"
    live, not_live = f"{markup.strong('Live')} {where}", f"{markup.strong('Not live')} {where}"
    return {
        "live": f"{live}.",
        "free": f"{live}, but it takes no register there.",
        "copied": f"{not_live}, but ptxas keeps its value in a register there.",
        "dead": f"{not_live}.",
        "moved": f"{live} by the order of the text, which ptxas has changed or folded away.",
    }[state]
