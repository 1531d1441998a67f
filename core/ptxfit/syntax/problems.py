"""The faults in a program's text, as findings."""

from collections.abc import Iterator
from itertools import islice

from ptxfit.findings import Finding, Severity, Span
from ptxfit.syntax.limits import MOST_PROBLEMS
from ptxfit.syntax.opcodes import SPECIAL_REGISTERS
from ptxfit.syntax.program import Definition, Placed, Program, Unit
from ptxfit.syntax.scopes import is_excused
from ptxfit.syntax.tree import FreeName, Function, Problem
from ptxfit.wording import nearest, quoted

_MOST_OF_ONE_FAMILY = 3


def problems_of(program: Program) -> list[Finding]:
    if program.outline.foreign_format is not None:
        return [Finding("syntax-error", "error", program.outline.foreign_format, Span(1, 1, 1, 2))]
    found = list(islice(_all_problems(program), MOST_PROBLEMS + 1))
    found.sort(key=lambda each: each.span[:2])
    has_header = any(unit.version or unit.target for unit in program.units)
    if len(found) > 1 and not has_header and not program.definitions:
        message = "This is not a PTX module: it has no .version, .target or function."
        return [found[0]._replace(text=message, postscript=found[0].text, lacks_a_semicolon=False)]
    if len(found) > MOST_PROBLEMS:
        message = f"More than {MOST_PROBLEMS} problems; the rest show once these are fixed."
        found[-1] = found[-1]._replace(text=message, lacks_a_semicolon=False)
    return found


def _all_problems(program: Program) -> Iterator[Finding]:
    for placed, unit in program.pieces:
        for problem in placed.piece.problems:
            if not (problem.may_be_newer_ptx and unit.is_newer_than_our_tables):
                span = placed.span(problem.start, problem.end)
                yield _finding(problem, span, _function_at(placed, problem.start))
    if not program.outline.macros.has_includes:
        for definition in program.definitions:
            yield from _unknown_names(definition)


def _unknown_names(definition: Definition) -> Iterator[Finding]:
    families: dict[str, list[FreeName]] = {}
    for free in definition.function.free_names:
        if _is_unknown(free, definition.unit):
            stem = free.name if free.role == "label" else free.name.rstrip("0123456789")
            families.setdefault(stem, []).append(free)
    for family in families.values():
        # One slip in `.reg .f32 %f<1161>` is one fault, not a thousand.
        is_one_fault = len(family) > _MOST_OF_ONE_FAMILY
        for free in family[:1] if is_one_fault else family:
            subject = quoted(free.name) + (
                f" and {len(family) - 1} more like it are" if is_one_fault else " is"
            )
            message = _explain(free, subject, family)
            problem = Problem(free.start, free.start + len(free.name), message, "unknown-name")
            span = definition.placed.span(problem.start, problem.end)
            yield _finding(problem, span, definition.function)


def _is_unknown(free: FreeName, unit: Unit) -> bool:
    name = free.name
    if free.role in ("event", "excused") or name in unit.functions:
        return False
    if unit.variable(name) is not None:
        return False
    could_be_special = name[0] == "%" and free.role == "read" and free.outgrown_range is None
    if could_be_special and unit.is_newer_than_our_tables:
        return False
    return not is_excused(name, unit.damaged_names)


def _explain(free: FreeName, subject: str, family: list[FreeName]) -> str:
    if free.role == "label":
        name = quoted(free.name)
        return (
            f"There is no label {name} in this block or one around it. Add it, or correct the name."
        )
    if (declared := free.outgrown_range) is not None:
        members = (each.name for each in family if each.outgrown_range is declared)
        needed = max(int(name.removeprefix(declared.name)) for name in members) + 1
        present, wider = (quoted(f"{declared.name}<{n}>") for n in (declared.count, needed))
        return f"{subject} past the end of {present}. Widen the range to {wider}."
    is_read = free.role == "read" and free.name[0] == "%"
    if is_read and (special := nearest(free.name, SPECIAL_REGISTERS)):
        return f"{subject} not declared. Declare it, or did you mean {quoted(special)}?"
    return f"{subject} not declared. Declare it above its first use, or correct the name."


def _function_at(placed: Placed, offset: int) -> Function | None:
    items = (item for part in placed.piece.parts for item in part.items)
    functions = (item for item in items if isinstance(item, Function))
    return next((each for each in functions if each.start <= offset <= each.end), None)


def _finding(problem: Problem, span: Span, function: Function | None) -> Finding:
    severity: Severity = "warning" if problem.code == "unknown-instruction" else "error"
    kernel = function.name if function is not None and function.is_kernel else None
    finding = Finding(problem.code, severity, problem.message, span, kernel or None)
    return finding._replace(lacks_a_semicolon=problem.lacks_a_semicolon)
