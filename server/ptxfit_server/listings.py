"""The kernels of one document whose machine code has been asked for, and so is kept up."""

from ptxfit.analysis.machine_code import MachineCode, machine_code_of
from ptxfit.analysis.plan import Build, PtxFile, PtxKernel
from ptxfit.survey import SurveyedKernel
from ptxfit.toolchain.ptxas import Job
from ptxfit_server.assembly import Assembly

# A listing takes about a kilobyte for each instruction.
_MOST_FOLLOWED = 32
# About 25,000 lines. Five times that takes the tools minutes and a gigabyte.
_LARGEST_UNASKED = 1_000_000


def is_quick_to_list(build: Build) -> bool:
    """Any other waits for the user to ask for its listing."""
    return build.excerpt is not None and build.excerpt.code_size <= _LARGEST_UNASKED


class Listings:
    def __init__(self, assembly: Assembly) -> None:
        self._assembly = assembly
        self._followed: dict[tuple[str, str], None] = {}

    def jobs_in(self, plan: PtxFile) -> list[Job]:
        return [
            job
            for kernel in (plan.kernels if self._followed else ())
            for build in kernel.builds
            if (kernel.name, build.gpu.name) in self._followed and (job := build.listing_job)
        ]

    def follow(self, kernel: PtxKernel, build: Build) -> list[Job]:
        """`kernel` is of the newest text. Gives the job to wait for, if there is one."""
        key = kernel.name, build.gpu.name
        recent = [each for each in self._followed if each != key][1 - _MOST_FOLLOWED :]
        self._followed = dict.fromkeys([*recent, key])
        jobs = [job] if (job := build.listing_job) else []
        self._assembly.want_too(jobs)
        return jobs

    def of(self, kernel: PtxKernel, build: Build) -> MachineCode | str | None:
        """Or why there is none. None while it is not at hand."""
        return machine_code_of(kernel, build, self._assembly.answer_to)

    def at_hand(self, kernel: SurveyedKernel) -> MachineCode | None:
        """On the GPU that the kernel's hint names."""
        code = (build := kernel.worst_build) and self.of(kernel.planned, build)
        return code if isinstance(code, MachineCode) else None
