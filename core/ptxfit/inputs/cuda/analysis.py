"""A CUDA file's kernels and findings, at its own lines. All of its targets come together here."""

import os
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import partial

from ptxfit.findings import CODES, Code, Finding, Span, in_order
from ptxfit.grouping import grouped
from ptxfit.inputs.cuda.linking import Linker
from ptxfit.inputs.cuda.planning import CudaPlan, KernelHome
from ptxfit.inputs.ptx.fitting import Fitter
from ptxfit.model.analysis import PtxFile
from ptxfit.model.exact import Exact
from ptxfit.model.host import NO_HOST, HostUse
from ptxfit.model.instance_names import short_names
from ptxfit.model.kernel import AnalyzedKernel, FixedLocation, KernelGroup, worst_first
from ptxfit.model.names import bare_name, with_plain_names
from ptxfit.model.ptx import Build, source_at
from ptxfit.rules import RULES, findings_on
from ptxfit.toolchain.jobs import JobResults
from ptxfit.wording import printable, quoted


def kernels_and_findings(
    plan: CudaPlan, results: JobResults, uses: Mapping[str, HostUse], codes: Container[Code] = CODES
) -> tuple[list[AnalyzedKernel], tuple[Finding, ...]]:
    """Return the kernels, each template's worst instance first, and the findings. Raises NotYet."""
    source, kernels = plan.options.source, [k for ptx in plan.plans.values() for k in ptx.kernels]
    # What an editor shows at once goes first.
    kernels.sort(key=lambda each: plan.homes[each.name].path != source)
    results.want([*(job for each in kernels for job in each.jobs), *plan.jobs])
    linker = Linker(plan, results)

    def refined(kernel: AnalyzedKernel, build: Build, exact: Exact) -> Exact:
        doubted = exact._replace(is_doubted=bool(plan.options.doubts_on(build.gpu)))
        return linker.refined(kernel, build, doubted)

    # One GPU's estimate must not take the hint from another's exact figure.
    assembled = [ptx for ptx in plan.plans.values() if ptx.is_assembled(results)]
    launched = (_with_uses(ptx, uses) for ptx in assembled or plan.plans.values())
    fitted = [Fitter(refined).fitted(ptx, results) for ptx in launched]
    by_name = grouped((each.name, each) for ptx in fitted for each in ptx.kernels if each.fits)
    by_home = grouped((plan.homes[name], _joined(own)) for name, own in by_name.items())
    groups = []
    for home in sorted(by_home, key=lambda home: (home.path != source, home.path, home.name_span)):
        location = _location_of(home, plan)
        groups.append([each._replace(location=location) for each in worst_first(by_home[home])])
    queries = (partial(findings_on, ptx, places=plan.places, codes=codes) for ptx in fitted)
    on_the_ptx = zip(fitted, results.side_by_side(queries), strict=True)
    found = [*plan.problems, *_findings(plan, on_the_ptx, groups)]
    unresolved = list(_unresolved_calls(plan, fitted))
    # Of a callee that the figures lack, the hint's mark or the error then says enough.
    if linker.is_pending or unresolved:
        found = [each for each in found if each.code != "not-exact"]
    for finding in (*linker.findings(), *unresolved, *_doubts(plan)) if groups else ():
        is_on = RULES[finding.code].is_on(plan.options.chosen.settings)
        if is_on and (at := plan.homes.get(finding.kernel or groups[0][0].name)):
            file = plan.options.as_header(at.path)
            found.append(finding._replace(span=at.name_span, file=file))
    return [kernel for group in groups for kernel in group], in_order(found)


def for_its_gpus(finding: Finding, names: Sequence[str], count: int, plan: CudaPlan) -> Finding:
    """Name the GPUs that a finding holds on. A fault on only some guessed GPUs is no error."""
    if finding.breaks_the_file and len(names) < count and plan.are_gpus_guessed:
        finding = finding._replace(severity="information")
    return finding.for_gpus(names, count)


