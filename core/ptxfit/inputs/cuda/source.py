"""Edits to a kernel in CUDA C++: its launch bounds, paddings, and comments of settings."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from ptxfit.findings import Code, Finding, Unavailable
from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Gpu
from ptxfit.hardware.memory import BANK_BYTES
from ptxfit.inputs.cuda.analysis import kernels_and_findings
from ptxfit.inputs.cuda.bounds import (
    GIVE_THE_SIZE,
    SourceBound,
    rests_on_its_launches,
    source_bounds,
    with_pragma,
)
from ptxfit.inputs.cuda.other_users import FindOtherUsers
from ptxfit.inputs.cuda.padding import last_dimension, padded
from ptxfit.inputs.cuda.text import CudaText
from ptxfit.inputs.cuda.translation import Translated, Translation
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import (
    NO_SOURCE,
    AnalyzedKernel,
    Bound,
    KernelGroup,
    KernelSource,
    PaddingTrial,
    TextEdit,
)
from ptxfit.model.memory import CostlyAccess
from ptxfit.model.names import display_name, last_name, plain_signature, short_name, variable_name
from ptxfit.model.ptx import SourceLine
from ptxfit.model.terms import Quote
from ptxfit.queries.bounds import can_spill_to_shared, why_none_gains
from ptxfit.queries.sweep import NO_FIGURES
from ptxfit.settings.comments import last_value_span, new_comment
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import shortened

_LONGEST_FLAGS = 300
_OF_A_FAILURE: tuple[Code, ...] = ("ptxas", "not-exact")
_NOT_AS_WRITTEN = Unavailable("Python fills in this kernel's signature, so ptxfit cannot edit it.")

EditCheck = Callable[[TextEdit], bool]
"""Says whether an edit does to the user's file what it does to the code that was compiled."""


