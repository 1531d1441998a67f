"""The section on live registers: their course along the kernel, and what holds their peak."""

from collections.abc import Iterator
from dataclasses import replace

from ptxfit.findings import Unavailable
from ptxfit.model.machine_code import MachineCode, is_quick_to_list, listing_jobs, machine_code_of
from ptxfit.model.ptx import Build, SourceLine
from ptxfit.queries.built_peak import holders_in
from ptxfit.queries.live_registers import live_registers
from ptxfit.queries.peak import Holders, explain_peak
from ptxfit.render.machine_code import counted_by, true_peak_sentence
from ptxfit.render.peak import estimate_phrase, holders_phrase, remarks
from ptxfit.render.tables import line_phrase
from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.features.details.overview import as_code
from ptxfit_server.features.details.page import (
    Block,
    Button,
    Buttons,
    Paragraph,
    Profile,
    Row,
    Table,
)
from ptxfit_server.features.details.subject import Subject


def build_to_list(subject: Subject) -> Build | None:
    """Return the build whose machine code has the true counts, if that comes soon."""
    kernel, fit = subject.kernel, subject.on_its_gpu
    build = kernel.build_of(fit)
    is_quick = build.listing is not None or is_quick_to_list(build)
    return build if fit.exact and is_quick and kernel.why_stale is None else None


def register_blocks(subject: Subject, results: JobResults) -> Iterator[Block]:
    """Raises NotYet."""
    kernel = subject.kernel
    if kernel.why_stale is not None or not kernel.builds:
        yield Paragraph("Live registers appear once the present text is compiled.", "quiet")
        return
    if (build := build_to_list(subject)) is not None:
        for job in listing_jobs(build):
            results.need(job)
    found = machine_code_of(kernel, kernel.build_of(subject.on_its_gpu), results)
    code = found if isinstance(found, MachineCode) and found.peak else None
    if code is None:
        subject = subject._replace(kernel=(kernel := kernel.source.with_ptx(kernel, results)))
    if (live := live_registers(kernel, code)).counts:
        yield Profile(live, kernel.file)
    if live.peak is not None:
        count, where = live.counts[live.peak], line_phrase(live.peak, kernel.file)
        figure = estimate_phrase(count, subject.fit, " live") if code is None else f"{count} live"
        source = "an estimate" if code is None else counted_by(code)
        yield Paragraph(f"The peak is at {where}: {figure} ({source}).")
    most = code.peak.live if code and code.peak else None
    if live.peak is None and most is not None:
        yield Paragraph(f"The peak is {most} live, in code that has no line of source.")
    yield from _what_holds_it(subject, code, results)
    if code and not kernel.file and (most or 0) > max(live.counts.values(), default=0):
        yield Paragraph(true_peak_sentence(code))
    if build is not None and isinstance(found, Unavailable):
        yield Paragraph(f"Exact counts need the machine code. {found.reason}", "quiet")
    elif isinstance(found, MachineCode) and code is None:
        yield Paragraph(true_peak_sentence(found), "quiet")
    elif build is None and found is None and subject.fit.exact is not None:
        yield Paragraph(
            "This kernel is large, so its exact counts wait until you ask for its machine code.",
            "quiet",
        )
    if subject.is_in_this_file:
        peak = [Button("Go to peak", "peak")] if live.peak else []
        listing = (
            [] if isinstance(found, Unavailable) else [Button("Show machine code", "machineCode")]
        )
        yield Buttons([*peak, *listing])


def _what_holds_it(
    subject: Subject, code: MachineCode | None, results: JobResults
) -> Iterator[Block]:
    kernel, sentences = subject.kernel, []
    holders = holders_in(code) if code and kernel.ptx is None else ()
    if kernel.ptx is not None:
        explained = explain_peak(kernel.ptx, kernel._replace(fits=(subject.fit,)), code, results)
        holders, sentences = explained.peak.holders if explained.peak else (), remarks(explained)
    if holders:
        yield Table(("Registers", "What they hold"), [_row(e, subject) for e in holders], "><")
    if sentences:
        yield Paragraph(" ".join(sentences))


def _row(holders: Holders, subject: Subject) -> Row:
    kernel = subject.kernel
    if kernel.file:
        holders = replace(holders, sources=tuple(map(kernel.line_now, holders.sources)))
        place = next(iter(holders.sources), None)
    else:
        place = SourceLine("", holders.lines[0]) if holders.lines else None
    phrase = holders_phrase(holders, as_code, bool(kernel.file), kernel.file)
    return Row([str(holders.registers), phrase], place)
