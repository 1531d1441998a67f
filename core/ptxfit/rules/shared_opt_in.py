"""`shared-opt-in`: a block takes more shared memory than it gets unless the host asks."""

from collections.abc import Iterator

from ptxfit.findings import Finding
from ptxfit.model.fit import Fit
from ptxfit.render.descriptions import opt_in_call
from ptxfit.rules.rule import Rule
from ptxfit.wording import byte_size


def _check(fit: Fit) -> Iterator[Finding]:
    if fit.resources.host.opt_ins or fit.resources.host.is_pending:
        return
    fit = max(fit.per_launch, key=lambda each: each.demand.shared)
    sm, launch, total = fit.gpu.architecture, fit.result.launch, fit.demand.shared
    if not fit.demand.shared_opt_in or not sm.shared_per_block < total <= sm.shared_per_block_optin:
        return
    if launch.dynamic_shared_source == "triton":
        remedy = "Triton's launcher does; any other must call"
    else:
        remedy = "Before the launch, call"
    call = opt_in_call(fit, launch.dynamic_shared or 0)
    message = (
        f"{byte_size(total)} of shared memory is over the {byte_size(sm.shared_per_block)} that a "
        f"block gets unless the host opts in. {remedy} {call}."
    )
    if not launch.dynamic_shared:
        message = (
            f"{byte_size(total)} of static shared memory is over {byte_size(sm.shared_per_block)}, "
            f"which only a target such as {fit.result.arch} allows. For other targets, make it "
            f"dynamic ({fit.terms.dynamic_shared}) and opt in with cudaFuncSetAttribute."
        )
    names_its_gpu = not launch.dynamic_shared and fit.result.arch.startswith(fit.gpu.name)
    yield Finding("shared-opt-in", "information", message, names_its_gpus=names_its_gpu)


RULE = Rule(
    "shared-opt-in",
    "A block takes over 48 KiB of shared memory.",
    _check,
    gives_way_to=("cannot-launch",),
)
