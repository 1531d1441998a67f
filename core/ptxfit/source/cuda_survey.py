"""A CUDA file's figures and findings, at its own lines. All of its GPUs come together here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ptxfit.analysis.explanation import source_at
from ptxfit.analysis.names import short_name
from ptxfit.findings import Diagnostic, Span, Verdict
from ptxfit.rules.gather import for_gpus
from ptxfit.source.cuda_plan import CudaPlan, Home
from ptxfit.source.cuda_words import in_cuda_words
from ptxfit.survey import Entry, Survey, SurveyedKernel, survey
from ptxfit.toolchain.ptxas import AnswerTo
from ptxfit.wording import listed

if TYPE_CHECKING:
    from ptxfit.baseline.change import Change

_AT_A_LINE = ("ptxas", "bank-conflict")


class CudaKernel(NamedTuple):
    home: Home
    instances: list[SurveyedKernel]
    """The worst first. Each has the fits of all its GPUs, and the PTX of its worst."""


class CudaSurvey(NamedTuple):
    plan: CudaPlan
    definitions: list[CudaKernel]
    diagnostics: list[Diagnostic]

    @property
    def kernels(self) -> list[SurveyedKernel]:
        return [each.kernel for each in self.entries]

    @property
    def entries(self) -> list[Entry]:
        return [
            Entry(each, home.span, self.plan.recipe.as_header(home.path))
            for home, instances in self.definitions
            for each in instances
        ]

    @property
    def kernel_names(self) -> list[str]:
        return [k.function.name for plan in self.plan.plans.values() for k in plan.program.kernels]

    @property
    def has_failed(self) -> bool:
        return bool(self.plan.failures)

    def worded(self, text: str) -> str:
        return in_cuda_words(text)

    def with_changes(self, changes: "Sequence[tuple[Change, ...]]") -> "CudaSurvey":
        own = iter(changes)
        definitions = [
            CudaKernel(home, [each._replace(changes=next(own)) for each in instances])
            for home, instances in self.definitions
        ]
        return self._replace(definitions=definitions)


def survey_cuda(plan: CudaPlan, answer_to: AnswerTo) -> CudaSurvey:
    surveys = [survey(each, answer_to) for each in plan.plans.values()]
    parts: dict[str, list[SurveyedKernel]] = {}
    for kernel in (kernel for each in surveys for kernel in each.kernels if kernel.fits):
        parts.setdefault(kernel.planned.name, []).append(kernel)
    by_home: dict[Home, list[SurveyedKernel]] = {}
    for name, own in parts.items():
        by_home.setdefault(plan.homes[name], []).append(_joined(own))
    homes = sorted(by_home, key=lambda home: (home.path != plan.source, home.path, home.span))
    kernels = [CudaKernel(home, worst_first(by_home[home])) for home in homes]
    found = dict.fromkeys([*plan.problems, *_findings(plan, surveys, kernels)])
    order = sorted(found, key=lambda each: (each.file or "", each.line, each.column))
    return CudaSurvey(plan, kernels, order)


def worst_first(kernels: list[SurveyedKernel]) -> list[SurveyedKernel]:
    return sorted(kernels, key=lambda each: each.fits_worst_first[0].badness, reverse=True)


def compile_errors(plan: CudaPlan) -> Iterator[Diagnostic]:
    """For the command line. An editor leaves these to its C++ server."""
    gpus: dict[tuple[str, int, str], list[str]] = {}
    for target, compiled in plan.failures.items():
        for error in compiled.errors:
            gpus.setdefault(error[:3], []).extend(gpu.name for gpu in plan.targets[target])
    count = sum(map(len, plan.targets.values()))
    for (file, line, text), names in gpus.items():
        span = plan.texts.of(file).span_of_line(line)
        found = for_gpus(Verdict("nvcc", "error", text), span, None, names, count)
        yield found.in_file(plan.recipe.as_header(file))


def failure_sentences(plan: CudaPlan, only_of_the_tool: bool = False) -> list[str]:
    """Each cause once. It names its GPUs if others have compiled."""
    gpus: dict[str, list[str]] = {}
    for target, compiled in plan.failures.items():
        if not (only_of_the_tool and compiled.errors):
            names = gpus.setdefault(compiled.failure or "", [])
            names += (gpu.name for gpu in plan.targets[target])
    return [
        f"There are no figures for {listed(names)}: {cause}" if plan.plans else cause
        for cause, names in gpus.items()
    ]


def _joined(parts: list[SurveyedKernel]) -> SurveyedKernel:
    worst = worst_first(parts)[0].planned
    builds = tuple(build for each in parts for build in each.planned.builds)
    gpus = worst.gpus._replace(able=tuple(build.gpu for build in builds))
    fits = tuple(fit for each in parts for fit in each.fits)
    return SurveyedKernel(worst._replace(builds=builds, gpus=gpus), fits)


def _findings(
    plan: CudaPlan, surveys: list[Survey], kernels: list[CudaKernel]
) -> Iterator[Diagnostic]:
    """A template's come in the order of its instances."""
    gpus: dict[str | None, dict[tuple[Verdict, str, Span], list[str]]] = {}
    for each in surveys if kernels else ():
        planned = {kernel.name: kernel for kernel in each.plan.kernels if kernel.builds}
        for finding in each.diagnostics:
            kernel = planned.get(finding.kernel or "")
            if finding.code in ("invalid-setting", "wrong-target") or (
                finding.kernel and not kernel
            ):
                continue
            home = kernels[0].home if kernel is None else plan.homes[kernel.name]
            verdict = Verdict(finding.code, finding.severity, in_cuda_words(finding.message))
            names = gpus.setdefault(finding.kernel, {}).setdefault(
                (verdict, *_place_of(finding, each, plan, home)), []
            )
            builds = () if kernel is None else kernel.builds
            names += [finding.gpu] if finding.gpu else (build.gpu.name for build in builds)
    for verdict, path, span in gpus.get(None, ()):
        yield verdict.at(span, None, None).in_file(plan.recipe.as_header(path))
    for _, instances in kernels:
        for instance in instances:
            name = instance.planned.name
            for (verdict, path, span), names in gpus.get(name, {}).items():
                found = for_gpus(verdict, span, name, names, len(instance.fits))
                if len(instances) > 1:
                    found = replace(found, message=f"{short_name(name)}: {found.message}")
                yield found.in_file(plan.recipe.as_header(path))


def _place_of(finding: Diagnostic, survey: Survey, plan: CudaPlan, home: Home) -> tuple[str, Span]:
    """The source line of an instruction, and for all else the kernel's name."""
    for definition in survey.plan.program.definitions if finding.code in _AT_A_LINE else ():
        offset = definition.placed.offset(finding.line, finding.column)
        is_inside = definition.function.header_end < offset < definition.function.end
        if (
            is_inside
            and (source := source_at(definition.placed, definition.unit, offset)) is not None
        ):
            line, _ = plan.texts.line_now(source.file, source.line)
            return source.file, plan.texts.of(source.file).span_of_line(line)
    return home.path, home.span
