"""`analyze`: a file's figures and findings as plain, frozen values that mirror the JSON."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ptxfit.files import current_folder, text_of
from ptxfit.findings import Diagnostic, Finding, Unavailable
from ptxfit.hardware.architecture import Architecture
from ptxfit.inputs import kind_of, why_no_binary
from ptxfit.inputs.base import Input, InputFile
from ptxfit.model.analysis import FileAnalysis, FlagsSource
from ptxfit.model.fit import Result
from ptxfit.model.merging import merged_findings
from ptxfit.model.names import display_name, find_kernel
from ptxfit.module import Kernel
from ptxfit.runner import Batch
from ptxfit.settings.layers import Layer
from ptxfit.settings.reading import read_settings
from ptxfit.toolchain.binaries.formats import format_of
from ptxfit.toolchain.search import find_ptxas
from ptxfit.toolchain.tools import Tools, Workbench


@dataclass(frozen=True, slots=True)
class KernelReport(Kernel):
    results: tuple[Result, ...]
    """One for each GPU that can run the file."""
    file: str | None = None
    """The header that its line is in, if it is not in the CUDA file itself; or a wheel's member."""


@dataclass(frozen=True, slots=True)
class Report:
    path: str | None
    kernels: tuple[KernelReport, ...]
    diagnostics: tuple[Diagnostic, ...]

    def kernel(self, name: str) -> KernelReport:
        """Find a kernel by its name, mangled or not. Raises KeyError."""
        return find_kernel(self.kernels, name)


@dataclass(frozen=True, slots=True)
class CudaReport(Report):
    flags_source: FlagsSource
    flags_path: str | None
    """The file that gave the flags."""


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
    """Return the registers and occupancy of every kernel in `text`, from the file at `path`.

    `text` may also be a build's log, or the bytes of a binary or a wheel. With a path, the
    project's settings and Triton's metadata apply, CUDA source is compiled, and Python gets a
    kernel for each variant in Triton's cache. The other keywords are the settings of
    docs/settings.md. A bad one raises ValueError, as does `register_source="ptxas"` with no ptxas,
    CUDA with no working nvcc, or a binary that cannot be read.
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
    name = None if path is None else os.fsdecode(path)
    folder = current_folder() if name else None
    file = InputFile(name, "", (Layer("argument", settings),), folder)
    tools = Tools(Workbench(is_guarded=False), find_ptxas())
    with Batch(tools) as batch:
        analyses = list(batch.analyses(_inputs_of(file, text), beside_baselines=True))
    reports = [_checked_report(each, tools) for each in analyses]
    return reports[0] if [each.path for each in reports] == [name] else _joined(name, reports)


def _inputs_of(file: InputFile, content: str | bytes) -> Iterator[Input]:
    if not isinstance(content, bytes) or format_of(content) is None:
        if isinstance(content, os.PathLike):
            raise ValueError(
                "text must be a file's content. Give path.read_bytes(), and path=path."
            )
        file = file._replace(text=text_of(content))
        if isinstance(content, bytes) and (fault := why_no_binary(file.path or "", file.text)):
            raise ValueError(fault)
        if isinstance(
            inputs := kind_of(file.path, file.text).load().for_each_build(file), Unavailable
        ):
            raise ValueError(inputs.reason)
        yield from inputs
        return
    from ptxfit.inputs.opening import inputs_in_a_binary  # Most callers have only text.
    from ptxfit.inputs.paths import UnreadablePath
    from ptxfit.toolchain.binaries.contents import Stretch

    for each in inputs_in_a_binary(file._replace(binary=Stretch.of(content))):
        if isinstance(each, UnreadablePath):
            raise ValueError(each.reason)
        yield each


def _joined(path: str | None, parts: list[Report]) -> Report:
    """Return one report of a wheel's members, or of the strings of a Python file."""
    files = [(each, None if each.path == path else each.path) for each in parts]
    kernels = (replace(e, file=e.file or file) for own, file in files for e in own.kernels)
    diagnostics = (replace(e, file=e.file or file) for own, file in files for e in own.diagnostics)
    return Report(path, tuple(kernels), tuple(diagnostics))


def _checked_report(analysis: FileAnalysis, tools: Tools) -> Report:
    """Raises ValueError if the file could not be analysed as was asked."""
    if analysis.errors and not analysis.is_jit:
        raise ValueError(" ".join(each.text for each in analysis.errors))
    if analysis.insists_on_ptxas and tools.ptxas.problem is not None:
        raise ValueError(f"register_source is ptxas, but {tools.ptxas.problem}")
    if analysis.has_failed and not (analysis.findings or analysis.is_jit):
        troubles = (f"{each.subject}: {each.text}" for each in analysis.notices)
        findings = tuple(Finding("not-exact", "information", each) for each in troubles)
        analysis = analysis._replace(findings=findings)
    return report_of(_with_findings_of_variants(analysis) if analysis.is_jit else analysis)


def report_of(analysis: FileAnalysis) -> Report:
    kernels = (
        KernelReport(
            kernel.name,
            display_name(kernel.name),
            kernel.location.name_span.line,
            kernel.resources.declared,
            tuple(fit.result for fit in kernel.fits),
            analysis.header_of(kernel),
        )
        for kernel in analysis.kernels
    )
    findings = (
        analysis.findings if analysis.is_jit else merged_findings(analysis, keeps_errors=True)
    )
    fields = analysis.path, tuple(kernels), tuple(each.diagnostic for each in findings)
    flags = analysis.flags
    return Report(*fields) if flags is None else CudaReport(*fields, flags.source, flags.path)


def _with_findings_of_variants(analysis: FileAnalysis) -> FileAnalysis:
    """Add the findings on each variant's PTX, and say why if the cache has none or lacks some."""
    troubles = (f"{each.subject}: {each.text}" for each in (*analysis.errors, *analysis.notices))
    findings = [Finding("not-exact", "information", each) for each in troubles]
    for own in analysis.by_variant():
        findings += (each._replace(file=own.path) for each in own.findings)
    return analysis._replace(findings=tuple(findings))
