"""`ptxfit explain` for a binary's kernel, which has machine code and no PTX."""

from collections.abc import Iterator

from ptxfit.cli.formats.chart import chart
from ptxfit.cli.formats.explanation_text import figure_lines, source_table, true_counts_sentence
from ptxfit.cli.formats.per_kernel import Json, note_lines
from ptxfit.findings import Unavailable
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import MachineCode
from ptxfit.queries.built_peak import holders_in
from ptxfit.queries.lines import figures_by_line
from ptxfit.render import machine_code as wording
from ptxfit.render.peak import holders_phrase
from ptxfit.wording import table


def built_paragraphs(kernel: AnalyzedKernel, code: MachineCode | Unavailable) -> Iterator[str]:
    yield figure_lines(kernel)
    if isinstance(code, MachineCode):
        if (figures := figures_by_line(kernel, code)).live:
            yield source_table(kernel, figures)
        elif code.peak is not None:
            own = code.function_of(code.peak).instructions
            live = {each.offset: each.live for each in own if each.live}
            yield chart(live, (), code.peak.offset, "Offsets", "04x")
        sentences = [true_counts_sentence(code)] if code.peak else []
        sentences += (
            wording.source_sentence(code),
            *wording.spill_sentences(code, kernel.worst_fit),
        )
        yield "\n".join(sentences)
        rows = [("", str(e.registers), holders_phrase(e, str, True)) for e in holders_in(code)]
        yield wording.true_peak_sentence(code) + (f"\n{table(rows, '<><')}" if rows else "")
    yield "\n".join(note_lines(kernel.fits))


def built_json(kernel: AnalyzedKernel, code: MachineCode | Unavailable) -> Json:
    """The fields that are of a kernel's PTX are empty."""
    true_counts = None
    if isinstance(code, MachineCode) and (peak := code.peak) is not None:
        place = {"line": code.line_of(peak), "source": code.source_of(peak), "offset": peak.offset}
        true_counts = {
            "gpu": code.gpu.name,
            "tool": code.listing.tool,
            "is_recounted": code.is_recounted,
            "peak": {"live": peak.live, **place, "holders": holders_in(code)},
            "pressure": [{"line": at, "live": live} for at, live in code.live_by_line().items()],
        }
    of_ptx: Json = {"peak": None, "loops": [], "pressure": [], "callee": None}
    return of_ptx | {"machine_code": true_counts, "results": [fit.result for fit in kernel.fits]}