class CudaSource(KernelSource):
    """The source of all the kernels of one compile."""

    def __init__(self, translated: Translated, is_safe: EditCheck | None = None) -> None:
        super().__init__()
        self._is_safe = is_safe or (lambda edit: True)
        self.plan = translated.plan
        self.places = self.plan.places
        self._texts, source = translated.texts, self.plan.options.source
        own = {source, *(home.path for home in self.plan.homes.values())}
        codes = frozenset(each.compiled.ptx for each in self.plan.modules.values())
        self.key = codes, tuple(self._texts.get(each) for each in sorted(own)), self.plan.options

    def bounds(
        self, group: KernelGroup, kernel: AnalyzedKernel, fit: Fit
    ) -> Sequence[Bound] | Unavailable:
        path, _, head = self.plan.homes[kernel.name]
        text = self.plan.texts.of(path)
        if isinstance(found := source_bounds(text, head, group, fit), Unavailable):
            return found
        bound = partial(_bound, path, text)
        bounds = list(map(bound, found))
        if not all(self._is_safe(each.edit) for each in bounds):
            return _NOT_AS_WRITTEN
        sharing = []
        if head is not None and can_spill_to_shared(group):
            sharing = [bound(with_pragma(text, head, each), True) for each in (*found, None)]
        if sharing and all(self._is_safe(each.edit) for each in sharing):
            pairs = zip(bounds, sharing, strict=False)
            bounds = [each._replace(with_shared_spilling=further) for each, further in pairs]
            bounds += sharing[-1:] if fit.spilled else []
        return bounds or why_none_gains(fit)

    def setting_edit(
        self, kernel: AnalyzedKernel, key: str, value: object, *, replaces: bool
    ) -> TextEdit | Unavailable:
        path, _, head = self.plan.homes[kernel.name]
        if head is None:
            return Unavailable(
                f"This file does not show the signature of {short_name(kernel.name)}."
            )
        text = self.plan.texts.of(path)
        line, column = text.position(head.start)
        before = text.line(line)[: column - 1]
        inserted = new_comment(key, value, None if before.strip() else before, text.line_end)
        edit = TextEdit(text.span(head.start, head.start), inserted)
        if replaces and (span := last_value_span(text, text.comments_of(head), key)):
            edit = TextEdit(span, str(value))
        return edit if self._is_safe(edit) else _NOT_AS_WRITTEN

    def paddings(self, finding: Finding) -> Sequence[PaddingTrial]:
        remedies = finding.detail.remedies if isinstance(finding.detail, CostlyAccess) else None
        if remedies is None or remedies.padding is None or not finding.calls:
            return ()
        (path, line), name = finding.calls[0], variable_name(remedies.array)
        text, is_a_header = self.plan.texts.of(path), path != self.plan.options.source
        size = last_dimension(text, name, line, self.plan.places.headers, is_a_header)
        if size is None:
            return ()
        trials = []
        # An element is as wide as the narrowest access, or a struct, or one of a compiler's vector.
        widths = remedies.element, remedies.padding.added, min(remedies.element, BANK_BYTES)
        for elements in sorted({remedies.padding.added // each for each in widths}):
            written = padded(text.text[slice(*size)], elements)
            edited = text.text[: size[0]] + written + text.text[size[1] :]
            measure = partial(_compiled_with, path, edited, {})
            trials.append(PaddingTrial(elements, TextEdit(text.span(*size), written), measure))
        return [each for each in trials if self._is_safe(each.edit)]

    def text_of(self, line: SourceLine) -> str:
        return self.plan.texts.of(line.file).line(line.line)

    def how_compiled(self, kernel: AnalyzedKernel, quote: Quote) -> str:
        options, sentence = self.plan.options, f"Compiled by {self.plan.tool}"
        # A header's own remarks name the files that it is compiled with.
        if kernel.location.file not in (options.source, self.plan.only_file):
            sentence += f" as part of {quote(os.path.basename(options.path))}"
        if flags := " ".join([*options.flags.nvcc, *options.flags.macros]):
            sentence += f", with {quote(shortened(flags, _LONGEST_FLAGS))}"
        remark = " The log names the flags that were dropped." if options.dropped else ""
        return f"{sentence}.{remark}"

    def with_text(
        self,
        path: str,
        text: str,
        translation: Translation,
        group: KernelGroup,
        results: JobResults,
    ) -> KernelGroup | Unavailable:
        """Compile these of its kernels with another text for one file. Raises NotYet."""
        translated = translation.translate(self.plan.options, {**self._texts, path: text}, results)
        assert translated is not None, "Whoever measures a bound waits for the tools."
        uses = {each.name: each.resources.host for each in group}
        kernels, findings = kernels_and_findings(translated.plan, results, uses, _OF_A_FAILURE)
        if unlinked := next((each.message for each in findings if each.code == "nvcc"), None):
            return Unavailable(unlinked)
        if _with_exact_fits(kernels) >= {(each.name, f.gpu) for each in group for f in each.fits}:
            source = CudaSource(translated)
            return [each._replace(source=source) for each in kernels]
        causes = [each.compiled.failure for each in translated.plan.modules.values()]
        causes += (each.message for each in findings if each.code in _OF_A_FAILURE)
        return Unavailable(next(filter(None, causes), NO_FIGURES))

    def is_used_elsewhere(self, kernel: AnalyzedKernel, results: JobResults) -> bool:
        """Return whether another file of the project may launch the kernel. Raises NotYet."""
        options, (path, _, head) = self.plan.options, self.plan.homes[kernel.name]
        words = self.plan.texts.of(path).code[head.start : head.name_start].split() if head else ()
        is_private = "static" in words or plain_signature(kernel.name) != display_name(kernel.name)
        if is_private and path == options.source:
            return False
        names = frozenset([last_name(kernel.name)])
        return bool(results.need(FindOtherUsers(names, options.root, options.source, True)))


def _bound(path: str, text: CudaText, bound: SourceBound, spills_to_shared: bool = False) -> Bound:
    edit = TextEdit(text.span(bound.start, bound.end), bound.text)
    measure = partial(_measure, path, text.text, bound, {})
    return Bound(bound.directive, bound.cuda, edit, measure, spills_to_shared)


def _measure(
    path: str,
    text: str,
    bound: SourceBound,
    begun: dict[KernelSource, Translation],
    group: KernelGroup,
    results: JobResults,
) -> KernelGroup | Unavailable:
    """nvcc writes other PTX under a bound, so this compiles. Only the figures are kept."""
    is_first = "__launch_bounds__" in bound.cuda and rests_on_its_launches(group)
    for source, own in grouped((each.source, each) for each in group).items() if is_first else ():
        assert isinstance(source, CudaSource)
        if source.is_used_elsewhere(own[0], results):
            return Unavailable(f"Another file may launch this kernel too. {GIVE_THE_SIZE}")
    edited = text[: bound.start] + bound.text + text[bound.end :]
    if isinstance(kernels := _compiled_with(path, edited, begun, group, results), Unavailable):
        return kernels
    begun.clear()
    return [each._replace(source=NO_SOURCE, builds=(), ptx=None) for each in kernels]


def _compiled_with(
    path: str,
    text: str,
    begun: dict[KernelSource, Translation],
    group: KernelGroup,
    results: JobResults,
) -> KernelGroup | Unavailable:
    """Compile each file that has an instance, with this text for the file at `path`.

    `begun` keeps what has been parsed from one call to the next, until ptxas has answered.
    """
    queries = []
    for source, own in grouped((each.source, each) for each in group).items():
        assert isinstance(source, CudaSource)
        is_wanted = frozenset(each.name for each in own).__contains__
        translation = begun.setdefault(source, Translation(is_wanted))
        queries.append(partial(source.with_text, path, text, translation, own))
    kernels: list[AnalyzedKernel] = []
    for outcome in results.side_by_side(queries):
        if isinstance(outcome, Unavailable):
            return outcome
        kernels += outcome
    return kernels


def _with_exact_fits(kernels: KernelGroup) -> set[tuple[str, Gpu]]:
    return {(each.name, fit.gpu) for each in kernels for fit in each.fits if fit.exact}
