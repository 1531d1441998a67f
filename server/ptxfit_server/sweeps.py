"""Sweeps of a kernel's launch bounds, in the document's own queue."""

from collections.abc import Iterator

from ptxfit.analysis.sweep import Bound, Sweep, bounds_to_try, trial_of
from ptxfit.survey import SurveyedKernel
from ptxfit.toolchain.ptxas import Job
from ptxfit_server.assembly import Assembly


def start_sweep(kernel: SurveyedKernel, assembly: Assembly, *, is_asked_for: bool) -> list[Job]:
    """On every GPU if the user asked for it; else on the worst where a bound gains a block."""
    started: list[Job] = []
    for build, fit in kernel.builds_worst_first:
        jobs = [bound.job for bound in bounds_to_try(kernel.planned, build, fit)]
        if jobs and build.job is not None and (is_asked_for or not started):
            assembly.try_out(build.job, jobs, is_asked_for)
            started += jobs
    return started


def sweeps_so_far(
    kernel: SurveyedKernel, assembly: Assembly, *, only_asked_for: bool = False
) -> Iterator[Sweep[Bound]]:
    for build, fit in kernel.builds_worst_first:
        if build.job is not None and assembly.has_trials(build.job, only_asked_for):
            trials = [
                trial_of(kernel.planned, build, bound, answer)
                for bound in bounds_to_try(kernel.planned, build, fit)
                if (answer := assembly.answer_to(bound.job)) is not None
            ]
            if trials:
                yield Sweep(fit, trials)
