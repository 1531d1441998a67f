"""The sections that need no further work: figures, findings, charts, choices and inputs."""

from collections.abc import Iterable, Iterator, Sequence

from ptxfit.model.instance_names import names_with_room_for_arguments
from ptxfit.model.memory import CostlyAccess
from ptxfit.model.names import display_name
from ptxfit.model.ptx import SourceLine
from ptxfit.render import descriptions, inputs
from ptxfit.render.launches import OF_A_LAUNCH, launch_cells, launch_sentences
from ptxfit.render.tables import Cells, alignments_of, cells_of
from ptxfit.rules import findings_on_a_fit
from ptxfit.rules.launch_faults import faults_of
from ptxfit.wording import printable
from ptxfit_server.features.details.page import (
    Block,
    Charts,
    Choice,
    Figures,
    Paragraph,
    Row,
    Section,
    Table,
)
from ptxfit_server.features.details.subject import Subject
from ptxfit_server.features.kernel_code import chosen_fit, instance_key

_MOST_FINDINGS, _MOST_ROWS = 8, 500
_LONGEST_ARGUMENTS = 40
_OUTCOME = ("Registers", "Spills", "Blocks", "Occupancy")


def as_code(text: str) -> str:
    return "`" + printable(text).replace("`", "'") + "`"


def summary(subject: Subject) -> Section:
    kernel, fit, cells = subject.kernel, subject.fit, cells_of(subject.fit)
    figures = [
        (cells["Registers"], "registers"),
        (
            cells["Blocks"],
            "block per SM" if cells["Blocks"].lstrip("≤~") == "1" else "blocks per SM",
        ),
        (cells["Occupancy"], "occupancy"),
    ]
    figures += [(cells["Spills"], "spilled")] if fit.spilled else []
    sentence = f"On {fit.gpu.name}, with {descriptions.launch_sentence(fit)}."
    if 0 <= fit.ratio < 1 and all(e.code != "low-occupancy" for e in findings_on_a_fit(fit)):
        sentence += f" Limited by {cells['Limited by']}."
    blocks: list[Block] = [Figures(figures), Paragraph(sentence)]
    if kernel.why_stale is not None:
        blocks.append(Paragraph(f"These figures are stale: {kernel.why_stale}", "warning"))
    if kernel.marks:
        marks = ", ".join(kernel.marks)
        blocks.append(Paragraph(f"{marks[0].upper()}{marks[1:]}: see Inputs.", "information"))
    if unable := descriptions.unable_sentence(kernel.gpus):
        blocks.append(Paragraph(unable, "information"))
    blocks += _findings(subject)
    return Section("summary", "", blocks)


def _findings(subject: Subject) -> Iterator[Paragraph]:
    kernel, gpu = subject.kernel, subject.fit.gpu.name
    own = [e for e in subject.snapshot.analysis.findings if e.kernel == kernel.name]
    shown = [e for e in (kernel.variant.findings if kernel.variant else own) if e.holds_on(gpu)]
    # The table of accesses has those on memory.
    shown = [each for each in shown if not isinstance(each.detail, CostlyAccess)]
    for each in shown[:_MOST_FINDINGS]:
        is_elsewhere = not kernel.variant and each.span.line != kernel.location.name_span.line
        place = SourceLine(each.file or kernel.file, each.span.line) if is_elsewhere else None
        yield Paragraph(each.message, each.severity, place)
    if (rest := len(shown) - _MOST_FINDINGS) > 0:
        yield Paragraph(f"The editor's list of problems has {rest} more.", "quiet")


def occupancy(subject: Subject) -> Iterator[Section]:
    fit = subject.fit
    if (own := fit.result.occupancy) is None:
        return
    sm = fit.gpu.architecture
    sentences = [f"{own.resident_warps} of {sm.warps_per_sm} warps are resident."]
    sentences += descriptions.step_sentences(own, sm)
    sentences += descriptions.range_sentences(fit)
    limits = (
        f"{descriptions.limit_name(resource, own, fit)} {blocks}"
        for resource, blocks in own.limits.items()
        if blocks is not None
    )
    sentences.append(f"Blocks per SM by limit: {', '.join(limits)}.")
    yield Section("occupancy", "Occupancy", [Charts(fit), Paragraph(" ".join(sentences))])