def _with_uses(ptx: PtxFile, uses: Mapping[str, HostUse]) -> PtxFile:
    def launched(kernel: AnalyzedKernel) -> AnalyzedKernel:
        resources = kernel.resources._replace(host=uses.get(kernel.name, NO_HOST))
        return kernel._replace(resources=resources)

    return ptx._replace(kernels=list(map(launched, ptx.kernels)))


def _unresolved_calls(plan: CudaPlan, fitted: Iterable[PtxFile]) -> Iterator[Finding]:
    """Yield an error for each call that only a link could serve, where the build has no link."""
    if not plan.options.is_whole_program:
        return
    for kernel in (each for ptx in fitted for each in ptx.kernels):
        for exact in (fit.exact for fit in kernel.fits):
            if exact is not None and exact.missing_callee is not None:
                text = (
                    f"{quoted(bare_name(exact.missing_callee))} has no body in this file, so the "
                    "build fails. Define it here, or build with -rdc=true."
                )
                yield Finding("nvcc", "error", text, kernel=kernel.name)


def _doubts(plan: CudaPlan) -> Iterator[Finding]:
    gpus = (gpu for own in plan.targets.values() for gpu in own)
    if doubts := dict.fromkeys(each for gpu in gpus for each in plan.options.doubts_on(gpu)):
        text = f"The build's figures may differ. {' '.join(doubts)}"
        yield Finding("not-exact", "information", text)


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
    plan: CudaPlan,
    on_the_ptx: Iterable[tuple[PtxFile, Sequence[Finding]]],
    groups: Sequence[KernelGroup],
) -> Iterator[Finding]:
    """Yield the findings on the PTX at their lines of source, a template's worst first."""
    gpus: dict[str | None, dict[Finding, list[str]]] = {}
    for ptx, findings in on_the_ptx:
        builds = {kernel.name: kernel.builds for kernel in ptx.kernels if kernel.builds}
        for finding in findings:
            is_of_our_ptx = finding.code in ("invalid-setting", "wrong-target")
            if is_of_our_ptx or (finding.kernel and finding.kernel not in builds):
                continue
            home = plan.homes.get(finding.kernel or (groups[0][0].name if groups else ""))
            if not (place := _place_of(finding, ptx, plan) or (home and home[:2])):
                continue
            placed = finding._replace(span=place[1], file=plan.options.as_header(place[0]))
            placed = placed._replace(gpu=None, gpus=(), text=with_plain_names(finding.text))
            placed = _with_its_caller(placed, plan)
            names = gpus.setdefault(finding.kernel, {}).setdefault(placed, [])
            own = builds.get(finding.kernel or "", ())
            names += (each.gpu.name for each in own if finding.holds_on(each.gpu.name))
    yield from gpus.get(None, ())
    for group in groups:
        labels = short_names(each.name for each in group) if len(group) > 1 else {}
        for instance in group:
            for finding, names in gpus.get(instance.name, {}).items():
                finding = for_its_gpus(finding, names, len(instance.fits), plan)
                yield finding.labelled(labels[instance.name]) if labels else finding


def _with_its_caller(finding: Finding, plan: CudaPlan) -> Finding:
    """Of a finding in a header, name the line of the compiled file that leads to it."""
    lines = [line for file, line in finding.calls if file == plan.options.source]
    if finding.file is None or not lines:
        return finding
    name = printable(os.path.basename(plan.options.source))
    return finding._replace(postscript=f"It is called from {name}:{lines[0]}.")


def _place_of(finding: Finding, ptx: PtxFile, plan: CudaPlan) -> tuple[str, Span] | None:
    """Return the line of source of a finding on a launch or an instruction, else None."""
    if finding.is_placed and finding.file is not None:
        return finding.file, finding.span
    if finding.calls:
        file, line = finding.calls[0]
        return file, plan.texts.of(file).span_of_line(line)
    line, column = finding.span[:2]
    for each in ptx.program.definitions_in(range(line, line + 1)):
        offset = each.placed.offset(line, column)
        is_inside = each.function.header_end < offset < each.function.end
        if is_inside and (source := source_at(each.placed, each.unit, offset)) is not None:
            line, _ = plan.texts.line_now(source.file, source.line)
            return source.file, plan.texts.of(source.file).span_of_line(line)
    return None
