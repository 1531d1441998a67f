"""Gets a kernel's machine code for a request that has asked for it, and so can wait."""

from functools import partial
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup, current
from ptxfit.model.machine_code import MachineCode, listing_jobs, machine_code_of
from ptxfit.model.ptx import Build
from ptxfit.render.machine_code import NO_GPU_RUNS_IT
from ptxfit.toolchain.jobs import JobResults
from ptxfit_server.features.common import no_kernel
from ptxfit_server.session.document import Document
from ptxfit_server.session.snapshot import Snapshot


class KernelCode(NamedTuple):
    snapshot: Snapshot
    kernel: AnalyzedKernel
    fit: Fit
    code: MachineCode | Unavailable


def instance_key(kernel: AnalyzedKernel) -> str:
    """Return what tells a kernel from the others of its group."""
    return kernel.variant.path if kernel.variant else kernel.name


def chosen_instance(group: KernelGroup, key: str | None) -> AnalyzedKernel:
    """Return the instance or variant with this key, or else the worst that is not stale."""
    return next((each for each in group if instance_key(each) == key), current(group)[0])


def chosen_fit(kernel: AnalyzedKernel, gpu: str | None) -> Fit:
    return next((each for each in kernel.fits if each.gpu.name == gpu), kernel.worst_fit)


async def newest_code(
    document: Document, kernel_id: str, gpu: str | None = None, instance: str | None = None
) -> KernelCode | Unavailable:
    """List the kernel of the newest text, for `gpu` if it has that one, and else for its worst."""
    while (first := await document.snapshot()) and (group := first.group(kernel_id)):
        snapshot = await document.settled(group[0].name)
        if snapshot is None or (group := snapshot.group(kernel_id)) is None:
            break
        if not (kernel := chosen_instance(group, instance)).fits:
            return NO_GPU_RUNS_IT
        if kernel.why_stale is not None:
            return Unavailable(
                f"The figures are stale, so their lines may be wrong: {kernel.why_stale}"
            )
        build = kernel.build_of(fit := chosen_fit(kernel, gpu))
        document.code.follow([(kernel, build)])
        code = await document.live.ask(partial(_listed, kernel, build))
        if document.version == snapshot.version:
            return KernelCode(snapshot, kernel, fit, code)
    return no_kernel(kernel_id)


def _listed(kernel: AnalyzedKernel, build: Build, results: JobResults) -> MachineCode | Unavailable:
    results.want(listing_jobs(build))
    code = machine_code_of(kernel, build, results)
    assert code is not None, "A request waits for the tools."
    return code
