"""What hovers say of live registers: one register's life, and what holds the peak."""

from collections.abc import Iterator

from lsprotocol import types

from ptxfit.analysis.explanation import lines_of, peak_of, source_line
from ptxfit.analysis.explanation_text import (
    holders_phrase,
    line_ranges,
    peak_sentence,
    remarks,
    source_text,
)
from ptxfit.analysis.machine_code_text import (
    AT_THE_PEAK_OF_THE_TEXT,
    counted_by,
    true_peak_sentence,
)
from ptxfit.analysis.questions import RegisterAnswer, Subject, life_of_register, what_holds_the_peak
from ptxfit.navigation.entities import Entity
from ptxfit.registers.profile import Profile
from ptxfit.syntax.program import Definition
from ptxfit.syntax.source_lines import source_files
from ptxfit.syntax.tree import Variable
from ptxfit.wording import counted, shortened
from ptxfit_server.listings import Listings
from ptxfit_server.markup import Markup
from ptxfit_server.name_hover import LONGEST_NAME
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.worker import Worker


async def register_paragraphs(
    snapshot: Snapshot, worker: Worker, entity: Entity, markup: Markup
) -> list[str]:
    """None unless `entity` is one register of a function."""
    home, variable, plan = entity.home, entity.variable, snapshot.survey.plan
    if home is None or variable is None or variable.space != "reg" or entity.is_range:
        return []
    definition = Definition(home.function, home.placed, entity.unit)
    subject = Subject.of(definition, plan.program)
    about = subject, entity.name, variable.start
    if (answer := await worker.run(len(subject.text), life_of_register, *about)) is None:
        return []
    facts = _life(answer, variable, definition, plan.pressures[home.function].profile, markup)
    return ["\n".join(f"- {fact}" for fact in facts)]


async def peak_paragraphs(
    snapshot: Snapshot, listings: Listings, worker: Worker, position: types.Position, markup: Markup
) -> list[str]:
    """None unless a function's peak is on that line, by its text or by its machine code."""
    line, plan = position.line + 1, snapshot.survey.plan
    for definition in plan.program.definitions_in(range(line, line + 1)):
        pressure = plan.pressures[definition.function]
        kernels = snapshot.survey.kernels
        kernel = next((each for each in kernels if each.planned.definition is definition), None)
        code = kernel and listings.at_hand(kernel)
        true_peak = code and code.peak_in(definition.lines)
        start = pressure.profile.peak_start
        if line not in (true_peak and true_peak[0], start and definition.placed.line_of(start)):
            continue
        heading, paragraphs = markup.strong("Register peak"), []
        if code is not None and true_peak is not None:
            sentence = markup.plain(true_peak_sentence(code))
            paragraphs.append(f"{heading} on {code.gpu.name}, by {counted_by(code)}: {sentence}")
            heading = AT_THE_PEAK_OF_THE_TEXT
        subject = Subject.of(definition, plan.program)
        answer = await worker.run(len(subject.text), what_holds_the_peak, subject)
        if (peak := peak_of(definition, pressure.profile, answer)) is not None:
            items = (
                f"- {markup.strong(str(each.registers))} {holders_phrase(each, markup.code)}"
                for each in peak.holders
            )
            paragraphs += [f"{heading}: {peak_sentence(peak, markup.code)}", "\n".join(items)]
            paragraphs += remarks(peak, pressure.traits.peaks, kernel and kernel.fit_for_its_peak)
        return paragraphs
    return []


def _life(
    answer: RegisterAnswer,
    variable: Variable,
    definition: Definition,
    profile: Profile,
    markup: Markup,
) -> Iterator[str]:
    placed, lifetime = definition.placed, answer.lifetime
    if lifetime.writers:
        source = source_line(answer.loc, source_files(definition.unit))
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
    live, not_live = (
        f"{markup.strong(each)} at the peak (line {line})" for each in ("Live", "Not live")
    )
    return {
        "live": f"{live}.",
        "free": f"{live}, but it takes no register there.",
        "copied": f"{not_live}, but ptxas keeps its value in a register there.",
        "dead": f"{not_live}.",
    }[answer.lifetime.at_peak]
