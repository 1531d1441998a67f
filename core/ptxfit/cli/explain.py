"""Show where the register peak is, and which values hold it."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ptxfit.analysis.calls import CallGraph
from ptxfit.analysis.descriptions import outcome_cells, register_figure, register_origin
from ptxfit.analysis.explanation import Peak, live_by_line, loops_in, peak_of
from ptxfit.analysis.explanation_text import holders_phrase, peak_sentence, remarks, source_text
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.machine_code import MachineCode, machine_code_of
from ptxfit.analysis.machine_code_text import (
    AT_THE_PEAK_OF_THE_TEXT,
    counted_by,
    spill_sentences,
    true_peak_sentence,
)
from ptxfit.analysis.names import short_name
from ptxfit.analysis.plan import PtxFile
from ptxfit.analysis.questions import Subject, what_holds_the_peak
from ptxfit.cli.as_json import SCHEMA, print_json
from ptxfit.cli.chart import chart
from ptxfit.cli.files import Files, check_choice, opened_files
from ptxfit.cli.per_kernel import (
    Json,
    add_file_arguments,
    file_fields,
    function_fields,
    notes_paragraph,
    print_with_findings,
)
from ptxfit.registers.pressure import Pressure
from ptxfit.registers.usage import heaviest_calls
from ptxfit.survey import Survey, SurveyedKernel
from ptxfit.syntax.program import Definition
from ptxfit.wording import counted, printable, table

if TYPE_CHECKING:
    from ptxfit.source.cuda_survey import CudaSurvey

_LONGEST_NAME = 60

_Counted = MachineCode | str | None
"""A kernel's machine code, or why ptxas gave figures but there is none."""


class _Explained(NamedTuple):
    definition: Definition
    pressure: Pressure
    peak: Peak | None
    held_by_callers: int = 0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)


def run(options: argparse.Namespace) -> int:
    explained: list[Json] = []
    with opened_files(options) as files:
        for path, survey in files.surveys([options.path]):
            check_choice(path, survey, files)
            codes = _machine_codes(survey, files)
            if not isinstance(survey, Survey):
                explained += _of_source(path, survey, codes, options.format == "json")
            elif options.format == "json":
                kernels = [_as_json(*each, survey.plan) for each in codes]
                explained.append(file_fields(path, survey, kernels))
            else:
                _print(path, survey, codes)
    if options.format == "json":
        print_json({"schema": SCHEMA, "files": explained})
    return files.status


def _of_source(
    path: str, survey: "CudaSurvey", codes: list[tuple[SurveyedKernel, _Counted]], as_json: bool
) -> list[Json]:
    from ptxfit.cli.explain_source import source_json, source_paragraphs

    if as_json:
        pairs = zip(survey.entries, codes, strict=True)
        kernels = (source_json(survey.plan, entry, code) for entry, (_, code) in pairs)
        return [file_fields(path, survey, kernels)]
    paragraphs = []
    for kernel, code in codes:
        paragraphs += [_heading(kernel), *source_paragraphs(survey.plan, kernel, code)]
    print_with_findings(paragraphs, path, survey.diagnostics)
    return []


def _machine_codes(
    survey: "Survey | CudaSurvey", files: Files
) -> list[tuple[SurveyedKernel, _Counted]]:
    """On each kernel's worst GPU, where ptxas builds it."""
    builds = [
        next((build for build, fit in kernel.builds_worst_first[:1] if fit.exact), None)
        for kernel in survey.kernels
    ]
    files.batch.start(job for build in builds if build and (job := build.listing_job))
    codes = [
        (kernel, build and machine_code_of(kernel.planned, build, files.batch.answer_to))
        for kernel, build in zip(survey.kernels, builds, strict=True)
    ]
    files.progress.clear()
    return codes


def _explain(definition: Definition, plan: PtxFile, held_by_callers: int = 0) -> _Explained:
    pressure = plan.pressures[definition.function]
    answer = what_holds_the_peak(Subject.of(definition, plan.program))
    peak = peak_of(definition, pressure.profile, answer)
    return _Explained(definition, pressure, peak, held_by_callers)


def _heaviest_callee(kernel: Definition, plan: PtxFile) -> _Explained | None:
    """Where more is live, with its callers' values, than anywhere in the kernel's own body."""
    targets_of = CallGraph(kernel.unit, plan.pressures).targets_of
    way = list(heaviest_calls(kernel.function, plan.pressures, targets_of))
    if not way:
        return None
    callee = next(each for each in plan.program.definitions if each.function is way[-1][1])
    explained = _explain(callee, plan, sum(call.live_across for call, _ in way))
    return explained if explained.peak else None


