"""`bank-conflict`: sources that take turns at a bank, in the machine code of a line."""

from collections.abc import Iterator

from ptxfit.analysis.banks_text import ASSUMED, cause_of_conflict
from ptxfit.analysis.machine_code import Line, MachineCode, machine_code_of
from ptxfit.analysis.plan import PtxFile
from ptxfit.findings import Diagnostic, Verdict
from ptxfit.toolchain.ptxas import AnswerTo
from ptxfit.wording import counted, quoted


def bank_conflicts(plan: PtxFile, answer_to: AnswerTo) -> Iterator[Diagnostic]:
    """Where they were asked for and cannot be found, one `not-exact` says why."""
    said: set[str] = set()
    for kernel in plan.kernels:
        for build in kernel.builds if kernel.wants_bank_conflicts else ():
            code = machine_code_of(kernel, build, answer_to)
            if isinstance(code, MachineCode) and code.listing.rule is None:
                code = f"ptxfit has no bank rule for {code.target}. Name a newer GPU."
            if isinstance(code, MachineCode):
                for line in code.lines(keep=lambda line: line.conflicts).values():
                    if (span := code.span_of(line.conflicts[0])) is not None:
                        yield _verdict(line, code).at(span, kernel.name, build.gpu.name)
            elif code and code not in said and not (build.excerpt and build.excerpt.is_broken):
                said.add(code)
                message = f"Bank conflicts are not looked for, which takes machine code. {code}"
                verdict = Verdict("not-exact", "information", message)
                yield verdict.at(kernel.definition.name_span, kernel.name, None)


def _verdict(line: Line, code: MachineCode) -> Verdict:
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
    return Verdict("bank-conflict", "hint", " ".join(sentences))
