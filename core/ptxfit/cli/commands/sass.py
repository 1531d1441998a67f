"""Show the machine code by line, with live registers, spills and bank conflicts."""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import chain

from ptxfit.cli.file_flags import add_one_file
from ptxfit.cli.files import Files
from ptxfit.cli.formats.as_json import trace_fields
from ptxfit.cli.formats.per_kernel import Json, Output, note_lines, print_kernels, refuse_a_log
from ptxfit.cli.options import EXIT_ERROR_IN_FILE, WrongCall, insist_on_ptxas, search_from
from ptxfit.findings import Unavailable
from ptxfit.inputs.paths import is_a_binary
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.fit import Fit
from ptxfit.model.machine_code import MachineCode, listed_codes
from ptxfit.render.machine_code import NO_GPU_RUNS_IT, listing_rows, no_machine_code
from ptxfit.sass.listing import Instruction

_Codes = list[tuple[Fit, MachineCode | Unavailable]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_one_file(parser, "PTX or a binary")
    parser.epilog = "It needs nvdisasm, and for PTX ptxas, which is then the register source."


def run(options: argparse.Namespace) -> int:
    found, is_built = search_from(options), is_a_binary(options.path)
    if not is_built:
        insist_on_ptxas(options, "only ptxas makes machine code, so sass always uses it.")
    if (is_built or not found.problem) and found.nvdisasm is not None and found.nvdisasm.problem:
        raise WrongCall(f"sass shows machine code, but {found.nvdisasm.problem}")
    return print_kernels(options, _output)


def _output(analysis: FileAnalysis, files: Files) -> Output:
    refuse_a_log(analysis)
    if analysis.ptx is None and not analysis.is_built:
        cause = f"{analysis.path} is CUDA source, and sass goes by lines of PTX."
        raise WrongCall(f"{cause} Give what `nvcc -lineinfo` makes of it, with -ptx or -cubin.")
    by_kernel = files.answer(partial(listed_codes, analysis.kernels))
    for kernel, codes in zip(analysis.kernels, by_kernel, strict=True):
        failures = dict.fromkeys(code for _, code in codes if isinstance(code, Unavailable))
        for why in failures if codes else [NO_GPU_RUNS_IT]:
            files.mention(no_machine_code(kernel.name, why))
            files.status = max(files.status, EXIT_ERROR_IN_FILE)
    return Output(chain.from_iterable(map(_paragraphs, by_kernel)), map(_as_json, by_kernel))


def _paragraphs(codes: _Codes) -> Iterator[str]:
    for fit, code in codes:
        if isinstance(code, MachineCode):
            yield "\n".join(row.text for row in listing_rows(code, fit))
            yield "\n".join(note_lines([fit]))


def _as_json(codes: _Codes) -> Json:
    return {
        "results": [fit.result for fit, _ in codes],
        "listings": [
            {"gpu": fit.gpu.name, "failure": code.reason}
            if isinstance(code, Unavailable)
            else {"gpu": fit.gpu.name, "failure": None} | _listing_as_json(code)
            for fit, code in codes
        ],
    }


def _listing_as_json(code: MachineCode) -> Json:
    peak = code.peak
    return {
        "arch": str(code.target),
        "tools": [code.ptxas, code.listing.tool],
        "bank_rule": code.listing.rule,
        "peak": peak and {"live": peak.live, "line": code.line_of(peak), "offset": peak.offset},
        "is_recounted": code.is_recounted,
        "why_no_counts": code.listing.why_no_counts,
        "lines": [
            {
                "line": number,
                "live": line.live,
                "instructions": len(line.instructions),
                "bank_conflicts": len(line.conflicts),
                "spill_store_bytes": line.spill.stored,
                "spill_load_bytes": line.spill.loaded,
            }
            for number, line in code.lines().items()
        ],
        "instructions": [_instruction_as_json(each, code) for each in code.whole.instructions],
    }


def _instruction_as_json(instruction: Instruction, code: MachineCode) -> Json:
    trace, rule = instruction.trace, code.listing.rule
    return {
        "offset": instruction.offset,
        "function": instruction.function,
        "labels": instruction.labels,
        "opcode": instruction.opcode,
        "text": instruction.text,
        "line": code.line_of(instruction),
        "source": code.source_of(instruction),
        "live": instruction.live,
        "spill_store_bytes": instruction.spill.stored,
        "spill_load_bytes": instruction.spill.loaded,
        "trace": trace and rule and trace_fields(trace, rule),
    }
