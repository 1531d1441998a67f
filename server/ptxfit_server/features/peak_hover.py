"""The hover at a register peak: which values hold it, and what to do about it."""

from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import code_at_hand
from ptxfit.model.names import short_name
from ptxfit.model.ptx import PtxFunction, SourceLine
from ptxfit.queries.lines import figures_by_line
from ptxfit.queries.peak import ExplainedPeak, explain_peak
from ptxfit.render.machine_code import AT_THE_PEAK_OF_THE_TEXT, counted_by, true_peak_sentence
from ptxfit.render.peak import holders_phrase, peak_sentence, remarks, source_text
from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.snapshot import Snapshot


def peak_paragraphs(
    snapshot: Snapshot, line: int, markup: Markup, results: JobResults
) -> list[str]:
    """Return nothing unless a peak is on that line, by PTX or by machine code. Raises NotYet."""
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
    if line not in (true_peak and true_peak[0], start and definition.placed.line_of(start)):
        return []
    heading, paragraphs = markup.strong("Register peak"), []
    if code is not None and true_peak is not None:
        sentence = markup.plain(true_peak_sentence(code))
        paragraphs.append(f"{heading} on {code.gpu.name}, by {counted_by(code)}: {sentence}")
        heading = AT_THE_PEAK_OF_THE_TEXT
    if (explained := explain_peak(function, kernel, results)).peak is not None:
        paragraphs.append(f"{heading}: {peak_sentence(explained.peak, markup.code)}")
    return paragraphs + _holders(explained, markup, in_source=False)


def _in_source(
    function: PtxFunction, kernel: AnalyzedKernel, line: int, markup: Markup, results: JobResults
) -> list[str]:
    figures = figures_by_line(kernel, code_at_hand(kernel, results))
    if figures.peak != (here := SourceLine(kernel.location.file or "", line)):
        return []
    whose = f"of {markup.code(short_name(kernel.name))} on {kernel.worst_fit.gpu.name}"
    by = "by its PTX" if figures.is_estimated else "by its machine code"
    paragraphs = [f"{markup.strong('Register peak')} {whose}: {figures.count_at(here)} live, {by}."]
    explained = explain_peak(function, kernel, results)
    if (peak := explained.peak) is not None and not figures.is_estimated:
        where = f" at {source_text(peak.source, markup.code)}" if peak.source else ""
        paragraphs.append(f"Only PTX names its values. Its own peak is ~{peak.live}{where}:")
    return paragraphs + _holders(explained, markup, in_source=True)


def _holders(explained: ExplainedPeak, markup: Markup, *, in_source: bool) -> list[str]:
    items = (
        f"- {markup.strong(str(each.registers))} {holders_phrase(each, markup.code, in_source)}"
        for each in (explained.peak.holders if explained.peak else ())
    )
    return ["\n".join(items), *remarks(explained)]
