"""Edits to a kernel that is written in PTX: its launch bounds, and comments of settings."""

from collections.abc import Iterator, Sequence
from functools import partial

from ptxfit.findings import Unavailable
from ptxfit.hardware.gpus import Gpu
from ptxfit.model.exact import exact_in
from ptxfit.model.excerpt import Edit
from ptxfit.model.fit import Fit, fit_of
from ptxfit.model.kernel import AnalyzedKernel, Bound, KernelGroup, KernelSource, TextEdit
from ptxfit.queries.sweep import NO_FIGURES, blocks_by_budget, why_no_bounds
from ptxfit.registers.cap import honoured_min_blocks, honoured_threads, register_cap
from ptxfit.settings.comments import last_value_span, new_comment
from ptxfit.syntax.program import Definition
from ptxfit.syntax.scanning import REST_OF_LINE_IS_BLANK
from ptxfit.syntax.tree import Bounds
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.ptxas import Assemble


class PtxSource(KernelSource):
    def bounds(
        self, group: KernelGroup, kernel: AnalyzedKernel, fit: Fit
    ) -> Sequence[Bound] | Unavailable:
        if (refusal := why_no_bounds(fit)) is not None:
            return refusal
        definition, bounds = kernel.definition, []
        for name, value, cuda, changed in _directives(fit, kernel.gpus.able):
            edit = _with_directive(definition, name, value)
            placed = TextEdit(definition.placed.span(edit.start, edit.end), edit.text)
            measure = partial(_measure, fit, changed, edit)
            bounds.append(Bound(f"{name} {value}", cuda, placed, measure))
        return bounds

    def setting_edit(
        self, kernel: AnalyzedKernel, key: str, value: object, *, replaces: bool
    ) -> TextEdit:
        definition = kernel.definition
        placed, start = definition.placed, definition.function.start
        comments = (comment for own, comment in definition.comments if own is placed)
        if replaces and (span := last_value_span(placed, comments, key)):
            return TextEdit(span, str(value))
        line_start = start - definition.span.column + 1
        before = placed.piece.text[line_start:start]
        indent = None if line_start < 0 or before.strip() else before
        inserted = new_comment(key, value, indent, placed.piece.line_end)
        return TextEdit(placed.span(start, start), inserted)


PTX_SOURCE = PtxSource()


def _measure(
    fit: Fit, bounds: Bounds, edit: Edit, group: KernelGroup, results: JobResults
) -> Fit | Unavailable:
    """Assemble the edited text, so that what is measured is what the fix writes."""
    kernel = group[0]
    build = kernel.build_of(fit)
    assert build.excerpt is not None
    assert build.job is not None
    excerpt, options = build.excerpt.edited(edit), (build.job.target, build.job.maxrregcount)
    edited = Assemble(excerpt.fingerprint, excerpt.text, *options, flags=build.job.flags)
    answer, resources = results.need(edited), kernel.resources._replace(bounds=bounds)
    if exact := exact_in(answer, kernel.name, resources):
        return fit_of(resources, kernel.chosen, fit.gpu, kernel.gpus, kernel.terms, exact)
    errors = (each.text for each in answer.log.errors)
    return Unavailable(answer.fault.message if answer.fault else next(errors, NO_FIGURES))


def _with_directive(kernel: Definition, name: str, value: int) -> Edit:
    function, piece, written = kernel.function, kernel.placed.piece, f"{name} {value}"
    if present := function.directive(name):
        return Edit(function, present.start, present.end, written)
    if blank := REST_OF_LINE_IS_BLANK.match(piece.text, function.header_end):
        return Edit(function, blank.end(), blank.end(), piece.line_end + written)
    return Edit(function, function.header_end, function.header_end, f" {written}")


def _directives(fit: Fit, gpus: Sequence[Gpu]) -> Iterator[tuple[str, int, str, Bounds]]:
    """Yield each directive and its value, the same in CUDA C++, and the bounds with it."""
    sm, bounds = fit.gpu.architecture, fit.resources.bounds
    bounded = honoured_threads(sm, bounds)
    for registers, blocks in blocks_by_budget(fit).items():
        # `.minnctapersm` counts blocks of the bound's size, which the launch may stay under.
        for asked in (blocks, *range(1, blocks)) if bounded and bounds.maxnreg is None else ():
            changed = bounds._replace(minnctapersm=asked)
            is_honoured = all(honoured_min_blocks(gpu.architecture, changed) for gpu in gpus)
            if is_honoured and register_cap(sm, changed, None).registers == registers:
                yield ".minnctapersm", asked, f"__launch_bounds__({bounded}, {asked})", changed
                break
        else:
            # The flag would be ignored by a kernel that has bounds of its own.
            is_free = not bounded and bounds.maxnreg is None
            cuda = f"-maxrregcount={registers}" if is_free else f"__maxnreg__({registers})"
            yield ".maxnreg", registers, cuda, bounds._replace(maxnreg=registers)
