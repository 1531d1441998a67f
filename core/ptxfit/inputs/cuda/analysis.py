"""A CUDA file's kernels and findings, at its own lines. All of its targets come together here."""

from collections.abc import Iterable, Iterator, Sequence

from ptxfit.findings import Finding, Span, in_order
from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.planning import CudaPlan, KernelHome
from ptxfit.inputs.ptx.fitting import Fitter
from ptxfit.model.analysis import PtxFile
from ptxfit.model.kernel import AnalyzedKernel, FixedLocation, KernelGroup, worst_first
from ptxfit.model.names import short_name
from ptxfit.model.ptx import source_at
from ptxfit.rules import findings_on
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.compile import Compiled
from ptxfit.wording import listed


def kernels_and_findings(
    plan: CudaPlan, results: JobResults
) -> tuple[list[AnalyzedKernel], tuple[Finding, ...]]:
    """Return the kernels, each template's worst instance first, and the findings. Raises NotYet."""
    results.want(job for ptx in plan.plans.values() for job in ptx.jobs)
    fitted = [Fitter().fitted(ptx, results) for ptx in plan.plans.values()]
    by_name = grouped((each.name, each) for ptx in fitted for each in ptx.kernels if each.fits)
    by_home = grouped((plan.homes[name], _joined(own)) for name, own in by_name.items())
    source, groups = plan.options.source, []
    for home in sorted(by_home, key=lambda home: (home.path != source, home.path, home.name_span)):
        location = _location_of(home, plan)
        groups.append([each._replace(location=location) for each in worst_first(by_home[home])])
    found = [*plan.problems, *_findings(plan, fitted, groups, results)] if groups else plan.problems
    return [kernel for group in groups for kernel in group], in_order(found)


def compile_errors(plan: CudaPlan) -> Iterator[Finding]:
    gpus = grouped((error[:3], gpu) for each, gpu in _failures(plan) for error in each.errors)
    count = sum(map(len, plan.targets.values()))
    for (file, line, text), names in gpus.items():
        span, header = plan.texts.of(file).span_of_line(line), plan.options.as_header(file)
        yield Finding("nvcc", "error", text, span, file=header).for_gpus(names, count)


def failure_sentences(plan: CudaPlan, only_of_the_tool: bool = False) -> list[str]:
    """Say why nvcc failed, once for each cause. A sentence names its GPUs if others compiled."""
    told = (pair for pair in _failures(plan) if not (only_of_the_tool and pair[0].errors))
    gpus = grouped((compiled.failure or "", gpu) for compiled, gpu in told)
    return [
        f"There are no figures for {listed(names)}: {cause}" if plan.plans else cause
        for cause, names in gpus.items()
    ]


def _failures(plan: CudaPlan) -> list[tuple[Compiled, str]]:
    """Return each failed compile with the name of each GPU that it was for."""
    return [(each, gpu.name) for key, each in plan.failures.items() for gpu in plan.targets[key]]


def _joined(on_each_target: list[AnalyzedKernel]) -> AnalyzedKernel:
    """Return one kernel with the fits of all its GPUs, and the PTX of its worst."""
    worst = worst_first(on_each_target)[0]
    builds = tuple(build for each in on_each_target for build in each.builds)
    fits = tuple(fit for each in on_each_target for fit in each.fits)
    gpus = worst.gpus._replace(able=tuple(build.gpu for build in builds))
    return worst._replace(builds=builds, fits=fits, gpus=gpus)


def _location_of(home: KernelHome, plan: CudaPlan) -> FixedLocation:
    path, name, head = home
    if head is None:
        return FixedLocation(path, name, name, name)
    span = plan.texts.of(path).span
    return FixedLocation(path, name, span(head.start, head.body), span(head.start, head.end))


def _findings(
    plan: CudaPlan, fitted: Iterable[PtxFile], groups: Sequence[KernelGroup], results: JobResults
) -> Iterator[Finding]:
    """Yield the findings on the PTX at their lines of source, a template's worst first."""
    gpus: dict[str | None, dict[Finding, list[str]]] = {}
    for ptx in fitted:
        builds = {kernel.name: kernel.builds for kernel in ptx.kernels if kernel.builds}
        for finding in findings_on(ptx, results):
            is_of_our_ptx = finding.code in ("invalid-setting", "wrong-target")
            if is_of_our_ptx or (finding.kernel and finding.kernel not in builds):
                continue
            home = plan.homes[finding.kernel or groups[0][0].name]
            path, span = _place_of(finding, ptx, plan) or (home.path, home.name_span)
            placed = finding._replace(span=span, file=plan.options.as_header(path), gpu=None)
            names = gpus.setdefault(finding.kernel, {}).setdefault(placed, [])
            own = builds.get(finding.kernel or "", ())
            names += [finding.gpu] if finding.gpu else (build.gpu.name for build in own)
    yield from gpus.get(None, ())
    for group in groups:
        for instance in group:
            for finding, names in gpus.get(instance.name, {}).items():
                finding = finding.for_gpus(names, len(instance.fits))
                yield finding.labelled(short_name(instance.name)) if len(group) > 1 else finding


def _place_of(finding: Finding, ptx: PtxFile, plan: CudaPlan) -> tuple[str, Span] | None:
    """Return the line of source of a finding on an instruction, and None for any other."""
    line, column = finding.span[:2]
    for each in ptx.program.definitions_in(range(line, line + 1)):
        offset = each.placed.offset(line, column)
        is_inside = each.function.header_end < offset < each.function.end
        if is_inside and (source := source_at(each.placed, each.unit, offset)) is not None:
            line, _ = plan.texts.line_now(source.file, source.line)
            return source.file, plan.texts.of(source.file).span_of_line(line)
    return None
