"""Edits to a kernel that is written in PTX: its launch bounds, and comments of settings."""

from collections.abc import Iterator, Sequence
from functools import partial

from ptxfit.findings import Unavailable
from ptxfit.hardware.gpus import Gpu
from ptxfit.model.exact import exact_in
from ptxfit.model.excerpt import Edit
from ptxfit.model.fit import Fit, fit_of
from ptxfit.model.kernel import AnalyzedKernel, Bound, KernelGroup, KernelSource, TextEdit
from ptxfit.queries.bounds import (
    SHARED_SPILLING,
    can_spill_to_shared,
    looser_caps,
    size_to_allow,
    tighter_caps,
    why_none_gains,
    why_untouchable,
)
from ptxfit.queries.sweep import NO_FIGURES
from ptxfit.registers.cap import honoured_min_blocks, honoured_threads, register_cap
from ptxfit.settings.comments import last_value_span, new_comment
from ptxfit.syntax.program import Definition
from ptxfit.syntax.scanning import REST_OF_LINE_IS_BLANK
from ptxfit.syntax.tree import Bounds
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.ptxas import Assemble

_FIRST_WITH_SHARED_SPILLS = (8, 7)


class PtxSource(KernelSource):
    def bounds(
        self, group: KernelGroup, kernel: AnalyzedKernel, fit: Fit
    ) -> Sequence[Bound] | Unavailable:
        if (refusal := why_untouchable(fit)) is not None:
            return refusal
        definition, version = kernel.definition, kernel.definition.unit.version
        may_share = bool(version and version >= _FIRST_WITH_SHARED_SPILLS) and can_spill_to_shared(
            group
        )
        caps = tighter_caps(fit) | looser_caps(fit, size_to_allow(fit, kernel.fits))
        bounds = []
        for name, value, cuda, changed in _directives(fit, caps, kernel.gpus.able):
            edit, written = _with_directive(definition, name, value), f"{name} {value}"
            bound = _bound(definition, written, cuda, changed, edit)
            if may_share:
                further = _bound(definition, written, cuda, changed, _with_pragma(definition, edit))
                bound = bound._replace(with_shared_spilling=further._replace(spills_to_shared=True))
            bounds.append(bound)
        if may_share and fit.spilled:
            alone = _bound(definition, "", "", fit.resources.bounds, _with_pragma(definition, None))
            bounds.append(alone._replace(spills_to_shared=True))
        return bounds or why_none_gains(fit)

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


def _bound(kernel: Definition, directive: str, cuda: str, bounds: Bounds, edit: Edit) -> Bound:
    placed = TextEdit(kernel.placed.span(edit.start, edit.end), edit.text)
    return Bound(directive, cuda, placed, partial(_measure, bounds, edit))


def _measure(
    bounds: Bounds, edit: Edit, group: KernelGroup, results: JobResults
) -> KernelGroup | Unavailable:
    """Assemble the edited text for each GPU, so that what is measured is what the fix writes."""
    kernel, jobs = group[0], {}
    for gpu, excerpt, job, *_ in kernel.builds:
        if excerpt is None or job is None:
            return Unavailable(NO_FIGURES)
        edited, options = excerpt.edited(edit), (job.target, job.maxrregcount)
        jobs[gpu] = Assemble(edited.fingerprint, edited.text, *options, flags=job.flags)
    answers = results.side_by_side(partial(JobResults.need, job=each) for each in jobs.values())
    resources, fits = kernel.resources._replace(bounds=bounds), []
    for gpu, answer in zip(jobs, answers, strict=True):
        if (exact := exact_in(answer, kernel.name, resources)) is None:
            errors = (each.text for each in answer.log.errors)
            return Unavailable(answer.fault.message if answer.fault else next(errors, NO_FIGURES))
        fits.append(fit_of(resources, kernel.chosen, gpu, kernel.gpus, kernel.terms, exact))
    return [kernel._replace(fits=tuple(fits))]


def _with_pragma(kernel: Definition, directive: Edit | None) -> Edit:
    """Return one edit that writes the directive, if any, and starts the body with the pragma."""
    piece, body = kernel.placed.piece, kernel.function.statements[0] + 1
    pragma = f'{piece.line_end}\t.pragma "{SHARED_SPILLING}";'
    if directive is None:
        return Edit(kernel.function, body, body, pragma)
    return directive._replace(
        end=body, text=directive.text + piece.text[directive.end : body] + pragma
    )


def _with_directive(kernel: Definition, name: str, value: int) -> Edit:
    function, piece, written = kernel.function, kernel.placed.piece, f"{name} {value}"
    if present := function.directive(name):
        return Edit(function, present.start, present.end, written)
    if blank := REST_OF_LINE_IS_BLANK.match(piece.text, function.header_end):
        return Edit(function, blank.end(), blank.end(), piece.line_end + written)
    return Edit(function, function.header_end, function.header_end, f" {written}")


def _directives(
    fit: Fit, caps: dict[int, int], gpus: Sequence[Gpu]
) -> Iterator[tuple[str, int, str, Bounds]]:
    """Yield each directive and its value, the same in CUDA C++, and the bounds with it."""
    sm, bounds = fit.gpu.architecture, fit.resources.bounds
    bounded = honoured_threads(sm, bounds)
    for registers, blocks in caps.items():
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
            # nvcc refuses the two together.
            cuda += " in place of the bound" if bounded and bounds.maxntid else ""
            changed = bounds._replace(maxnreg=registers)
            if register_cap(sm, changed, None).registers == registers:
                yield ".maxnreg", registers, cuda, changed
