"""One file that nvcc compiles, and its analysis from edit to edit."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from ptxfit.files import printable_path
from ptxfit.findings import Finding
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.cuda.builds.command import Command
from ptxfit.inputs.cuda.failures import compile_errors, failure_sentences
from ptxfit.inputs.cuda.gathering import options_for
from ptxfit.inputs.cuda.launching import Launched, Launches
from ptxfit.inputs.cuda.mending import Attempt, Mender
from ptxfit.inputs.cuda.options import CompileOptions, EmbeddedFlags, OptionsRequest
from ptxfit.inputs.cuda.planning import CudaPlan, plan_cuda
from ptxfit.inputs.cuda.source import CudaSource, EditCheck
from ptxfit.inputs.cuda.texts import Texts
from ptxfit.inputs.cuda.translation import Translated, Translation
from ptxfit.model.analysis import FileAnalysis, Notice
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.settings.layers import choose_for_the_file
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.compiled import Compiled
from ptxfit.toolchain.nvcc.compilers import ListToolkits
from ptxfit.toolchain.nvcc.flags import dropped_sentences

_AGAIN = "nvcc fails here too, as above."


class BuiltFile:
    def __init__(
        self,
        file: InputFile,
        path: str,
        command: Command | EmbeddedFlags | None = None,
        header: str | None = None,
        is_safe: EditCheck | None = None,
    ) -> None:
        """`path` is compiled for the sake of `file`; with a `header`, only for its kernels."""
        self._last_built: Translated | None = None
        self.first_error: Finding | None = None
        """That of the newest compile that has ended."""
        self.path, self._command, self._header = os.path.abspath(path), command, header
        translation = partial(Translation, file.is_wanted, header, is_edited=bool(file.editor))
        self._mender = Mender(translation(), tries_one_gpu=file.is_a_checkup)
        self._without_the_guess = Mender(translation(), tries_one_gpu=file.is_a_checkup)
        self._launches, self._is_safe = Launches(), is_safe
        self._last_build = None
        """None once there have been exact figures of ptxfit's own compile."""
        if file.editor is not None:
            from ptxfit.inputs.cuda.last_build import LastBuild  # A command need not wait for it.

            self._last_build = LastBuild(header)
        self._source: CudaSource | None = None
        self._last_failure: str | None = None
        self._included: set[str] | None = None
        """The files that the newest compile read, or None until it has said."""

    @property
    def modules(self) -> list[Compiled]:
        """What nvcc last gave for each target, without the failures."""
        modules = self._last_built.plan.modules.values() if self._last_built else ()
        return [each.compiled for each in modules if each.compiled.failure is None]

    def may_include(self, path: str) -> bool:
        return self._included is None or path in self._included

    def analyze(
        self, file: InputFile, texts: Mapping[str, str], results: JobResults
    ) -> FileAnalysis:
        """`texts` has the compiled file and any other that is open, by real path. Raises NotYet."""
        toolkits = results.need(ListToolkits(results.tools.nvcc))
        where = file.folder, toolkits, file.database, self._command
        request = OptionsRequest(self.path, file.given, file.project(results), *where)
        attempt = self._attempt(request, texts, results)
        if (translated := attempt.translated) is not None:
            self.first_error = next(compile_errors(translated.plan, attempt.remedy), None)
        if file.editor is not None:
            analysis = self._in_an_editor(attempt, file.editor.path, texts, results)
            return self._or_the_last_build(analysis, file, attempt, texts, results)
        assert translated is not None, "Only an editor does not wait for the tools."
        self._last_built, plan, subject = translated, translated.plan, file.path or ""
        launched = self._launches.current(translated, attempt.compiler, results)
        analysis = self._analysis_of(translated, launched, results)
        faults = failure_sentences(plan, only_of_the_tool=True)
        notes = list(dropped_sentences(plan.options.dropped))
        notes += _on_the_host(launched)
        if plan.plans and plan.are_gpus_guessed:
            faults, notes = [], [*notes, *faults]
        return analysis._replace(
            findings=(*compile_errors(plan, attempt.remedy), *analysis.findings),
            errors=tuple(Notice(subject, each, _AGAIN) for each in faults),
            notices=tuple(Notice(subject, each) for each in notes),
        )

    def _attempt(
        self, request: OptionsRequest, texts: Mapping[str, str], results: JobResults
    ) -> Attempt:
        """A guess that has never compiled must not cost the figures that nvcc's defaults give."""
        options = results.read(options_for, request)
        attempt = self._mender.attempt(options, texts, results)
        if options.provider.source != "guessed" or self._command or self._mender.has_compiled:
            return attempt
        failures = attempt.translated.plan.failures.values() if attempt.translated else ()
        if not (failure := next((each.failure for each in failures if each.errors), None)):
            return attempt
        plain = results.read(options_for, request._replace(may_guess=False))
        name = printable_path(options.provider.path or "")
        remark = f"With the flags guessed from {name}, {failure} So nvcc's defaults apply."
        provider = plain.provider._replace(sentence=remark)
        fallback = self._without_the_guess.attempt(
            plain._replace(provider=provider), texts, results
        )
        return fallback if fallback.translated and fallback.translated.plan.plans else attempt

    def _analysis_of(
        self, translated: Translated, launched: Launched, results: JobResults
    ) -> FileAnalysis:
        plan, options = translated.plan, translated.plan.options
        if self._source is None or self._source.plan is not plan:
            self._source = CudaSource(translated, self._is_safe)
        kernels, findings, _ = launched
        origin, marks = options.origin, options.marks
        remarks = (*origin.sentences, *options.doubts, *_on_the_host(launched))
        ready, wanted = _gpus_ready(plan, kernels, results), sum(map(len, plan.targets.values()))
        if ready < wanted:
            marks += (f"{ready} of {wanted} GPUs so far",)
        elif kernels and all(fit.exact for each in kernels for fit in each.fits):
            # A place's worst instance, which its hint shows, comes first.
            hinted = {each.location: each.gpus.code for each in reversed(kernels)}
            worst = Counter(reversed(hinted.values()))
            self._mender.translation.likeliest_worst = worst.most_common(1)[0][0]
        return FileAnalysis(
            self.path,
            options.chosen,
            tuple(k._replace(source=self._source, marks=marks, remarks=remarks) for k in kernels),
            findings,
            tuple(name for ptx in plan.plans.values() for name in ptx.kernel_names),
            real_path=options.source,
            insists_on_ptxas=any(each.insists_on_ptxas for each in plan.plans.values()),
            has_failed=bool(plan.failures) and not (plan.plans and plan.are_gpus_guessed),
            why_launches_are_unread=launched.trouble,
            flags=origin,
        )

    def _in_an_editor(
        self, attempt: Attempt, subject: str, texts: Mapping[str, str], results: JobResults
    ) -> FileAnalysis:
        """A C++ server shows the errors in C++, and a failure keeps the last good figures."""
        options, translated, compiler, remedy = attempt
        errors: list[Finding] = []
        # While the next compile runs, the last one's failure still explains the stale figures.
        if translated is not None:
            sentences = failure_sentences(translated.plan)
            self._last_failure = " ".join([*sentences, remedy]).strip() if sentences else None
            errors += compile_errors(translated.plan, "", of_device_code=True)
        if translated is not None and translated.plan.plans:
            self._included = _files_of(translated.plan)
            self._last_built = translated
            launched = self._launches.current(translated, compiler, results)
            analysis = self._analysis_of(translated, launched, results)
        else:
            self._included = None
            analysis = self._stale(options, texts, results)._replace(has_failed=bool(translated))
        failure, error = self._last_failure, self.first_error
        return analysis._replace(
            findings=(*errors, *analysis.findings),
            failure=failure,
            failure_place=(error.file or options.source, error.span) if error else None,
            notices=tuple(Notice(subject, each) for each in _for_the_log(options, failure)),
            is_compiled=True,
        )

    def _or_the_last_build(
        self,
        analysis: FileAnalysis,
        file: InputFile,
        attempt: Attempt,
        texts: Mapping[str, str],
        results: JobResults,
    ) -> FileAnalysis:
        """The build's exact figures say more than none, and more than an estimate."""
        plans = attempt.translated.plan.plans.values() if attempt.translated else ()
        if any(each.is_assembled(results) for each in plans):
            self._last_build = None
        if self._last_build is None:
            return analysis
        if not (kernels := self._last_build.kernels(file, attempt.options, texts, results)):
            return analysis
        findings = tuple(each for each in analysis.findings if each.kernel is None)
        return analysis._replace(kernels=tuple(kernels), findings=findings, is_stale=True)

    def _stale(
        self, options: CompileOptions, texts: Mapping[str, str], results: JobResults
    ) -> FileAnalysis:
        """Return the last good figures, at the places where the edits have left their kernels."""
        if (built := self._last_built) is None:
            problems = tuple(plan_cuda(options, {}, Texts(texts, texts)).problems)
            empty = FileAnalysis(self.path, choose_for_the_file(()), findings=problems)
            return empty._replace(real_path=options.source, is_stale=True, flags=options.origin)
        # The faults of the settings are those of now, as they may be why the compile fails.
        earlier = built.plan.options._replace(complaints=options.complaints)
        moved = Texts(built.texts, texts)
        plan = plan_cuda(earlier, built.plan.modules, moved, None, self._header, is_edited=True)
        built = built._replace(plan=plan)
        analysis = self._analysis_of(built, self._launches.stale(built, results), results)
        why = self._last_failure or "nvcc is compiling the new text."
        kernels = tuple(each._replace(why_stale=why) for each in analysis.kernels)
        return analysis._replace(kernels=kernels, is_stale=True)


