"""Edits to a kernel that is written in CUDA C++: its launch bounds, and comments of settings."""

import os
from collections.abc import Sequence
from functools import partial

from ptxfit.findings import Unavailable
from ptxfit.inputs.cuda.analysis import kernels_and_findings
from ptxfit.inputs.cuda.bounds import SourceBound, source_bounds
from ptxfit.inputs.cuda.translation import Translated, Translation
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, Bound, KernelGroup, KernelSource, TextEdit
from ptxfit.model.names import short_name
from ptxfit.model.ptx import SourceLine
from ptxfit.model.terms import Quote
from ptxfit.queries.sweep import NO_FIGURES
from ptxfit.settings.comments import last_value_span, new_comment
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import shortened

_LONGEST_FLAGS = 300


class CudaSource(KernelSource):
    """The source of all the kernels of one compile."""

    def __init__(self, translated: Translated) -> None:
        super().__init__()
        self.plan = translated.plan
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
        bounds = []
        for each in found:
            edit = TextEdit(text.span(each.start, each.end), each.text)
            measure = partial(self._measure, path, each, fit, {})
            bounds.append(Bound(each.directive, each.cuda, edit, measure))
        return bounds

    def setting_edit(
        self, kernel: AnalyzedKernel, key: str, value: object, *, replaces: bool
    ) -> TextEdit | Unavailable:
        path, _, head = self.plan.homes[kernel.name]
        if head is None:
            return Unavailable(f"This file does not show the head of {short_name(kernel.name)}.")
        text = self.plan.texts.of(path)
        if replaces and (span := last_value_span(text, text.comments_of(head), key)):
            return TextEdit(span, str(value))
        line, column = text.position(head.start)
        line_end = "\r\n" if "\r\n" in text.text else "\n"
        before = text.line(line)[: column - 1]
        inserted = new_comment(key, value, None if before.strip() else before, line_end)
        return TextEdit(text.span(head.start, head.start), inserted)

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

    def _measure(
        self,
        path: str,
        bound: SourceBound,
        fit: Fit,
        begun: dict[frozenset[str], Translation],
        group: KernelGroup,
        results: JobResults,
    ) -> Fit | Unavailable:
        """Compile the edited source, as nvcc writes other PTX under a bound.

        `begun` keeps what has been parsed from one call to the next, until ptxas has answered.
        """
        text, options = self.plan.texts.of(path).text, self.plan.options
        edited = {**self._texts, path: text[: bound.start] + bound.text + text[bound.end :]}
        names = frozenset(each.name for each in group)
        translation = begun.setdefault(names, Translation(names.__contains__))
        translated = translation.translate(options, edited, results, options.target_of(fit.gpu))
        assert translated is not None, "Whoever measures a bound waits for the tools."
        uses = {each.name: each.resources.host for each in group}
        kernels, findings = kernels_and_findings(translated.plan, results, uses)
        del begun[names]
        fits = [each for kernel in kernels for each in kernel.fits if each.gpu == fit.gpu]
        if unlinked := next((each.message for each in findings if each.code == "nvcc"), None):
            return Unavailable(unlinked)
        if fits and all(each.exact for each in fits):
            return max(fits, key=lambda each: each.badness)
        causes = [each.compiled.failure for each in translated.plan.modules.values()]
        causes += (each.message for each in findings if each.code in ("ptxas", "not-exact"))
        return Unavailable(next(filter(None, causes), NO_FIGURES))
