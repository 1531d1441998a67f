"""Show the machine code by PTX line, with live registers, spills and bank conflicts."""

import argparse

from ptxfit.analysis.descriptions import caveats
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.machine_code import MachineCode, machine_code_of
from ptxfit.analysis.machine_code_text import listing_rows, no_machine_code
from ptxfit.analysis.plan import PtxKernel
from ptxfit.cli.as_json import SCHEMA, print_json, trace_fields
from ptxfit.cli.files import Files, check_choice, opened_files
from ptxfit.cli.options import EXIT_ERROR_IN_FILE, WrongCall
from ptxfit.cli.per_kernel import (
    Json,
    add_file_arguments,
    file_fields,
    function_fields,
    print_with_findings,
)
from ptxfit.cli.terminal import complain
from ptxfit.sass.listing import Instruction
from ptxfit.survey import Survey, SurveyedKernel

Listed = list[tuple[Fit, MachineCode | str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.epilog = "It needs ptxas and nvdisasm, so the register source is always ptxas."


def run(options: argparse.Namespace) -> int:
    if options.register_source not in (None, "auto", "ptxas"):
        raise WrongCall("--register-source: only ptxas makes machine code, so sass always uses it.")
    options.register_source = "ptxas"
    listed: list[Json] = []
    with opened_files(options) as files:
        if (nvdisasm := files.batch.search.nvdisasm) is not None and nvdisasm.problem:
            raise WrongCall(f"sass shows machine code, but {nvdisasm.problem}")
        for path, survey in files.surveys([options.path]):
            if not isinstance(survey, Survey):
                advice = "Write its PTX with `nvcc -ptx -lineinfo`, and give that."
                raise WrongCall(f"{path} is CUDA source, and sass goes by lines of PTX. {advice}")
            check_choice(path, survey, files)
            files.batch.start(job for each in survey.plan.kernels for job in each.listing_jobs)
            kernels = [(kernel.planned, _listed(kernel, files)) for kernel in survey.kernels]
            if options.format == "json":
                described = [_kernel_as_json(*each) for each in kernels]
                listed.append(file_fields(path, survey, described))
            else:
                _print(path, survey, kernels)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": listed})
    return files.status


def _listed(kernel: SurveyedKernel, files: Files) -> Listed:
    planned = kernel.planned
    codes = [machine_code_of(planned, each, files.batch.answer_to) or "" for each in planned.builds]
    files.progress.clear()
    failures = [each for each in codes if isinstance(each, str)]
    for why in dict.fromkeys(failures) if codes else ["None of the chosen GPUs can run it."]:
        complain(no_machine_code(planned.name, why))
        files.status = max(files.status, EXIT_ERROR_IN_FILE)
    return list(zip(kernel.fits, codes, strict=True))


def _print(path: str, survey: Survey, kernels: list[tuple[PtxKernel, Listed]]) -> None:
    paragraphs = []
    for _, listed in kernels:
        for fit, code in listed:
            if isinstance(code, MachineCode):
                paragraphs.append("\n".join(row.text for row in listing_rows(code, fit)))
                paragraphs.append("\n".join(f"note: {note}" for note in caveats(fit)))
    print_with_findings(paragraphs, path, survey.diagnostics)


def _kernel_as_json(kernel: PtxKernel, listed: Listed) -> Json:
    return function_fields(kernel.definition) | {
        "results": [fit.result for fit, _ in listed],
        "listings": [
            {"gpu": fit.gpu.name, "failure": code}
            if isinstance(code, str)
            else {"gpu": fit.gpu.name, "failure": None} | _listing_as_json(code)
            for fit, code in listed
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
        "live": instruction.live,
        "spill_store_bytes": instruction.spill.stored,
        "spill_load_bytes": instruction.spill.loaded,
        "trace": trace and rule and trace_fields(trace, rule),
    }