def _on_the_host(launched: Launched) -> list[str]:
    """Say why launches are unknown, where the host compiler might have known them."""
    launches = (fit.result.launch for each in launched.kernels for fit in each.fits)
    lacks = any(e.threads_source == "assumed" or e.dynamic_shared is None for e in launches)
    if launched.trouble is None or not lacks:
        return []
    return [f"Only launches whose sizes are constants in the source were read. {launched.trouble}"]


def _gpus_ready(plan: CudaPlan, kernels: Iterable[AnalyzedKernel], results: JobResults) -> int:
    """Count the GPUs that have figures, or that are known to get none."""
    shown = {fit.gpu for each in kernels for fit in each.fits}
    over = {*plan.failures}
    over |= {key for key, ptx in plan.plans.items() if ptx.is_assembled(results)}
    return sum(key in over or gpu in shown for key, own in plan.targets.items() for gpu in own)


def _files_of(plan: CudaPlan) -> set[str] | None:
    """Return the files that bear on the figures, or None if any may, as a callee's does."""
    kernels = (each for ptx in plan.plans.values() for each in ptx.kernels)
    if plan.options.is_relocatable and any(e.resources.external_callees for e in kernels):
        return None
    modules = (each.compiled for each in plan.modules.values())
    return {plan.options.source, *(each.header for own in modules for each in own.inclusions)}


def _for_the_log(options: CompileOptions, failure: str | None) -> Iterator[str]:
    if options.provider.source != "none":
        yield " ".join(options.origin.sentences)
    yield from dropped_sentences([*options.dropped, *options.routine])
    if failure:
        yield failure
