"""Decides when to ask the host compiler about a file's launches, and what to show meanwhile.

A launch whose sizes are arithmetic on literals and constants is read from the text. The host
compiler is asked about a file that has any other launch. It is also asked where a plain launch may
fail, depending on what else the host does, or where an `if` chooses among several launches.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from ptxfit.findings import Finding
from ptxfit.hardware.architecture import USUAL_SHARED_PER_BLOCK
from ptxfit.hardware.shapes import PORTABLE_CLUSTER
from ptxfit.inputs.cuda.analysis import kernels_and_findings
from ptxfit.inputs.cuda.compiling import Compiler, survey
from ptxfit.inputs.cuda.host_uses import HostReader, Uses
from ptxfit.inputs.cuda.other_users import FindOtherUsers
from ptxfit.inputs.cuda.planning import CudaPlan
from ptxfit.inputs.cuda.texts import Texts
from ptxfit.inputs.cuda.translation import Translated
from ptxfit.model.fit import Fit
from ptxfit.model.host import HostUse
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name, last_name
from ptxfit.rules.launch_faults import faults_of
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.host.job import ReadHostCode
from ptxfit.toolchain.nvcc.host_code import HostCode


class Launched(NamedTuple):
    kernels: list[AnalyzedKernel]
    findings: tuple[Finding, ...]
    trouble: str | None = None
    """Why the host compiler has no answer."""


class _Answer(NamedTuple):
    code: HostCode
    texts: Mapping[str, str]
    """The open files, as they were for its lines."""


class Launches:
    """Remembers the host compiler's last answer, which stands in until it has answered an edit."""

    def __init__(self) -> None:
        self._last: _Answer | None = None
        self._reader: tuple[CudaPlan, HostReader] | None = None
        self._depends_on_the_gpu = False

    def current(self, translated: Translated, compiler: Compiler, results: JobResults) -> Launched:
        """Return the kernels of the present text with their launches. Raises NotYet."""
        plan, texts = translated
        self._depends_on_the_gpu = survey(plan.options, texts, results).depends_on_the_gpu
        reader, fit_all = self._reader_of(plan), partial(kernels_and_findings, plan, results)
        if not reader.kernels or (asked := compiler.host_job(plan.plans)) is None:
            return Launched(*fit_all(reader.uses(None)))
        job, now = asked
        if reader.is_all_plain:
            by_text = Launched(*fit_all(reader.uses(None)))
            if not any(_needs_the_host(fit) for each in by_text.kernels for fit in each.fits):
                self._last = None
                return by_text
        if (code := _answer_to(job, plan, results)) is None:
            return Launched(*fit_all(self._meanwhile(reader, texts, is_pending=True)))
        if code.trouble is not None:
            self._last = None
            return Launched(*fit_all(reader.uses(None)), code.trouble)
        code = _without_uncalled_helpers(code.moved(now), plan, results)
        self._last = _Answer(code, texts)
        return Launched(*fit_all(_with_other_files(reader.uses(code), reader, plan, results)))

    def stale(self, earlier: Translated, results: JobResults) -> Launched:
        """Return the kernels of an earlier text, whose plan follows the edits. Raises NotYet."""
        plan, texts = earlier
        uses = self._meanwhile(self._reader_of(plan), texts, is_pending=False)
        return Launched(*kernels_and_findings(plan, results, uses))

    def _meanwhile(self, reader: HostReader, texts: Mapping[str, str], is_pending: bool) -> Uses:
        """Return what the text shows, with the last answer where the text leaves a size open."""
        uses = reader.uses(None)
        if self._last is not None:
            edits = Texts(self._last.texts, texts)
            code = self._last.code.moved(lambda file, line: edits.line_now(file, line)[0])
            for name, earlier in reader.uses(code).items():
                own = uses[name].launches
                is_shown = _has_all_sizes(uses[name]) and len(own) == len(earlier.launches)
                uses[name] = earlier._replace(launches=own) if is_shown else earlier
        if self._last is None and not is_pending:
            return uses
        return {k: each._replace(is_certain=False, is_pending=True) for k, each in uses.items()}

    def _reader_of(self, plan: CudaPlan) -> HostReader:
        if self._reader is None or self._reader[0] is not plan:
            self._reader = plan, HostReader(plan, self._depends_on_the_gpu)
        return self._reader[1]


def _answer_to(job: ReadHostCode, plan: CudaPlan, results: JobResults) -> HostCode | None:
    """Return the job's result, or None for now. In an editor, the first registers come first."""
    if results.waits_for_tools:
        results.want([*plan.jobs, job])
    elif not results.is_missing(job) or any(e.is_assembled(results) for e in plan.plans.values()):
        results.want([job])
    return results.peek(job)


def _has_all_sizes(use: HostUse) -> bool:
    sizes = ((*each.block, each.dynamic_shared) for each in use.launches)
    return bool(use.launches) and not any(None in each for each in sizes)


def _needs_the_host(fit: Fit) -> bool:
    """Return whether a plain launch may fail, depending on what else the host does."""
    for each in fit.per_launch:
        if (written := each.written) is None:
            continue
        if any(written.is_conditional or fault.scope != "any GPU" for fault in faults_of(each)):
            return True
        if each.demand.shared > USUAL_SHARED_PER_BLOCK or each.cluster_size > PORTABLE_CLUSTER:
            return True
    return False


def _without_uncalled_helpers(code: HostCode, plan: CudaPlan, results: JobResults) -> HostCode:
    """Drop the launches that only another file could make, unless one names their function."""
    helpers = frozenset(last_name(e.only_through) for e in code.launches if e.only_through)
    called = _used_elsewhere(helpers, plan, results) if not code.has_main else None
    made = (
        e
        for e in code.launches
        if not e.only_through or last_name(e.only_through) in (called or ())
    )
    return code._replace(launches=tuple(made))


def _used_elsewhere(
    names: frozenset[str], plan: CudaPlan, results: JobResults
) -> frozenset[str] | None:
    """Return those of the names that other files of the project use, or None for now."""
    if not names:
        return names
    results.want([job := FindOtherUsers(names, plan.options.root, plan.options.source)])
    return results.peek(job)


def _with_other_files(
    uses: dict[str, HostUse], reader: HostReader, plan: CudaPlan, results: JobResults
) -> Uses:
    """Where a missing attribute would be a fault, make sure that no other file can set it."""
    lacking = [name for name, use in uses.items() if _may_lack_one(use, reader.kernels[name])]
    elsewhere = _used_elsewhere(frozenset(map(last_name, lacking)), plan, results)
    for name in lacking:
        if elsewhere is None or last_name(name) in elsewhere:
            is_pending = elsewhere is None
            uses[name] = uses[name]._replace(sees_all_attributes=False, is_pending=is_pending)
    return uses


def _may_lack_one(use: HostUse, kernel: AnalyzedKernel) -> bool:
    """No other file can name a kernel that is `static`, or in an unnamed namespace."""
    is_a_template = "<" in bare_name(kernel.name, True)
    is_private = not kernel.definition.function.is_visible and not is_a_template
    if is_private or not use.sees_all_attributes or not use.launches:
        return False
    dynamic = max(each.dynamic_shared or 0 for each in use.launches)
    is_large = kernel.resources.static_shared + dynamic > USUAL_SHARED_PER_BLOCK
    clusters = (each.cluster or kernel.resources.bounds.cluster for each in use.launches)
    if any(each and (each.size or 0) > PORTABLE_CLUSTER for each in clusters):
        return not use.allows_large_clusters or is_large
    return is_large and all(each is not None and each < dynamic for each in use.opt_ins)
