"""`analyze`: a file's figures and findings as plain, frozen values that mirror the JSON."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ptxfit.analysis.fit import Result
from ptxfit.analysis.names import display_name, find_kernel
from ptxfit.analysis.plan import plan_text
from ptxfit.findings import Diagnostic
from ptxfit.hardware.architecture import Architecture
from ptxfit.module import Kernel
from ptxfit.settings.files import Surroundings, surroundings_of
from ptxfit.settings.layers import Layer
from ptxfit.settings.reading import read_settings
from ptxfit.survey import Survey, survey
from ptxfit.syntax.decoding import text_of
from ptxfit.toolchain.batch import Batch
from ptxfit.toolchain.pool import Pool, usable_cores
from ptxfit.toolchain.search import find_ptxas


@dataclass(frozen=True, slots=True)
class KernelReport(Kernel):
    results: tuple[Result, ...]
    """One for each GPU that can run the file."""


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
) -> Report:
    """Registers and occupancy of every kernel in `text`, which came from the file at `path`.

    With a path, the project's settings and Triton's metadata apply. The other keywords are the
    settings of docs/settings.md. A bad one raises ValueError, as does `register_source="ptxas"`
    where there is no ptxas.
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
    }
    settings, complaints = read_settings(given, "attribute")
    if not isinstance(path, str | os.PathLike | None):
        complaints.append(f"path: expected a file's path, not {path!r}.")
    if complaints:
        raise ValueError(" ".join(complaints))
    path = None if path is None else os.fspath(path)
    surroundings = Surroundings() if path is None else surroundings_of(os.fsdecode(path))
    plan = plan_text(text_of(text), Layer("argument", settings), surroundings)
    search = find_ptxas()
    if plan.insists_on_ptxas and search.problem is not None:
        raise ValueError(f"register_source is ptxas, but {search.problem}")
    with Pool(usable_cores(), is_guarded=False) as pool:
        batch = Batch(pool, search)
        batch.start(plan.jobs)
        return report_of(survey(plan, batch.answer_to), path)


def report_of(survey: Survey, path: str | None) -> Report:
    kernels = (
        KernelReport(
            kernel.name,
            display_name(kernel.name),
            kernel.definition.name_span.line,
            kernel.needs.declared,
            tuple(fit.result for fit in fits),
        )
        for kernel, fits in survey.kernels
    )
    return Report(path, tuple(kernels), tuple(survey.diagnostics))