def instances(subject: Subject) -> Iterator[Section]:
    group, is_jit = subject.group, subject.kernel.variant is not None
    if len(group) == 1 and not is_jit:
        return
    heading, rows = "Variant" if is_jit else "Instance", []
    names = names_with_room_for_arguments((each.name for each in group), _LONGEST_ARGUMENTS)
    for each in group:
        fit = chosen_fit(each, subject.choice.gpu)
        # The page's title has the template's name.
        template, bracket, arguments = printable(names[each.name]).partition("<")
        name = each.variant.name if each.variant else bracket + arguments or template
        name += " (stale)" if each.variant and each.why_stale else ""
        choice = subject.choice._replace(instance=instance_key(each), launch=None)
        rows.append((cells_of(fit) | {heading: name}, choice, each is subject.kernel))
    has_several_gpus = len({cells["GPU"] for cells, _, _ in rows}) > 1
    headings = (heading, *(["GPU"] if has_several_gpus else []), *_OUTCOME)
    yield Section("instances", f"{heading}s", _choices(headings, rows))


def gpus(subject: Subject) -> Iterator[Section]:
    if len(fits := subject.kernel.fits_worst_first) > 1:
        rows = (
            (cells_of(e), subject.choice._replace(gpu=e.gpu.name), e is subject.on_its_gpu)
            for e in fits
        )
        yield Section("gpus", "GPUs", _choices(("GPU", *_OUTCOME, "Limited by"), rows))


def _choices(headings: Sequence[str], rows: Iterable[tuple[Cells, Choice, bool]]) -> list[Block]:
    every = [
        Row([cells.get(each, "-") for each in headings], choice=choice, is_marked=is_chosen)
        for cells, choice, is_chosen in rows
    ]
    blocks: list[Block] = [Table(headings, every[:_MOST_ROWS], alignments_of(headings))]
    if (rest := len(every) - _MOST_ROWS) > 0:
        blocks.append(Paragraph(f"{rest} more are no worse than these.", "quiet"))
    return blocks


def launches(subject: Subject) -> Iterator[Section]:
    if subject.fit.written is None:
        return
    rows, fits = [], subject.on_its_gpu.per_launch
    for index, fit in enumerate(fits[:_MOST_ROWS]):
        cells = launch_cells(fit, subject.kernel.file)
        fault = next(faults_of(fit), None)
        rows.append(
            Row(
                [cells.get(each, "-") for each in OF_A_LAUNCH],
                SourceLine(*fit.launched_at[0]) if fit.launched_at else None,
                subject.choice._replace(launch=index) if len(fits) > 1 else None,
                is_marked=len(fits) > 1 and fit.written is subject.fit.written,
                note=f"It fails: {fault.cause}" if fault else "",
            )
        )
    table = Table(OF_A_LAUNCH, rows, alignments_of(OF_A_LAUNCH))
    remarks = [Paragraph(text) for text in [" ".join(launch_sentences(subject.fit))] if text]
    yield Section("launches", "Launches", [table, *remarks])


def sources(subject: Subject) -> Section:
    kernel, fit = subject.kernel, subject.fit
    stated = (
        *inputs.of_the_settings(fit),
        *inputs.of_a_thread(fit, as_code),
        *inputs.of_a_block(fit, as_code),
    )
    rows = [Row(each) for each in stated if each.origin]
    sentences = [kernel.source.how_compiled(kernel, as_code), *kernel.remarks]
    if kernel.variant is not None:
        sentences.append(f"This variant is in {as_code(kernel.variant.path)}.")
    paragraphs = [" ".join(filter(None, sentences)), *descriptions.caveats(fit)]
    paragraphs += inputs.baseline_sentences(kernel)
    if (name := display_name(kernel.name)) != kernel.name:
        paragraphs.append(f"Its full name is {as_code(name)}.")
    table = Table(("Input", "Where it came from"), rows, "<<")
    return Section("inputs", "Inputs", [table, *(Paragraph(e, "quiet") for e in paragraphs if e)])
