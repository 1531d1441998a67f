"""`bank-conflict`: sources that take turns at a bank, in the machine code of a line."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ptxfit.findings import Finding, Unavailable
from ptxfit.rules.rule import Rule, RuleContext
from ptxfit.wording import counted, quoted

if TYPE_CHECKING:
    from ptxfit.model.machine_code import Line, MachineCode


def _check(context: RuleContext) -> Iterator[Finding]:
    """Where conflicts were asked for and cannot be looked for, one `not-exact` says why."""
    kernels = (each for each in context.ptx.kernels if RULE.code in each.chosen.settings.enable)
    if not (builds := [(kernel, build) for kernel in kernels for build in kernel.builds]):
        return
    from ptxfit.model.machine_code import listing_jobs, machine_code_of  # Most runs need neither.

    context.results.want(job for _, build in builds for job in listing_jobs(build))
    told: set[Unavailable] = set()
    for kernel, build in builds:
        code = machine_code_of(kernel, build, context.results)
        is_broken = build.excerpt is not None and build.excerpt.is_broken
        if code and not isinstance(code, Unavailable) and code.listing.rule is None:
            code = Unavailable(f"ptxfit has no bank rule for {code.target}. Name a newer GPU.")
        if code and not isinstance(code, Unavailable):
            for line in code.lines(keep=lambda line: line.conflicts).values():
                if (span := code.span_of(line.conflicts[0])) is not None:
                    yield _finding(line, code).at(span, kernel.name, build.gpu.name)
        elif isinstance(code, Unavailable) and code not in told and not is_broken:
            told.add(code)
            message = (
                f"Bank conflicts were not checked, as that needs the machine code. {code.reason}"
            )
            finding = Finding("not-exact", "information", message)
            yield finding.at(kernel.location.name_span, kernel.name)


def _finding(line: "Line", code: "MachineCode") -> Finding:
    from ptxfit.render.banks import ASSUMED, cause_of_conflict

    first, rule = line.conflicts[0], code.listing.rule
    assert first.trace is not None
    assert rule is not None
    sentences = [
        f"On {code.gpu.name}, {quoted(first.text)} loses {counted(first.lost_cycles, 'cycle')}: "
        f"{cause_of_conflict(first.trace, rule)}."
    ]
    if others := len(line.conflicts) - 1:
        sentences.append(f"This line has {counted(others, 'more conflict')}.")
    if rule.is_assumed:
        sentences.append(ASSUMED)
    sentences.append(
        "ptxas chooses the registers. If this is a hot loop, try another order of its operations "
        "or a looser launch bound, and measure."
    )
    return Finding("bank-conflict", "hint", " ".join(sentences), names_its_gpus=True)


RULE = Rule(
    "bank-conflict",
    "A line's machine code waits on a register bank.",
    check_ptx=_check,
    is_on_by_default=False,
    needs_machine_code=True,
)
