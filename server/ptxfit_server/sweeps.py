"""Sweeps of a kernel's launch bounds, in the document's own queue."""

from collections.abc import Iterator

from ptxfit.analysis.fit import Fit
from ptxfit.analysis.plan import Build
from ptxfit.analysis.sweep import Sweep, bounds_to_try, trial_of
from ptxfit.survey import SurveyedKernel
from ptxfit.toolchain.ptxas import Job
from ptxfit_server.assembly import Assembly


def start_sweep(kernel: SurveyedKernel, assembly: Assembly, *, on_every_gpu: bool) -> list[Job]:
    """Otherwise on the worst GPU where a bound could gain a block."""
    started: list[Job] = []
    for build, fit in _worst_first(kernel):
        jobs = [bound.job for bound in bounds_to_try(kernel.planned, build, fit)]
        if jobs and build.job is not None and (on_every_gpu or not started):
            assembly.try_out(build.job, jobs)
            started += jobs
    return started


def sweeps_so_far(kernel: SurveyedKernel, assembly: Assembly) -> Iterator[Sweep]:
    for build, fit in _worst_first(kernel):
        if build.job is not None and assembly.has_trials(build.job):
            trials = [
                trial_of(kernel.planned, build, bound, answer)
                for bound in bounds_to_try(kernel.planned, build, fit)
                if (answer := assembly.answer_to(bound.job)) is not None
            ]
            if trials:
                yield Sweep(fit, trials)


def _worst_first(kernel: SurveyedKernel) -> list[tuple[Build, Fit]]:
    builds = {build.gpu: build for build in kernel.planned.builds}
    return [(builds[fit.gpu], fit) for fit in kernel.fits_worst_first]
