"""`shared-opt-in` and `partial-warp`: what the host's launch should do differently."""

from ptxfit.analysis.fit import Fit
from ptxfit.findings import Verdict
from ptxfit.hardware.architecture import WARP_SIZE, round_up
from ptxfit.wording import byte_size, counted


def shared_opt_in(fit: Fit) -> Verdict | None:
    sm, launch, total = fit.gpu.architecture, fit.result.launch, fit.demand.shared
    if not fit.demand.shared_opt_in or not sm.shared_per_block < total <= sm.shared_per_block_optin:
        return None
    if launch.dynamic_shared_source == "triton":
        remedy = "Triton's launcher does; any other must call"
    else:
        remedy = "Before the launch, call"
    message = (
        f"{byte_size(total)} of shared memory is over the {byte_size(sm.shared_per_block)} that a "
        f"block gets unless the host opts in. {remedy} cudaFuncSetAttribute(kernel, "
        f"cudaFuncAttributeMaxDynamicSharedMemorySize, {launch.dynamic_shared or 0})."
    )
    if not launch.dynamic_shared:
        message = (
            f"{byte_size(total)} of static shared memory is over {byte_size(sm.shared_per_block)}, "
            f"which only a target such as {fit.result.arch} allows. For other targets, make it "
            "dynamic (.extern .shared) and opt in with cudaFuncSetAttribute."
        )
    return Verdict("shared-opt-in", "information", message)


def partial_warp(fit: Fit) -> Verdict | None:
    threads = fit.result.launch.threads
    whole = round_up(threads, WARP_SIZE)
    if whole == threads or threads > fit.demand.architecture.threads_per_block:
        return None
    sizes = f"{whole - WARP_SIZE} or {whole}" if whole > WARP_SIZE else str(whole)
    message = (
        f"A block of {counted(threads, 'thread')} takes the room of {whole}, as an SM hands out "
        f"whole warps. Use {sizes} threads."
    )
    return Verdict("partial-warp", "information", message)