def _as_json(kernel: SurveyedKernel, code: _Counted, plan: PtxFile) -> Json:
    def fields(explained: _Explained) -> Json:
        definition, profile = explained.definition, explained.pressure.profile
        by_line = live_by_line(definition.placed, profile)
        return function_fields(definition) | {
            "peak": explained.peak,
            "loops": loops_in(definition.placed, profile),
            "pressure": [{"line": line, "live": live} for line, live in by_line.items()],
        }

    callee = _heaviest_callee(kernel.planned.definition, plan)
    return fields(_explain(kernel.planned.definition, plan)) | {
        "callee": callee and fields(callee) | {"held_by_callers": callee.held_by_callers},
        "machine_code": _counts_as_json(code) if isinstance(code, MachineCode) else None,
        "results": [fit.result for fit in kernel.fits],
    }


def _counts_as_json(code: MachineCode) -> Json | None:
    if (peak := code.peak) is None:
        return None
    return {
        "gpu": code.gpu.name,
        "tool": code.listing.tool,
        "is_recounted": code.is_recounted,
        "peak": {"live": peak.live, "line": code.line_of(peak), "source": code.source_of(peak)},
        "pressure": [{"line": line, "live": live} for line, live in code.live_by_line().items()],
    }


def _print(path: str, survey: Survey, codes: list[tuple[SurveyedKernel, _Counted]]) -> None:
    paragraphs = [each for pair in codes for each in _paragraphs(*pair, survey.plan)]
    print_with_findings(paragraphs, path, survey.diagnostics)


def _paragraphs(kernel: SurveyedKernel, code: _Counted, plan: PtxFile) -> Iterator[str]:
    yield _heading(kernel)
    own = _explain(kernel.planned.definition, plan)
    is_counted = isinstance(code, MachineCode) and code.peak is not None
    if isinstance(code, MachineCode):
        yield from _true_paragraphs(own, code, kernel.fits_worst_first[0])
    yield from _peak_paragraphs(own, kernel.fit_for_its_peak, is_counted)
    if (callee := _heaviest_callee(kernel.planned.definition, plan)) is not None:
        name = _shown_name(callee.definition.function.name)
        yield (
            f"The kernel needs the most while it calls {name}: that function's peak comes on top "
            f"of {counted(callee.held_by_callers, 'register')} that its callers keep."
        )
        yield from _peak_paragraphs(callee, None, False)
    yield notes_paragraph(kernel, code)


def _heading(kernel: SurveyedKernel) -> str:
    name = _shown_name(kernel.planned.name)
    return "\n".join(f"{name} on {_figures(fit)}" for fit in kernel.fits) or name


def _shown_name(name: str) -> str:
    return printable(short_name(name, _LONGEST_NAME))


def _figures(fit: Fit) -> str:
    registers = fit.result.registers
    text = f"{fit.gpu.name}: {register_figure(registers)} registers ({register_origin(fit)})"
    if fit.exact is not None and fit.exact.spilled:
        text += f", {fit.exact.spilled} B spilled"
    if fit.result.occupancy is not None:
        blocks, share, _ = outcome_cells(fit)
        noun = "block" if fit.result.occupancy.blocks_per_sm == 1 else "blocks"
        text += f", {blocks} {noun} per SM, {share} occupancy"
    return text


def _true_paragraphs(explained: _Explained, code: MachineCode, fit: Fit) -> Iterator[str]:
    definition, sentences = explained.definition, []
    if own_peak := code.peak_in(definition.lines):
        loops = loops_in(definition.placed, explained.pressure.profile)
        yield chart(code.live_by_line(definition.lines), loops, own_peak[0])
        sentences.append(f"These are the true counts on {code.gpu.name}, by {counted_by(code)}.")
    source = code.peak and code.source_of(code.peak)
    sentences.append(true_peak_sentence(code, source_text(source, str) if source else ""))
    yield "\n".join([*sentences, *spill_sentences(code, fit)])


def _peak_paragraphs(explained: _Explained, fit: Fit | None, is_counted: bool) -> Iterator[str]:
    """`is_counted` says that the true counts have been shown."""
    placed, pressure, peak = explained.definition.placed, explained.pressure, explained.peak
    if peak is None:
        yield f"No value in {'its PTX' if is_counted else 'it'} needs a register."
        return
    profile = pressure.profile
    if not is_counted:
        yield chart(live_by_line(placed, profile), loops_in(placed, profile), peak.line)
    rows = [("", str(each.registers), holders_phrase(each, str)) for each in peak.holders]
    where = AT_THE_PEAK_OF_THE_TEXT if is_counted else "At the peak"
    yield f"{where}, {peak_sentence(peak, str)}:\n{table(rows, '<><')}"
    yield "\n".join(remarks(peak, pressure.traits.peaks, fit))
