"""The hover at a register peak: which values hold it, and what to do about it."""

from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import code_at_hand
from ptxfit.model.names import short_name
from ptxfit.model.ptx import PtxFunction, SourceLine
from ptxfit.queries.lines import figures_by_line
from ptxfit.queries.peak import ExplainedPeak, explain_peak
from ptxfit.render.machine_code import counted_by, true_peak_sentence
from ptxfit.render.peak import holders_phrase, peak_sentence, remarks
from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.snapshot import Snapshot


def peak_paragraphs(
    snapshot: Snapshot, line: int, markup: Markup, results: JobResults
) -> list[str]:
    """Return nothing unless a function has its peak on that line. Raises NotYet."""
    analysis = snapshot.analysis
    if (ptx := analysis.ptx) is not None:
        for definition in ptx.program.definitions_in(range(line, line + 1)):
            kernel = next((each for each in analysis.kernels if each.location is definition), None)
            if found := _in_ptx(ptx.function(definition), kernel, line, markup, results):
                return found
    elif snapshot.pressure_hints != "off":
        for kernel, *_ in analysis.groups:
            function = kernel.ptx if kernel.why_stale is None and kernel.variant is None else None
            if function and (found := _in_source(function, kernel, line, markup, results)):
                return found
    return []


def _in_ptx(
    function: PtxFunction,
    kernel: AnalyzedKernel | None,
    line: int,
    markup: Markup,
    results: JobResults,
) -> list[str]:
    definition, start = function.definition, function.pressure.profile.peak_start
    code = kernel and code_at_hand(kernel, results)
    true_peak = code and code.peak_in(definition.lines)
    if line != (true_peak.line if true_peak else start and definition.placed.line_of(start)):
        return []
    explained = explain_peak(function, kernel, code, results)
    paragraphs = _paragraphs(explained, "", markup, in_source=False)
    if code and true_peak and true_peak.instruction is not code.peak:
        paragraphs.append(markup.plain(true_peak_sentence(code)))
    return paragraphs


def _in_source(
    function: PtxFunction, kernel: AnalyzedKernel, line: int, markup: Markup, results: JobResults
) -> list[str]:
    code = code_at_hand(kernel, results)
    if figures_by_line(kernel, code).peak != SourceLine(kernel.location.file or "", line):
        return []
    whose = f" of {markup.code(short_name(kernel.name))}"
    return _paragraphs(explain_peak(function, kernel, code, results), whose, markup, in_source=True)


def _paragraphs(
    explained: ExplainedPeak, whose: str, markup: Markup, *, in_source: bool
) -> list[str]:
    if explained.peak is None:
        return []
    code = explained.code
    counted = f" on {code.gpu.name}, by {counted_by(code)}" if code else ""
    sentence = peak_sentence(explained, markup.code, in_source)
    items = (
        f"- {markup.strong(str(each.registers))} {holders_phrase(each, markup.code, in_source)}"
        for each in explained.peak.holders
    )
    heading = f"{markup.strong('Register peak')}{whose}{counted}: {sentence}"
    return [heading, "\n".join(items), *remarks(explained)]
