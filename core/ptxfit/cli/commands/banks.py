"""Show, cycle by cycle, how an instruction's sources are read from the register banks."""

import argparse

from ptxfit.cli.formats.as_json import SCHEMA, print_json, trace_fields
from ptxfit.cli.options import EXIT_DONE, WrongCall, one_gpu
from ptxfit.cli.terminal import print_lines
from ptxfit.hardware.banks import FOUR_BANKS, BankRule, Trace, bank_rule
from ptxfit.inputs.paths import UnreadablePath, read_source
from ptxfit.render.banks import rule_sentence, sources_phrase, verdict
from ptxfit.sass.listing import traces_of
from ptxfit.sass.written_out import Written, instructions_in
from ptxfit.wording import counted, printable, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="REGISTER",
        help="One instruction's sources, such as R2 R6.reuse R10.64 RZ; or whole machine "
        "instructions, each in quotes; or - to read them from stdin.",
    )
    parser.add_argument(
        "--gpu",
        action="append",
        help="The GPU whose banks to use. Default: four banks, as on Pascal.",
    )


def run(options: argparse.Namespace) -> int:
    words = options.sources
    if words == ["-"]:
        if isinstance(text := read_source("-"), UnreadablePath):
            raise WrongCall(f"-: {text.reason}")
        if not isinstance(text, str):
            raise WrongCall("-: this is a binary, and banks takes text. Give it to `ptxfit sass`.")
        words = [text]
    try:
        gpu, rule = _rule_of(options.gpu or [])
        written = instructions_in(words)
    except ValueError as error:
        raise WrongCall(str(error)) from None
    targets = (at for at, each in enumerate(written) if each.is_branch_target)
    read = traces_of((each.operation for each in written), rule, targets)
    traces = list(zip(written, read, strict=True))
    if options.format == "json":
        instructions = [{"text": each.text} | trace_fields(trace, rule) for each, trace in traces]
        print_json({"schema": SCHEMA, "gpu": gpu, "bank_rule": rule, "instructions": instructions})
        return EXIT_DONE
    paragraphs = [_as_text(each, trace, rule, len(traces) > 1) for each, trace in traces]
    if len(traces) > 1:
        lost = [trace.lost_cycles for _, trace in traces if trace.lost_cycles]
        where = f"{len(lost)} of {len(traces)} instructions"
        paragraphs.append(f"In all: {counted(sum(lost), 'cycle')} lost, in {where}.")
    paragraphs.append(rule_sentence(rule) + ("" if gpu else " For another GPU, give --gpu."))
    print_lines("\n\n".join(paragraphs))
    return EXIT_DONE


def _rule_of(gpus: list[str]) -> tuple[str | None, BankRule]:
    if not gpus:
        return None, FOUR_BANKS
    gpu = one_gpu(gpus, "banks")
    if (rule := gpu.target and bank_rule(gpu.target)) is None:
        raise ValueError(f"--gpu: ptxfit has no bank rule for {gpu.name}. Give sm_50 or later.")
    return gpu.name, rule


def _as_text(written: Written, trace: Trace, rule: BankRule, is_one_of_many: bool) -> str:
    lines = [printable(written.text)] if is_one_of_many else []
    lines.append(sources_phrase(trace, rule) or "No source is in the register file.")
    rows = [("Cycle", *(f"Bank {bank}" for bank in range(rule.banks)))]
    for cycle, registers in enumerate(trace.reads, 1):
        by_bank = {each % rule.banks: f"R{each}" for each in registers}
        rows.append((str(cycle), *(by_bank.get(bank, "-") for bank in range(rule.banks))))
    if trace.reads:
        lines.append(table(rows, ">" + "<" * rule.banks))
    lines.append(f"{verdict(trace, rule)}.")
    if trace.sources and not written.operation.has_plain_widths:
        lines.append(
            "Its operands may be wider than their text shows. `ptxfit sass` has their true widths."
        )
    return "\n".join(lines)
