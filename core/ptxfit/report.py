"""`analyze`: a file's figures and findings as plain, frozen values that mirror the JSON."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ptxfit.analysis.fit import Result
from ptxfit.analysis.names import display_name, find_kernel
from ptxfit.analysis.plan import plan_text
from ptxfit.files import text_of
from ptxfit.findings import Diagnostic
from ptxfit.hardware.architecture import Architecture
from ptxfit.module import Kernel
from ptxfit.settings.files import ProjectSettings, settings_around
from ptxfit.settings.layers import Layer
from ptxfit.settings.reading import read_settings
from ptxfit.source.kinds import is_cuda
from ptxfit.survey import Survey, survey
from ptxfit.toolchain.batch import Batch
from ptxfit.toolchain.pool import Pool, usable_cores
from ptxfit.toolchain.search import find_ptxas

if TYPE_CHECKING:
    from ptxfit.source.cuda_survey import CudaSurvey


@dataclass(frozen=True, slots=True)
class KernelReport(Kernel):
    results: tuple[Result, ...]
    """One for each GPU that can run the file."""
    file: str | None = None
    """The header that its line is in, if it is not in the CUDA file itself."""


@dataclass(frozen=True, slots=True)
class Report:
    path: str | None
    kernels: tuple[KernelReport, ...]
    diagnostics: tuple[Diagnostic, ...]

    def kernel(self, name: str) -> KernelReport:
        """By its name, mangled or not. Raises KeyError."""
        return find_kernel(self.kernels, name)


def analyze(
    text: str | bytes,
    *,
    path: str | os.PathLike[str] | None = None,
    gpus: str | Architecture | Iterable[str | Architecture] | None = None,
    threads: int | str | Sequence[int] | None = None,
    dynamic_shared: int | str | None = None,
    target_occupancy: float | str | None = None,
    register_source: str | None = None,
    maxrregcount: int | None = None,
    carveout: int | None = None,
    ignore: str | Iterable[str] | None = None,
    enable: str | Iterable[str] | None = None,
    cuda_flags: str | Sequence[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
) -> Report:
    """Registers and occupancy of every kernel in `text`, which came from the file at `path`.

    With a path, the project's settings and Triton's metadata apply, and CUDA source under a `.cu`
    path is compiled. The other keywords are the settings of docs/settings.md. A bad one raises
    ValueError, as does `register_source="ptxas"` with no ptxas, or CUDA with no working nvcc.
    """
    given = {
        "gpus": gpus,
        "threads": threads,
        "dynamic_shared": dynamic_shared,
        "target_occupancy": target_occupancy,
        "register_source": register_source,
        "maxrregcount": maxrregcount,
        "carveout": carveout,
        "ignore": ignore,
        "enable": enable,
        "cuda_flags": cuda_flags,
        "baseline": baseline,
    }
    settings, complaints = read_settings(given, "attribute")
    if not isinstance(path, str | os.PathLike | None):
        complaints.append(f"path: expected a file's path, not {path!r}.")
    if settings.baseline is not None:
        from ptxfit.baseline.storage import fault_of

        complaints += [f"baseline: {fault}"] if (fault := fault_of(settings.baseline)) else []
    if complaints:
        raise ValueError(" ".join(complaints))
    path = None if path is None else os.fspath(path)
    surroundings = ProjectSettings() if path is None else settings_around(os.fsdecode(path))
    text, layer = text_of(text), Layer("argument", settings)
    with Pool(usable_cores(), is_guarded=False) as pool:
        batch = Batch(pool, find_ptxas())
        result: Survey | CudaSurvey
        if path is not None and is_cuda(os.fsdecode(path), text):
            result = _survey_cuda(os.fsdecode(path), text, layer, surroundings, pool, batch)
        else:
            plan = plan_text(text, [layer], surroundings)
            batch.start(plan.jobs)
            result = survey(plan, batch.answer_to)
    if result.plan.insists_on_ptxas and batch.search.problem is not None:
        raise ValueError(f"register_source is ptxas, but {batch.search.problem}")
    return report_of(beside_its_baseline(result, path and os.fsdecode(path)), path)


def beside_its_baseline(survey: "Survey | CudaSurvey", path: str | None) -> "Survey | CudaSurvey":
    if survey.plan.chosen.settings.baseline is None:
        return survey
    from ptxfit.comparison import with_baseline  # Most runs have none.

    return with_baseline(survey, path, os.curdir)


def report_of(survey: "Survey | CudaSurvey", path: str | None) -> Report:
    kernels = (
        KernelReport(
            kernel.name,
            display_name(kernel.name),
            span.line,
            kernel.resources.declared,
            tuple(fit.result for fit in fits),
            file,
        )
        for (kernel, fits, _), span, file in survey.entries
    )
    return Report(path, tuple(kernels), tuple(survey.diagnostics))


def _survey_cuda(
    path: str, text: str, given: Layer, surroundings: ProjectSettings, pool: Pool, batch: Batch
) -> "CudaSurvey":
    # Most callers have PTX, and should not wait for these.
    from ptxfit.source.building import Builder
    from ptxfit.source.cuda_survey import failure_sentences
    from ptxfit.source.recipe import recipe_for

    builder = Builder(pool, batch)
    result = builder.survey(builder.start(recipe_for(path, [given], surroundings), text))
    if faults := failure_sentences(result.plan, only_of_the_tool=True):
        raise ValueError(" ".join(faults))
    return result
