"""The kernels of one file whose machine code has been asked for, and so is kept up with edits."""

from collections.abc import Iterable

from ptxfit.hardware.gpus import Gpu
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.machine_code import listing_jobs
from ptxfit.model.ptx import Build
from ptxfit_server.scheduling.job_queue import JobQueue
from ptxfit_server.scheduling.live import FOLLOWED

# A listing takes about a kilobyte for each instruction.
_MOST_FOLLOWED = 32


class FollowedCode:
    def __init__(self, queue: JobQueue) -> None:
        self._queue = queue
        self._followed: dict[tuple[str, str | None, str], list[Build]] = {}
        """By kernel, variant and GPU, the most recently asked for last."""

    def follow(self, builds: Iterable[tuple[AnalyzedKernel, Build]]) -> None:
        """Have these builds listed, now and after each edit."""
        for kernel, build in builds:
            self._followed.pop(key := _key_of(kernel, build.gpu), None)
            self._followed[key] = [build]
        self._followed = dict(list(self._followed.items())[-_MOST_FOLLOWED:])
        self._want()

    def carry_over_to(self, analysis: FileAnalysis) -> None:
        self._followed = {key: [] for key in self._followed}
        for kernel in analysis.kernels if self._followed else ():
            # The kernel's own figures come first.
            for fit in (each for each in kernel.fits if each.exact):
                self._followed.get(_key_of(kernel, fit.gpu), []).append(kernel.build_of(fit))
        self._want()

    def _want(self) -> None:
        builds = (each for own in self._followed.values() for each in own)
        self._queue.want(FOLLOWED, {job.key: job for each in builds for job in listing_jobs(each)})


def _key_of(kernel: AnalyzedKernel, gpu: Gpu) -> tuple[str, str | None, str]:
    return kernel.name, kernel.variant.path if kernel.variant else None, gpu.name
